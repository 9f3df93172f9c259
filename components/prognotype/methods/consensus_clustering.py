"""Consensus clustering (Monti et al. 2003): stable clusters, which need not have gaps between them."""

from typing import Literal

import numpy as np
import pandas as pd
from pydantic import Field

from prognotype.artifacts.findings import CONSENSUS
from prognotype.core.arrays import Floats
from prognotype.methods.base import Job, Trained
from prognotype.methods.partitions import KRange, Partition, Projection, Unsupervised, choose
from prognotype.transforms.components import principal_axes
from prognotype.transforms.feature_scores import VariableFeatures

# Centroids differ almost wholly along the leading components, so k-means needs no others.
KMEANS_COMPONENTS = 64


class ConsensusSettings(KRange):
    """Each resample holds a ``share`` of the patients. Hierarchical is average linkage on Pearson's r."""

    max_k: int = Field(6, ge=2, le=20)
    balance_layers: bool = True
    algorithm: Literal["kmeans", "hierarchical"] = "kmeans"
    resamples: int = Field(500, ge=10, le=10_000)
    share: float = Field(0.8, ge=0.5, lt=1)


class ConsensusClustering(Unsupervised[ConsensusSettings]):
    """Chooses the least ambiguous k. New patients go to the nearest cluster's centroid."""

    name = CONSENSUS
    summary = "Consensus clustering of each layer's most variable features, at the least ambiguous k"
    paper = None
    settings_type = ConsensusSettings
    recipe = VariableFeatures
    matches_folds = True

    def fit(self, job: Job) -> Trained:
        from prognotype.statistics.consensus_clustering import ambiguity, consensus_clusters

        values = job.features.joined()
        matrices = self.matrices(values, job.seed)
        partitions = [Partition(values, consensus_clusters(matrix, k)) for k, matrix in matrices.items()]
        choice = choose(partitions, {k: ambiguity(matrix) for k, matrix in matrices.items()})
        labels, tables = choice.partition.labels, {}
        if job.whole_cohort:
            matrix = matrices[choice.partition.k]
            # The most typical patients of each cluster come first.
            order = np.lexsort((-np.sum(matrix * (labels == labels[:, None]), axis=1), labels))
            consensus = list(matrix[np.ix_(order, order)].astype(np.float32))
            tables["consensus_matrix"] = pd.DataFrame({"row": order, "consensus": consensus})
        return choice.trained(Projection.between(choice.partition.centroids(values)), **tables)

    def matrices(self, values: Floats, seed: int) -> dict[int, Floats]:
        """The consensus matrix at each k, of ``values``, (patients, features)."""
        from prognotype.statistics import consensus_clustering as consensus

        settings, random = self.settings, np.random.default_rng(seed)
        drawn = consensus.draw_resamples(len(values), settings.resamples, settings.share, random)
        choices = settings.choices(drawn[0].sum())
        if settings.algorithm == "hierarchical":
            labels = list(consensus.hierarchical_labels(values, drawn, choices))
        else:
            centred = values - values.mean(axis=0)
            points = centred @ principal_axes(centred, KMEANS_COMPONENTS)
            labels = [consensus.kmeans_labels(points, drawn, k, random) for k in choices]
        return {k: consensus.consensus_matrix(at_k) for k, at_k in zip(choices, labels, strict=True)}
