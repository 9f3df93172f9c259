"""Files that carry their own types: Parquet and AnnData."""

from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from prognotype.core.errors import InputError
from prognotype.readers.tabular.files import File, readable, refuse_stand_in
from prognotype.readers.tabular.limits import check_shape

PARQUET = (".parquet", ".pq")
ANNDATA = ".h5ad"
# A footer describes every column, so a wide matrix passes the library's default bounds.
FOOTER_LIMITS = {"thrift_string_size_limit": 2**31 - 1, "thrift_container_size_limit": 2**31 - 1}


def read_parquet(file: File) -> pa.Table:
    """The table, with the index that pandas stored moved to the front."""
    try:
        with readable(file):
            refuse_stand_in(file)
            with pq.ParquetFile(file.path, **FOOTER_LIMITS) as parquet:
                check_shape(file.address, parquet.metadata.num_rows, parquet.metadata.num_columns - 1)
                table = parquet.read()
    except pa.ArrowException as error:
        raise InputError(f"{file.address}: not a readable Parquet file ({error}).") from error
    stored = (table.schema.pandas_metadata or {}).get("index_columns", [])
    index = [name for name in stored if isinstance(name, str)]
    # An unnamed index of integers is left over from filtering rows. It names nothing.
    unused = [n for n in index if n.startswith("__index_level") and pa.types.is_integer(table[n].type)]
    rest = [place for place, name in enumerate(table.column_names) if name not in index]
    return table.select([table.column_names.index(name) for name in index if name not in unused] + rest)


def read_anndata(file: File) -> Any:
    """The AnnData object of an .h5ad file, in memory."""
    try:
        import anndata
    except ImportError as error:
        raise InputError(
            f"{file.address}: reading AnnData needs an extra. Run `pip install 'prognotype[anndata]'`."
        ) from error
    try:
        with readable(file):
            stored = anndata.read_h5ad(file.path, backed="r")
            try:
                check_shape(file.address, *stored.shape)
                return stored.to_memory()
            finally:
                stored.file.close()
    except (KeyError, TypeError, ValueError) as error:
        raise InputError(f"{file.address}: not a readable AnnData file ({error}).") from error


def read_frame(file: File) -> pd.DataFrame:
    """A Parquet table, or the sample annotation of an AnnData file with its index in front."""
    if file.suffix == ANNDATA:
        annotation: pd.DataFrame = read_anndata(file).obs
        return annotation.reset_index(names=annotation.index.name or "sample", allow_duplicates=True)
    return read_parquet(file).to_pandas(ignore_metadata=True)
