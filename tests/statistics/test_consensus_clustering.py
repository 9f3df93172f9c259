"""Consensus clustering against ConsensusClusterPlus. data/consensus.R made the expected values."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import squareform
from sklearn.metrics import adjusted_rand_score

from prognotype.statistics import consensus_clustering as consensus

DATA = Path(__file__).parent / "data"
VALUES = np.loadtxt(DATA / "consensus_values.tsv")
EXPECTED = pd.read_csv(DATA / "consensus_expected.tsv", sep="\t", index_col=["algorithm", "k"])


def expected(algorithm, k):
    row = EXPECTED.loc[algorithm, k]
    return np.array(row["pairs"].split(), float), np.array(row["labels"].split(), int), row["pac"]


@pytest.mark.parametrize("k", [2, 3, 4])
def test_on_the_same_resamples_hierarchical_consensus_is_that_of_r(k):
    drawn = np.loadtxt(DATA / "consensus_resamples.tsv").astype(bool)
    matrix = consensus.consensus_matrix(consensus.hierarchical_labels(VALUES, drawn, [k])[0])
    pairs, labels, pac = expected("hierarchical", k)
    np.testing.assert_allclose(squareform(matrix, checks=False), pairs, atol=1e-4)
    assert adjusted_rand_score(consensus.consensus_clusters(matrix, k), labels) == 1
    assert consensus.ambiguity(matrix) == pytest.approx(pac)


@pytest.mark.parametrize("k", [2, 3])
def test_on_other_resamples_kmeans_consensus_is_close_to_that_of_r(k):
    random = np.random.default_rng(0)
    drawn = consensus.draw_resamples(len(VALUES), 1000, 0.8, random)
    matrix = consensus.consensus_matrix(consensus.kmeans_labels(VALUES, drawn, k, random))
    pairs, labels, _ = expected("kmeans", k)
    assert adjusted_rand_score(consensus.consensus_clusters(matrix, k), labels) == 1
    assert np.abs(squareform(matrix, checks=False) - pairs).mean() < 0.03


def test_each_resample_holds_its_share_of_the_patients():
    drawn = consensus.draw_resamples(43, 200, 0.8, np.random.default_rng(0))
    assert set(drawn.sum(axis=1)) == {34}
    assert 0.7 < drawn.mean(axis=0).min() < drawn.mean(axis=0).max() < 0.9
