"""Fitted objects in Parquet, one row group each.

The first row of a group holds the object's plain values as JSON. Every other row holds one array: its
place in the object, its shape, and its cells in the column for its type.
"""

import json
from collections.abc import Iterable, Iterator
from functools import reduce
from operator import getitem
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from prognotype.core.fitted import Fitted

F = TypeVar("F", bound=Fitted)
Place = tuple[str | int, ...]

CELL_TYPES = {
    "float32": pa.float32(),
    "float64": pa.float64(),
    "int64": pa.int64(),
    "bool": pa.bool_(),
    "object": pa.string(),
}
SCHEMA = pa.schema(
    [("json", pa.string()), ("shape", pa.list_(pa.int64())), ("dtype", pa.string())]
    + [(name, pa.large_list(cell)) for name, cell in CELL_TYPES.items()]
)


def write_fitted(path: Path, objects: Iterable[Fitted]) -> None:
    """Write objects as they come, so that only one need be in memory."""
    with pq.ParquetWriter(path, SCHEMA, use_dictionary=False, write_statistics=False) as writer:
        for fitted in objects:
            writer.write_table(_as_table(fitted))


def read_fitted(path: Path, kind: type[F]) -> Iterator[F]:
    """The objects in a file, one at a time."""
    with pq.ParquetFile(path) as file:
        for group in range(file.num_row_groups):
            yield kind.model_validate(_as_tree(file.read_row_group(group, use_threads=False)))


def read_one(path: Path, kind: type[F]) -> F:
    """The only object in a file."""
    (fitted,) = read_fitted(path, kind)
    return fitted


def _as_table(fitted: Fitted) -> pa.Table:
    arrays: dict[Place, np.ndarray] = {}
    plain = _lift_arrays(fitted.model_dump(), (), arrays)
    columns: dict[str, Any] = {
        "json": [json.dumps(plain), *map(json.dumps, arrays)],
        "shape": [None, *(array.shape for array in arrays.values())],
        "dtype": [None, *(array.dtype.name for array in arrays.values())],
    }
    for name in CELL_TYPES:
        columns[name] = [None, *(a.ravel() if a.dtype.name == name else None for a in arrays.values())]
    return pa.table(columns, schema=SCHEMA)


def _lift_arrays(node: Any, place: Place, arrays: dict[Place, np.ndarray]) -> Any:
    """The tree with None in place of each array, which goes into ``arrays``."""
    if isinstance(node, np.ndarray):
        arrays[place] = node.astype(np.int64) if node.dtype.kind in "iu" else node
        return None
    if isinstance(node, dict):
        return {key: _lift_arrays(value, (*place, key), arrays) for key, value in node.items()}
    if isinstance(node, list | tuple):
        return [_lift_arrays(value, (*place, index), arrays) for index, value in enumerate(node)]
    return node


def _as_tree(table: pa.Table) -> Any:
    root, *rows = table.select(["json", "shape", "dtype"]).to_pylist()
    tree = json.loads(root["json"])
    for number, row in enumerate(rows, start=1):
        *parents, leaf = json.loads(row["json"])
        cells = table[row["dtype"]][number].values.to_numpy(zero_copy_only=False)
        reduce(getitem, parents, tree)[leaf] = cells.reshape(row["shape"])
    return tree
