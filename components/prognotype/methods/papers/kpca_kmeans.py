"""Kernel principal components, then k-means.

The exact projection of a new patient needs every training profile, which a saved model must not hold. So
the components are expressed through landmarks, each the mean of several patients with like scores.
"""

from collections.abc import Iterator

import numpy as np
from pydantic import Field

from prognotype.core.arrays import Floats, Integers
from prognotype.core.fitted import Embedding, Features
from prognotype.methods.base import Encoder, Job, Trained
from prognotype.methods.partitions import KRange, Unsupervised, choose, kmeans_partitions

PATIENTS_PER_LANDMARK = 5


class KernelSettings(KRange):
    """The kernel is exp(-gamma * squared distance), with gamma = 1 / features unless it is given."""

    components: int = Field(2, ge=1, le=1000)
    gamma: float | None = Field(None, gt=0)


class KernelProjection(Encoder):
    """Kernel components as a linear function of the similarity to ``landmarks``, (landmarks, features)."""

    landmarks: Floats
    gamma: float
    weights: Floats
    offset: Floats
    centroids: Floats

    def encode(self, features: Features) -> Embedding:
        codes = rbf(features.joined(), self.landmarks, self.gamma) @ self.weights + self.offset
        return Embedding(codes=codes, centroids=self.centroids)


class KernelPcaKMeans(Unsupervised[KernelSettings]):
    """Kernel PCA with a radial basis function, then k-means."""

    name = "kpca-kmeans"
    summary = "Kernel principal components of the z-scored layers, then k-means at the best silhouette"
    settings_type = KernelSettings
    encoder_type = KernelProjection

    def fit(self, job: Job) -> Trained:
        from sklearn.decomposition import KernelPCA
        from sklearn.linear_model import LinearRegression

        values = job.features.joined()
        gamma = self.settings.gamma or 1 / values.shape[1]
        exact = KernelPCA(self.settings.components, kernel="precomputed", eigen_solver="dense")
        scores = exact.fit_transform(rbf(values, values, gamma))
        choice = choose(kmeans_partitions(scores, self.settings.choices(len(values)), job.seed))

        groups = _neighbourhoods(scores, np.arange(len(values)))
        landmarks = np.array([values[rows].mean(axis=0) for rows in groups])
        similarity = rbf(values, landmarks, gamma)
        through_landmarks = LinearRegression().fit(similarity, scores)
        encoder = KernelProjection(
            landmarks=landmarks,
            gamma=gamma,
            weights=through_landmarks.coef_.T,
            offset=through_landmarks.intercept_,
            centroids=choice.partition.centroids(through_landmarks.predict(similarity)),
        )
        return choice.trained(encoder)


def rbf(left: Floats, right: Floats, gamma: float) -> Floats:
    """The radial basis function kernel between the rows of two matrices, (left, right)."""
    left, right = left.astype(np.float64), right.astype(np.float64)
    lengths = np.einsum("ij,ij->i", left, left)[:, None] + np.einsum("ij,ij->i", right, right)
    return np.asarray(np.exp(-gamma * (lengths - 2 * left @ right.T)))


def _neighbourhoods(scores: Floats, rows: Integers) -> Iterator[Integers]:
    """Halve the patients along their widest component, for as long as each half hides its members."""
    if len(rows) < 2 * PATIENTS_PER_LANDMARK:
        yield rows
        return
    widest = scores[rows, scores[rows].var(axis=0).argmax()]
    for half in np.array_split(rows[np.argsort(widest, kind="stable")], 2):
        yield from _neighbourhoods(scores, half)
