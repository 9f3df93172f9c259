"""The default recipe: the leading principal components of each layer's normal scores.

A first layer under an L2 penalty only uses the span of the training patients, so little is lost by working
there, and what follows costs the same however wide the layer was.
"""

from typing import Self

import numpy as np
from threadpoolctl import threadpool_limits

from prognotype.core.arrays import Floats
from prognotype.core.cohort import Layer
from prognotype.transforms.normal_scores import LibrarySize, NormalScores
from prognotype.transforms.recipe import LayerStep, Recipe

COMPONENTS = 128
# Past this many patients and features, the Gram matrix costs more than a randomised decomposition.
LARGEST_GRAM = 1500
NEGLIGIBLE = 1e-5


class Project(LayerStep):
    """``floor`` fills gaps that mean low abundance. The layer's total variance is about 1."""

    library_size: LibrarySize | None
    floor: Floats | None
    normal_scores: NormalScores
    centre: Floats
    loadings: Floats

    @classmethod
    def fit(cls, values: Floats, layer: Layer) -> Self:
        library_size = LibrarySize.fit(values) if layer.scale == "counts" else None
        floor = np.fmin.reduce(values, axis=0) if layer.impute == "minimum" else None
        values = _comparable(values, library_size, floor)
        normal_scores = NormalScores.fit(values)
        scores = normal_scores.apply(values)
        centre = scores.mean(axis=0)
        scores -= centre
        loadings = principal_axes(scores, COMPONENTS) / np.float32(np.sqrt(values.shape[1]))
        return cls(
            library_size=library_size,
            floor=floor,
            normal_scores=normal_scores,
            centre=centre,
            loadings=loadings,
        )

    def apply(self, values: Floats) -> Floats:
        values = _comparable(values, self.library_size, self.floor)
        scores = self.normal_scores.apply(values) - self.centre
        scores[np.isnan(values)] = 0
        return scores @ self.loadings


class Components(Recipe[Project]):
    name = "components"
    step = Project
    reduces = True


def _comparable(values: Floats, library_size: LibrarySize | None, floor: Floats | None) -> Floats:
    if floor is not None:
        values = np.where(np.isnan(values), floor, values)
    return np.log1p(library_size.apply(values)) if library_size else values


def principal_axes(centred: Floats, count: int) -> Floats:
    """Unit vectors, features by components. Axes without variance are zero, so there are always ``count``."""
    patients, features = centred.shape
    if min(patients, features) > LARGEST_GRAM:
        from sklearn.utils.extmath import randomized_svd

        leading = randomized_svd(centred, count, n_iter=4, random_state=0)[2].T
    else:
        gram = centred @ centred.T if patients < features else centred.T @ centred
        with threadpool_limits(1):
            variances, vectors = np.linalg.eigh(gram.astype(np.float64))
        kept = np.flatnonzero(variances > NEGLIGIBLE * variances[-1])[::-1][:count]
        leading = vectors[:, kept]
        if patients < features:
            leading = centred.T @ (leading / np.sqrt(variances[kept])).astype(centred.dtype)
    axes = np.zeros((features, count), dtype=centred.dtype)
    # The sign of an axis is arbitrary. Fixing it makes fits agree between machines.
    axes[:, : leading.shape[1]] = leading * np.where((leading * leading * leading).sum(axis=0) < 0, -1, 1)
    return axes
