"""The default recipe: the leading principal components of each layer's normal scores.

A first layer under an L2 penalty only uses the span of the training patients, so little is lost by working
there, and what follows costs the same however wide the layer was.
"""

from typing import Self

import numpy as np
from threadpoolctl import threadpool_limits

from prognotype.core.arrays import Floats
from prognotype.core.cohort import Layer
from prognotype.transforms.feature_scores import FeatureScores
from prognotype.transforms.recipe import Recipe

COMPONENTS = 128
# Past this many patients and features, the Gram matrix costs more than a randomised decomposition.
LARGEST_GRAM = 1500
NEGLIGIBLE = 1e-5


class PrincipalComponents(FeatureScores):
    """Principal components of the normal scores, scaled so that the layer's total variance is about 1.

    ``centre`` is (features,), and ``loadings`` (features, components).
    """

    centre: Floats
    loadings: Floats
    logs_counts: bool = True
    floors_before_depth: bool = True

    @classmethod
    def fit(cls, layer: Layer) -> Self:
        scoring = FeatureScores.fit(layer)
        scores = scoring.apply(layer.values)
        centre = scores.mean(axis=0)
        scores -= centre
        loadings = principal_axes(scores, COMPONENTS) / np.float32(np.sqrt(scores.shape[1]))
        return cls(**dict(scoring), centre=centre, loadings=loadings)

    def apply(self, values: Floats) -> Floats:
        scores = super().apply(values) - self.centre
        if self.floor is None:
            scores[np.isnan(values)] = 0
        return scores @ self.loadings


class Components(Recipe[PrincipalComponents]):
    """The leading principal components of each layer, (patients, 128)."""

    name = "components"
    step = PrincipalComponents
    reduces = True
    keeps_layers_apart = True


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
