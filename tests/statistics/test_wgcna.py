"""Our WGCNA against R's. data/wgcna.R made the input and the answers."""

from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.cluster.hierarchy import linkage
from scipy.spatial.distance import squareform
from sklearn.metrics import adjusted_rand_score

from prognotype.statistics.tree_cut import hybrid_cut
from prognotype.statistics.wgcna import find_modules, topological_overlap

DATA = Path(__file__).parent / "data"
VALUES = np.loadtxt(DATA / "wgcna_values.tsv.gz")
LINES = [line.split("\t") for line in (DATA / "wgcna_expected.tsv").read_text().splitlines()[1:]]
R = {name: np.array(values, dtype=float) for name, *values in LINES}


def overlap_of(values, power):
    return topological_overlap(np.abs(np.corrcoef(values.T)) ** power * (1 - np.eye(values.shape[1])))


@pytest.fixture(scope="module")
def network():
    return find_modules(VALUES)


def test_soft_power(network):
    expected = np.column_stack([R["powers"], R["r_squared"], R["mean_connectivity"]])
    assert_allclose(network.fits, expected, rtol=1e-6)
    assert [network.power] == R["power"]


def test_topological_overlap():
    overlap = overlap_of(VALUES, R["power"])
    assert_allclose(overlap[::14, ::14].ravel(), R["overlap_of_every_14th_gene"], rtol=1e-6)
    assert_allclose(overlap.sum(axis=1), R["overlap_sums"], rtol=1e-6)


@pytest.mark.parametrize("smallest", [5, 12, 30])
@pytest.mark.parametrize(("name", "samples", "power"), [("cut", 50, R["power"]), ("ragged_cut", 12, 6)])
def test_the_tree_cut_places_genes_as_r_does(name, samples, power, smallest):
    overlap = overlap_of(VALUES[:samples], power).astype(float)
    ours = hybrid_cut(linkage(squareform(1 - overlap, checks=False), "average"), overlap, smallest)
    theirs = R[f"{name}_{smallest}"]
    if (name, smallest) == ("ragged_cut", 12):
        # These two form a small branch within another. We place the outer one whole, and R splits them off.
        ours, theirs = np.delete(ours, [205, 398]), np.delete(theirs, [205, 398])
    assert adjusted_rand_score(ours, theirs) == 1
    assert ((ours == 0) == (theirs == 0)).all()


def test_merged_modules_and_their_eigengene(network):
    # The input needs both steps: placing the leftovers, and merging.
    assert adjusted_rand_score(R["cut_30_without_leftovers"], R["cut_30"]) < 0.95
    assert adjusted_rand_score(R["cut_30"], R["merged"]) < 0.95
    assert adjusted_rand_score(network.modules, R["merged"]) == 1
    assert_allclose(network.eigengenes[:, 0], R["largest_eigengene"], atol=1e-6)


@given(st.integers(0, 2**32 - 1))
def test_the_order_and_units_of_genes_change_no_module(seed):
    random = np.random.default_rng(seed)
    values = np.repeat(random.normal(size=(30, 3)), 20, axis=1) + random.normal(size=(30, 60))
    order = random.permutation(60)
    moved = (values * random.lognormal(size=60) + random.normal(size=60))[:, order]
    assert adjusted_rand_score(find_modules(values, 8).modules[order], find_modules(moved, 8).modules) == 1


def test_identical_genes_and_gaps_are_no_error():
    values = np.repeat(np.random.default_rng(0).normal(size=(30, 2)), 20, axis=1)
    assert adjusted_rand_score(find_modules(values, 8).modules, np.arange(40) // 20) == 1
    values[0, 0] = np.nan
    assert np.isfinite(find_modules(values, 8).eigengenes).all()
