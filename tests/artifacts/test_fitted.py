import numpy as np
import pytest

from prognotype.artifacts.fitted import read_fitted, write_fitted
from prognotype.artifacts.folder import ArtifactWriter, read_matrix
from prognotype.core.fitted import Fitted


class Leaf(Fitted):
    values: np.ndarray | None


class Tree(Fitted):
    leaves: dict[str, tuple[Leaf, ...]]
    label: str


@pytest.mark.parametrize("cells_per_group", [1, 1000])
def test_every_kind_of_array_comes_back_with_its_type_and_shape(tmp_path, monkeypatch, cells_per_group):
    monkeypatch.setattr("prognotype.artifacts.fitted.CELLS_PER_GROUP", cells_per_group)
    arrays = [
        np.array([[0.1, np.nan], [np.inf, 1e-40]], dtype=np.float32),
        np.arange(24.0).reshape(2, 3, 4).T,
        np.empty((3, 0)),
        np.arange(3),
        np.array([True, False]),
        np.array(["007", "NA", "é/0"], dtype=object),
    ]
    full = Tree(leaves={"a/b": tuple(Leaf(values=values) for values in arrays)}, label="=1")
    bare = Tree(leaves={"0": (Leaf(values=None),)}, label="")
    write_fitted(tmp_path / "trees.parquet", [full, bare])
    first, second = read_fitted(tmp_path / "trees.parquet", Tree)
    assert (first.label, second) == ("=1", bare)
    for leaf, values in zip(first.leaves["a/b"], arrays, strict=True):
        np.testing.assert_array_equal(leaf.values, values, strict=True)


def test_a_matrix_spans_row_groups(tmp_path, monkeypatch):
    monkeypatch.setattr("prognotype.artifacts.folder.CELLS_PER_GROUP", 10)
    matrix = np.random.default_rng(0).random((7, 4), dtype=np.float32)
    ArtifactWriter(tmp_path, "ingest").matrix("values", matrix)
    np.testing.assert_array_equal(read_matrix(tmp_path, "values"), matrix, strict=True)
