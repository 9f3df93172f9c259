"""K-means on features that are weighted by how well they part the clusters, most of them by zero."""

import numpy as np
from pydantic import Field

from prognotype.methods import partitions
from prognotype.methods.base import Job, Trained
from prognotype.methods.partitions import KRange, Partition, Projection, Unsupervised, choose, in_span


class SparseSettings(KRange):
    """``bound`` limits the sum of the weights. Unless it is given, ``permutations`` shuffles choose it."""

    bound: float | None = Field(None, gt=1)
    permutations: int = Field(25, ge=1, le=1000)


class SparseKMeans(Unsupervised[SparseSettings]):
    """Sparse k-means (Witten and Tibshirani 2010)."""

    name = "sparse-kmeans"
    summary = "Sparse k-means on the z-scored layers, at the k with the best silhouette"
    settings_type = SparseSettings

    def fit(self, job: Job) -> Trained:
        """The bound is chosen once, at the k that suits the unweighted features, and serves every k."""
        from prognotype.statistics import sparse_clustering as sparse

        random = np.random.default_rng(job.seed)
        joined = job.features.joined()
        values, points = np.ascontiguousarray(joined.T), in_span(joined)
        gram = points @ points.T
        starts = {k: sparse.first_clusters(gram, k, random) for k in self.settings.choices(len(points))}
        unweighted = choose(Partition(points, labels) for labels in starts.values()).partition
        bound = self.settings.bound
        if bound is None:
            gaps = sparse.gap_statistics(values, unweighted.k, self.settings.permutations, random)
            bound = max(gaps, key=gaps.__getitem__)

        fits = {k: sparse.sparse_kmeans(values, start, bound) for k, start in starts.items()}
        choice = choose(
            Partition(in_span(sparse.weighted_rows(values, fit.weights).T), fit.labels)
            for fit in fits.values()
        )
        weights = fits[choice.partition.k].weights
        projection = Projection.between(choice.partition.centroids(joined), np.sqrt(weights))
        return choice.trained(projection, **partitions.feature_table(job, weights))
