import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score

from prognotype.core.cohort import Outcome
from prognotype.core.fitted import Features
from prognotype.methods.base import Job
from prognotype.methods.consensus_clustering import ConsensusClustering, ConsensusSettings
from prognotype.statistics.consensus_clustering import is_stable

TRUTH = np.repeat([0, 1, 2], 25)
both_algorithms = pytest.mark.parametrize("algorithm", ["kmeans", "hierarchical"])


def clusters(*, nested=False):
    """If ``nested``, the first two are more alike than either is to the third."""
    random = np.random.default_rng(0)
    centres = random.normal(size=(3, 80))
    centres[1] += nested * centres[0]
    return centres[TRUTH] + random.normal(size=(75, 80))


def fit(values, batch=None, **settings):
    """Each patient's cluster, and the chosen row of the scores."""
    features = Features(layers={"x": values - values.mean(axis=0)}, covariates=np.empty((len(values), 0)))
    outcome = Outcome(np.arange(len(values)) + 1.0, np.ones(len(values), bool), batch)
    method = ConsensusClustering(ConsensusSettings(resamples=60, **settings))
    trained = method.fit(Job(features, outcome, 0))
    embedding = trained.encoder.encode(features)
    calls = method.cluster(embedding, outcome, 0).assign(embedding)
    return calls, trained.tables["cluster_scores"].query("chosen").iloc[0]


@both_algorithms
@pytest.mark.parametrize("max_k", [6, 20])
def test_noise_is_not_stable_however_many_clusters_are_tried(algorithm, max_k):
    _, chosen = fit(np.random.default_rng(0).normal(size=(75, 80)), algorithm=algorithm, max_k=max_k)
    assert not is_stable(chosen["ambiguity"], chosen["cluster_consensus"])


@both_algorithms
@pytest.mark.parametrize("outliers", [0, 5])
def test_neither_a_tie_nor_outliers_merge_clusters(algorithm, outliers):
    """From its one start, k-means often joins nested clusters, as docs/subtypes.md says."""
    values = clusters(nested=algorithm == "hierarchical")
    values[:outliers] = values.mean(axis=0) + np.random.default_rng(1).normal(0, 2, (outliers, 80))
    calls, chosen = fit(values, algorithm=algorithm)
    assert (calls.k, chosen["k"]) == (3, 3)
    assert is_stable(chosen["ambiguity"], chosen["cluster_consensus"])
    assert adjusted_rand_score(calls.subtype[outliers:], TRUTH[outliers:]) == 1


def test_a_declared_batch_makes_no_cluster():
    batch = np.arange(75) % 2
    values = clusters() + np.outer(batch, np.random.default_rng(1).normal(0, 3, 80))
    assert adjusted_rand_score(fit(values, k=2)[0].subtype, batch) == 1
    assert adjusted_rand_score(fit(values, batch)[0].subtype, TRUTH) == 1
