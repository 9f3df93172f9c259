"""Principal components, then k-means: subtypes found without survival, as in Guo et al. (2020)."""

import numpy as np
from pydantic import Field

from prognotype.methods.base import Job, Trained
from prognotype.methods.partitions import KRange, Projection, Unsupervised, choose, kmeans_partitions
from prognotype.transforms.components import principal_axes


class PcaSettings(KRange):
    """``components`` is the number of principal components that are clustered."""

    components: int = Field(2, ge=1, le=1000)


class PcaKMeans(Unsupervised[PcaSettings]):
    """Principal component analysis of the joined layers, then k-means."""

    name = "pca-kmeans"
    summary = "Principal components of the z-scored layers, then k-means at the k with the best silhouette"
    # It is also the default preset's comparator, where it reproduces no paper.
    paper = None
    settings_type = PcaSettings
    allows_missing_layers = True

    def fit(self, job: Job) -> Trained:
        values = job.features.joined()
        axes = principal_axes(values, self.settings.components)
        codes = (values @ axes).astype(np.float64)
        choice = choose(kmeans_partitions(codes, self.settings.choices(len(codes)), job.seed))
        return choice.trained(Projection(axes=axes, centroids=choice.partition.centroids(codes)))
