"""Files whose cells carry their own types: Excel and OpenDocument workbooks, Parquet and AnnData."""

import fnmatch
import re
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
from python_calamine import CalamineError, CalamineWorkbook

from prognotype.readers.problems import listing, quoted
from prognotype.readers.tabular import files
from prognotype.readers.tabular.cells import name_key
from prognotype.readers.tabular.files import ANNDATA, File, readable, refuse_stand_in

WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")

# A footer describes every column, so a wide matrix passes the library's default bounds.
FOOTER_LIMITS = {"thrift_string_size_limit": 2**31 - 1, "thrift_container_size_limit": 2**31 - 1}


def is_workbook(file: File) -> bool:
    """Whether the file is a spreadsheet, and not text."""
    # R and several providers write plain text under the name .xls.
    if file.suffix == ".xls" and file.path.is_file():
        return _is_compound(file)
    return file.suffix in WORKBOOKS


def sheet_names(file: File) -> list[str]:
    """The sheets that hold anything."""
    with _opened(file) as workbook:
        return _filled_sheets(workbook)


def read_worksheet(file: File, name: str | None) -> tuple[str, Iterator[tuple[int, Sequence[object]]]]:
    """The name and numbered rows of the sheet of that name, or else of the only one with content."""
    with _opened(file) as workbook:
        names = workbook.sheet_names if name else _filled_sheets(workbook)
        wanted = [n for n in names if n == name]
        wanted = wanted or [n for n in names if not name or name_key(n) == name_key(name)]
        if len(wanted) != 1:
            lack = f"has no sheet {quoted(name)}" if name else f"has {len(names)} sheets with content"
            raise file.error(f"{lack}. Name one with `sheet:` from {listing(names, 20)}.")
        sheet = workbook.get_sheet_by_name(wanted[0], load_merged_cells=False)
        return wanted[0], enumerate(sheet.to_python(), (sheet.start or (0, 0))[0] + 1)


@contextmanager
def _opened(file: File) -> Iterator[CalamineWorkbook]:
    with readable(file):
        refuse_stand_in(file)
        if file.suffix != ".xls":
            _check_archive(file)
    try:
        with CalamineWorkbook.from_path(file.path) as workbook:
            yield workbook
    except CalamineError as error:
        raise file.error(f"not a readable workbook ({error}).") from error


def _is_compound(file: File) -> bool:
    """Office's old container, which holds an .xls, or any newer workbook that has a password."""
    with readable(file), file.path.open("rb") as stream:
        return stream.read(4) == b"\xd0\xcf\x11\xe0"


def _check_archive(file: File) -> None:
    """A sheet is loaded as a full grid, so one cell in its far corner would take all the memory."""
    if _is_compound(file):
        raise file.error(
            "has a password, or is an .xls file under another name. Save a copy as .xlsx, without a password."
        )
    with zipfile.ZipFile(file.path) as archive:
        unpacked = sum(member.file_size for member in archive.infolist())
        files.check_expansion(file.address, file.path.stat().st_size, unpacked)
        files.check_limit(file.address, unpacked, files.MAX_WORKBOOK_BYTES, "bytes in a workbook")
        for name in fnmatch.filter(archive.namelist(), "xl/worksheets/*.xml"):
            with archive.open(name) as sheet:
                corner = re.search(rb'dimension ref="\w+:([A-Z]{1,3})(\d{1,9})"', sheet.read(4096))
            if corner:
                columns = sum(26**place * (letter - 64) for place, letter in enumerate(corner[1][::-1]))
                what = f"cells in a sheet that reaches {(corner[1] + corner[2]).decode()}"
                files.check_limit(file.address, columns * int(corner[2]), files.MAX_SHEET_CELLS, what)


def _filled_sheets(workbook: CalamineWorkbook) -> list[str]:
    names = workbook.sheet_names
    load = workbook.get_sheet_by_name
    return [name for name in names if len(names) == 1 or load(name, load_merged_cells=False).height]


def read_parquet(file: File) -> pa.Table:
    """The table, with the index that pandas stored moved to the front."""
    try:
        with readable(file):
            refuse_stand_in(file)
            with pq.ParquetFile(file.path, **FOOTER_LIMITS) as parquet:
                files.check_shape(file.address, parquet.metadata.num_rows, parquet.metadata.num_columns - 1)
                table = parquet.read()
    except pa.ArrowException as error:
        raise file.error(f"not a readable Parquet file ({error}).") from error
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
        raise file.error(
            "reading AnnData needs an extra. Run `pip install 'prognotype[anndata]'`."
        ) from error
    try:
        with readable(file):
            stored = anndata.read_h5ad(file.path, backed="r")
            try:
                files.check_shape(file.address, *stored.shape)
                return stored.to_memory()
            finally:
                stored.file.close()
    except (KeyError, TypeError, ValueError) as error:
        raise file.error(f"not a readable AnnData file ({error}).") from error


def read_frame(file: File) -> pd.DataFrame:
    """A Parquet table, or the sample annotation of an AnnData file with its index in front."""
    if file.suffix == ANNDATA:
        annotation: pd.DataFrame = read_anndata(file).obs
        return annotation.reset_index(names=annotation.index.name or "sample", allow_duplicates=True)
    return read_parquet(file).to_pandas(ignore_metadata=True)
