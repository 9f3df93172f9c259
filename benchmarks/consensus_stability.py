"""How often consensus clustering calls noise stable, and how often it misses separate clusters.

python benchmarks/consensus_stability.py [--cohorts 40]
"""

import argparse

import numpy as np
from folds import method_named
from sklearn.metrics import adjusted_rand_score

from prognotype.core.arrays import Floats, Integers
from prognotype.core.cohort import Outcome
from prognotype.core.errors import FitFailure
from prognotype.core.fitted import Features
from prognotype.methods.base import Job
from prognotype.statistics.consensus_clustering import is_stable


def clustered(values: Floats, algorithm: str) -> tuple[Integers, bool]:
    """Each patient's cluster, and whether the chosen k is called stable."""
    centred = (values - values.mean(axis=0)).astype(np.float32)
    features = Features(layers={"mrna": centred}, covariates=np.empty((len(values), 0)))
    outcome = Outcome(np.arange(len(values)) + 1.0, np.ones(len(values), dtype=bool))
    method = method_named("consensus", algorithm=algorithm, resamples=100)
    try:
        trained = method.fit(Job(features, outcome, 0))
    except FitFailure:
        return np.zeros(len(values), dtype=int), False
    embedding = trained.encoder.encode(features)
    chosen = trained.tables["cluster_scores"].query("chosen").iloc[0]
    labels = method.cluster(embedding, outcome, 0).assign(embedding).subtype
    return labels, is_stable(chosen["ambiguity"], chosen["cluster_consensus"])


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("--cohorts", type=int, default=40)
    cohorts = parser.parse_args().cohorts
    for algorithm in ("kmeans", "hierarchical"):
        falsely_stable = 0
        recovered = 0
        for seed in range(cohorts):
            random = np.random.default_rng(seed)
            shape = random.choice([30, 60, 90, 200]), random.choice([20, 100, 1000])
            falsely_stable += clustered(random.normal(size=shape), algorithm)[1]

            # From two to five clusters of 15 to 40 patients. The first few patients belong to none.
            k = random.integers(2, 6)
            truth = random.permutation(np.repeat(np.arange(k), random.integers(15, 41, k)))
            outliers = random.integers(5)
            values = random.normal(size=(k, 100))[truth] + random.normal(size=(len(truth), 100))
            values[:outliers] = random.normal(0, 1.5, (outliers, 100))
            labels, stable = clustered(values, algorithm)
            recovered += stable and adjusted_rand_score(truth[outliers:], labels[outliers:]) == 1
        print(
            f"{algorithm}: of {cohorts}, noise was stable in {falsely_stable}, clusters found in {recovered}"
        )


if __name__ == "__main__":
    main()
