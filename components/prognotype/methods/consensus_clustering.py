"""Consensus clustering (Monti et al. 2003): clusters that need not have gaps between them."""

from typing import Literal

import numpy as np
import pandas as pd
from pydantic import Field

from prognotype.artifacts.findings import CONSENSUS
from prognotype.core.arrays import Floats, Integers, Mask
from prognotype.methods.base import Job, Trained
from prognotype.methods.matching import MatchesFolds
from prognotype.methods.partitions import (
    SMALLEST_CLUSTER,
    Choice,
    KRange,
    Partition,
    Projection,
    Unsupervised,
    scored,
)
from prognotype.methods.subtypers import nearest
from prognotype.statistics.strata import centred_within
from prognotype.transforms.batch_removal import BatchDirections
from prognotype.transforms.components import principal_axes
from prognotype.transforms.feature_scores import VariableFeatures

# Centroids differ almost wholly along the leading components, so k-means needs no others.
KMEANS_COMPONENTS = 64
# A larger k ties with the least ambiguous one if its PAC is this close, and its weakest cluster has this
# consensus. The parts of one true cluster trade too many patients to reach it.
TIED_AMBIGUITY = 0.05
TIED_CONSENSUS = 0.95
# An outlier correlates with their near neighbours under half as well as the median patient does.
OUTLIER_LIKENESS = 0.5


class ConsensusSettings(KRange):
    """Each resample holds a ``share`` of the patients. Hierarchical is average linkage on Pearson's r."""

    max_k: int = Field(6, ge=2, le=20)
    balance_layers: bool = True
    algorithm: Literal["kmeans", "hierarchical"] = "kmeans"
    resamples: int = Field(500, ge=10, le=10_000)
    share: float = Field(0.8, ge=0.5, lt=1)


class ConsensusClustering(MatchesFolds[ConsensusSettings], Unsupervised[ConsensusSettings]):
    """Chooses the least ambiguous k. New patients go to the nearest cluster's centroid."""

    name = CONSENSUS
    summary = "Consensus clustering of each layer's most variable features, at the least ambiguous k"
    paper = None
    settings_type = ConsensusSettings
    recipe = VariableFeatures

    def fit(self, job: Job) -> Trained:
        from prognotype.statistics.consensus_clustering import consensus_clusters

        joined = job.features.joined()
        values = centred_within(joined, job.outcome.strata)
        rows = np.flatnonzero(~_outliers(values))
        values = values[rows]
        # By the number of clusters that are left once the tiny ones are dissolved. The lowest k comes first.
        found: dict[int, tuple[Partition, Floats]] = {}
        for k, matrix in self.matrices(values, job.seed).items():
            partition = _without_tiny_clusters(Partition(values, consensus_clusters(matrix, k)))
            found.setdefault(partition.k, (partition, matrix))
        choice = _least_ambiguous(found)
        tables = {}
        if job.whole_cohort:
            _, matrix = found[choice.partition.k]
            tables["consensus_matrix"] = _matrix_table(matrix, choice.partition.labels, rows)
        centroids = choice.partition.centroids(values)
        if job.outcome.strata is not None:
            # New patients come without a batch, so the axes between the centroids are made blind to it.
            centroids = BatchDirections.fit(joined, job.outcome.strata).projected(centroids)
        return choice.trained(Projection.between(centroids), **tables)

    def matrices(self, values: Floats, seed: int) -> dict[int, Floats]:
        """The consensus matrix at each k, of ``values``, (patients, features)."""
        from prognotype.statistics import consensus_clustering as consensus

        settings = self.settings
        random = np.random.default_rng(seed)
        drawn = consensus.draw_resamples(len(values), settings.resamples, settings.share, random)
        choices = settings.choices(drawn[0].sum())
        if settings.algorithm == "hierarchical":
            labels = list(consensus.hierarchical_labels(values, drawn, choices))
        else:
            centred = values - values.mean(axis=0)
            points = centred @ principal_axes(centred, KMEANS_COMPONENTS)
            labels = [consensus.kmeans_labels(points, drawn, k, random) for k in choices]
        return {k: consensus.consensus_matrix(at_k) for k, at_k in zip(choices, labels, strict=True)}


def _outliers(values: Floats) -> Mask:
    """The patients who resemble nobody. They would take up clusters of their own, and merge real ones."""
    with np.errstate(invalid="ignore", divide="ignore"):
        correlations = np.nan_to_num(np.corrcoef(values))
    # The last is with the patient themselves, and a cluster needs two others.
    likeness = np.sort(correlations, axis=1)[:, -SMALLEST_CLUSTER]
    return np.asarray(likeness < OUTLIER_LIKENESS * max(np.median(likeness), 0))


def _without_tiny_clusters(partition: Partition) -> Partition:
    """The patients of a cluster that is too small to keep join the nearest one that is kept."""
    kept = np.flatnonzero(np.bincount(partition.labels) >= SMALLEST_CLUSTER)
    if not kept.size:
        return Partition(partition.points, np.zeros_like(partition.labels))
    labels = np.searchsorted(kept, partition.labels)
    strays = ~np.isin(partition.labels, kept)
    labels[strays] = nearest(partition.points[strays], partition.centroids(partition.points))
    return Partition(partition.points, labels)


def _least_ambiguous(found: dict[int, tuple[Partition, Floats]]) -> Choice:
    """The k of lowest PAC, among the stable ones if there are any.

    Of tied ones the largest is taken, since merging two true clusters leaves no pair ambiguous either.
    """
    from prognotype.statistics.consensus_clustering import ambiguity, is_stable, weakest_consensus

    _, scores = scored(found[k][0] for k in sorted(found))
    in_order = [found[k] for k in scores["k"]]
    scores["ambiguity"] = [ambiguity(matrix) for _, matrix in in_order]
    scores["cluster_consensus"] = [weakest_consensus(matrix, each.labels) for each, matrix in in_order]
    stable = list(map(is_stable, scores["ambiguity"], scores["cluster_consensus"]))
    eligible = scores[stable] if any(stable) else scores
    best = eligible.loc[eligible["ambiguity"].idxmin()]
    is_close = eligible["ambiguity"] <= best["ambiguity"] + TIED_AMBIGUITY
    tied = eligible.loc[is_close & (eligible["cluster_consensus"] >= TIED_CONSENSUS), "k"]
    k = max([best["k"], *tied])
    return Choice(found[k][0], scores.assign(chosen=scores["k"] == k))


def _matrix_table(matrix: Floats, labels: Integers, rows: Integers) -> pd.DataFrame:
    """The consensus matrix by cluster, with the most typical patients of each first."""
    with_own_cluster = np.sum(matrix * (labels == labels[:, None]), axis=1)
    order = np.lexsort((-with_own_cluster, labels))
    consensus = list(matrix[np.ix_(order, order)].astype(np.float32))
    return pd.DataFrame({"row": rows[order], "consensus": consensus})
