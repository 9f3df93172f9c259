"""What the methods of Guo et al. (2020) share: cluster without survival, at the k of best silhouette."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, ClassVar, Self, TypeVar

import numpy as np
import pandas as pd
from pydantic import Field, model_validator

from prognotype.core.arrays import Floats, Integers
from prognotype.core.cohort import Outcome
from prognotype.core.errors import FitFailure
from prognotype.core.fitted import Embedding, Features
from prognotype.core.threads import blas_threads
from prognotype.methods.balance import JoinedSettings, JoinsLayers
from prognotype.methods.base import Encoder, Job, Subtyper, Trained
from prognotype.methods.subtypers import NearestCentroid, fit_kmeans
from prognotype.statistics.silhouette import silhouette
from prognotype.transforms.recipe import Recipe
from prognotype.transforms.scaling import ZScores

# The centroid of fewer patients would give their profiles away, and would be no subtype.
SMALLEST_CLUSTER = 3


class KRange(JoinedSettings):
    """The numbers of clusters to try, or the one ``k``."""

    k: int | None = Field(None, ge=2, le=20)
    min_k: int = Field(2, ge=2, le=20)
    max_k: int = Field(8, ge=2, le=20)

    @model_validator(mode="after")
    def _is_ordered(self) -> Self:
        if self.min_k > self.max_k:
            raise ValueError("min_k must not exceed max_k")
        return self

    def choices(self, patients: int) -> range:
        """Each k that so many patients allow."""
        return range(self.k or self.min_k, min(self.k or self.max_k, patients - 1) + 1)


@dataclass(frozen=True)
class Partition:
    """Labels from 0 to k - 1, and the points that were clustered."""

    points: Floats
    labels: Integers

    @property
    def k(self) -> int:
        """The number of clusters."""
        return int(self.labels.max()) + 1

    @property
    def sizes(self) -> Integers:
        """The clusters' sizes, from the largest down."""
        return np.sort(np.bincount(self.labels))[::-1]

    @property
    def keeps_two_clusters(self) -> bool:
        """Whether two of the clusters are large enough to be kept."""
        return bool(np.sum(self.sizes >= SMALLEST_CLUSTER) >= 2)

    def centroids(self, values: Floats) -> Floats:
        """The mean of ``values`` in each cluster that is large enough to be kept."""
        members = self.labels == np.flatnonzero(np.bincount(self.labels) >= SMALLEST_CLUSTER)[:, None]
        return np.asarray(members.astype(values.dtype) @ values / members.sum(axis=1, keepdims=True))


@dataclass(frozen=True)
class Choice:
    """The best partition, and a row of ``scores`` for each k."""

    partition: Partition
    scores: pd.DataFrame

    def trained(self, encoder: Encoder, **tables: pd.DataFrame) -> Trained:
        """The fit's result, with the scores of every k among its tables."""
        score = self.scores.loc[self.scores["chosen"], "silhouette"].item()
        return Trained(encoder, tables={"cluster_scores": self.scores} | tables, silhouette=score)


def scored(partitions: Iterable[Partition]) -> tuple[list[Partition], pd.DataFrame]:
    """The partitions that have several clusters, and a row of scores for each. One must keep two clusters."""
    from sklearn import config_context
    from sklearn.metrics import davies_bouldin_score

    candidates = [each for each in partitions if np.bincount(each.labels).all() and each.k > 1]
    if not any(each.keeps_two_clusters for each in candidates):
        raise FitFailure(f"no k gave two clusters of at least {SMALLEST_CLUSTER} training patients")
    # Checking its arguments costs scikit-learn as much as so small a fit.
    with config_context(skip_parameter_validation=True, assume_finite=True):
        indices = [davies_bouldin_score(each.points, each.labels) for each in candidates]
    scores = {
        "k": [each.k for each in candidates],
        "silhouette": [silhouette(each.points, each.labels) for each in candidates],
        "davies_bouldin": indices,
        "sizes": [" / ".join(map(str, each.sizes)) for each in candidates],
    }
    return candidates, pd.DataFrame(scores)


def choose(partitions: Iterable[Partition]) -> Choice:
    """The best silhouette, among the partitions that keep two clusters."""
    candidates, scores = scored(partitions)
    usable = [each.keeps_two_clusters for each in candidates]
    best = scores["silhouette"][usable].idxmax()
    return Choice(candidates[best], scores.assign(chosen=scores.index == best))


def kmeans_partitions(
    points: Floats, choices: Iterable[int], seed: int, starts: int = 10
) -> Iterator[Partition]:
    """K-means++ and Lloyd's algorithm at each k that the points can fill."""
    if not np.isfinite(points).all():
        raise FitFailure("the embedding is not finite")
    for k in choices:
        labels = fit_kmeans(points, k, seed, starts).labels_
        if len(np.unique(labels)) == k:
            yield Partition(points, labels)


def in_span(values: Floats) -> Floats:
    """The patients at the same distances from each other, in no more columns than there are patients."""
    if values.shape[1] <= len(values):
        return values.astype(np.float64)
    gram = (values @ values.T).astype(np.float64)
    with blas_threads(1):
        variances, vectors = np.linalg.eigh(gram)
    return np.asarray(vectors * np.sqrt(np.maximum(variances, 0)))


def feature_table(job: Job, weights: Floats) -> dict[str, pd.DataFrame]:
    """For a fit to the whole cohort, the joined features that have weight, the heaviest first."""
    if not job.whole_cohort or job.recipe is None:
        return {}
    filters = job.recipe.filters
    layers = [pd.DataFrame({"layer": name, "feature": kept.features}) for name, kept in filters.items()]
    table = pd.concat(layers, ignore_index=True).assign(weight=weights)
    return {"feature_weights": table[weights > 0].sort_values("weight", ascending=False, kind="stable")}


class Projection(Encoder):
    """Codes that are linear in the joined layers, and the clusters' centroids among them."""

    axes: Floats
    centroids: Floats

    @classmethod
    def between(cls, centroids: Floats, scale: Floats | float = 1.0) -> Self:
        """The k - 1 axes that decide which centroid is nearest, once the features are scaled."""
        scaled = centroids.astype(np.float64) * scale
        axes = np.linalg.qr((scaled[1:] - scaled[0]).T).Q
        return cls(axes=(axes.T * scale).T.astype(np.float32), centroids=scaled @ axes)

    def encode(self, features: Features) -> Embedding:
        return Embedding(codes=(features.joined() @ self.axes).astype(np.float64), centroids=self.centroids)


Settings = TypeVar("Settings", bound=KRange)


class Unsupervised(JoinsLayers[Settings]):
    """The encoder holds the centroids, so survival only puts them in order."""

    paper: ClassVar[str | None] = "guo2020"
    recipe: ClassVar[type[Recipe[Any]]] = ZScores
    encoder_type: ClassVar[type[Encoder]] = Projection
    subtyper_types = (NearestCentroid,)

    def cluster(self, embedding: Embedding, outcome: Outcome, seed: int) -> Subtyper:
        assert embedding.centroids is not None, "these methods cluster while they fit"
        return NearestCentroid.fit(embedding.centroids, embedding.codes, outcome)
