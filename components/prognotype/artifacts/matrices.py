"""Matrices in Parquet, row after row in one column, so that 450,000 features never become 450,000 columns."""

import json
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray

CELLS_PER_GROUP = 2**22


def write_matrix(path: Path, matrix: NDArray) -> None:
    """Write a 2-D array in row groups of bounded size, which bounds the memory needed to read it."""
    rows, width = matrix.shape
    schema = pa.schema(
        [pa.field("cell", pa.from_numpy_dtype(matrix.dtype), nullable=False)],
        metadata={"shape": json.dumps(matrix.shape), "dtype": matrix.dtype.name},
    )
    step = max(1, CELLS_PER_GROUP // max(width, 1))
    with pq.ParquetWriter(path, schema, use_dictionary=False, write_statistics=False) as writer:
        for start in range(0, rows, step):
            writer.write_table(pa.table([matrix[start : start + step].ravel()], schema=schema))


def read_matrix(path: Path) -> NDArray:
    """The array that ``write_matrix`` stored."""
    with pq.ParquetFile(path) as file:
        about = file.schema_arrow.metadata
        matrix = np.empty(json.loads(about[b"shape"]), dtype=about[b"dtype"].decode())
        start = 0
        for group in range(file.num_row_groups):
            cells = file.read_row_group(group)["cell"].to_numpy()
            matrix.reshape(-1)[start : start + len(cells)] = cells
            start += len(cells)
    return matrix
