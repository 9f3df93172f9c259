"""iCluster: k - 1 sparse factors shared by all the layers, then k-means on each patient's factors."""

import numpy as np
from pydantic import Field, NonNegativeFloat

from prognotype.core.cohort import Outcome, Profiles
from prognotype.core.errors import FitFailure, InputError
from prognotype.core.splits import Split
from prognotype.methods import partitions
from prognotype.methods.base import Job, Trained
from prognotype.methods.partitions import KRange, Projection, Unsupervised, choose, kmeans_partitions
from prognotype.statistics.latent_factors import sparse_factors
from prognotype.transforms.components import principal_axes

STARTS = 100


class IClusterSettings(KRange):
    """``penalty`` is taken off each loading, unless ``layer_penalties`` names the feature's layer."""

    penalty: float = Field(0.2, ge=0)
    layer_penalties: dict[str, NonNegativeFloat] = Field(default_factory=dict)


class ICluster(Unsupervised[IClusterSettings]):
    """iCluster (Shen et al. 2009), fitted by expectation-maximisation."""

    name = "icluster"
    summary = "Sparse latent factors shared by the z-scored layers, then k-means at the best silhouette"
    settings_type = IClusterSettings

    def check(self, profiles: Profiles, outcome: Outcome, splits: list[Split]) -> None:
        for name in self.settings.layer_penalties:
            if name not in profiles.layers:
                raise InputError(
                    f"its layer_penalties names {name!r}, and the layers are {', '.join(profiles.layers)}"
                )

    def fit(self, job: Job) -> Trained:
        settings, values = self.settings, job.features.joined()
        layers = job.features.layers
        per_layer = [settings.layer_penalties.get(name, settings.penalty) for name in layers]
        penalties = np.repeat(per_layer, [layer.shape[1] for layer in layers.values()])
        components = (values @ principal_axes(values, (settings.k or settings.max_k) - 1)).astype(np.float64)
        models, candidates = {}, list[partitions.Partition]()
        for k in settings.choices(len(values)):
            start = components[:, : k - 1]
            if start.any(axis=0).all() and (model := sparse_factors(values, start, penalties)):
                models[k] = model
                factors = (values @ model.posterior()[0].astype(np.float32)).astype(np.float64)
                candidates += kmeans_partitions(factors, [k], job.seed, STARTS)
        if not models:
            raise FitFailure("no feature's loading exceeds the penalty")

        choice = choose(candidates)
        best = choice.partition
        axes = models[best.k].posterior()[0].astype(np.float32)
        projection = Projection(axes=axes, centroids=best.centroids(best.points))
        weights = np.linalg.norm(models[best.k].loadings, axis=1)
        return choice.trained(projection, **partitions.feature_table(job, weights))
