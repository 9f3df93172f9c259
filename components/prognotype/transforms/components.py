"""The default recipe: the leading principal components of each layer's normal scores.

A first layer under an L2 penalty only uses the span of the training patients, so little is lost by working
there, and what follows costs the same however wide the layer was.
"""

from collections.abc import Mapping
from typing import Self

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from prognotype.core.arrays import Floats
from prognotype.core.cohort import Layer
from prognotype.transforms.covariates import CovariateCoding
from prognotype.transforms.feature_scores import FeatureScores
from prognotype.transforms.recipe import Recipe

COMPONENTS = 128
# Past this many patients and features, the Gram matrix costs more than a randomised decomposition.
LARGEST_GRAM = 1500
NEGLIGIBLE = 1e-5


class PrincipalComponents(FeatureScores):
    """Principal components of the normal scores, scaled so that the layer's total variance is about 1.

    ``centre`` is (features,), and ``loadings`` (features, components). ``sum_of_squares`` is that of the
    training patients along all components, kept or not.
    """

    centre: Floats
    loadings: Floats
    sum_of_squares: float = 0.0
    logs_counts: bool = True
    floors_before_depth: bool = True

    @classmethod
    def fit(cls, layer: Layer) -> Self:
        scoring = FeatureScores.fit(layer)
        scores = scoring.apply(layer.values)
        centre = scores.mean(axis=0)
        scores -= centre
        loadings = principal_axes(scores, COMPONENTS) / np.float32(np.sqrt(scores.shape[1]))
        total = float(np.einsum("ij,ij->", scores, scores, dtype=np.float64)) / scores.shape[1]
        return cls(**dict(scoring), centre=centre, loadings=loadings, sum_of_squares=total)

    def apply(self, values: Floats) -> Floats:
        scores = super().apply(values) - self.centre
        if self.floor is None:
            scores[np.isnan(values)] = 0
        return scores @ self.loadings

    def leave_one_out(self, transformed: Floats) -> Floats:
        return left_out_scores(transformed, self.sum_of_squares)


class Components(Recipe[PrincipalComponents]):
    """The leading principal components of each layer, (patients, 128)."""

    name = "components"
    step = PrincipalComponents
    reduces = True
    keeps_layers_apart = True

    def folded(self, axes: Mapping[str, Floats], *, with_covariates: bool) -> Self:
        """A recipe that gives only these combinations of each layer's components, (components, axes).

        The loadings of up to 129 patients span exactly their profiles, and so show who they were. A saved
        model keeps only the few weights per feature that it scores with.
        """
        steps = {
            name: step.model_copy(update={"loadings": (step.loadings @ axes[name]).astype(np.float32)})
            for name, step in self.steps.items()
        }
        covariates = self.covariates if with_covariates else CovariateCoding.fit(pd.DataFrame())
        return self.model_copy(update={"steps": steps, "covariates": covariates})


def left_out_scores(scores: Floats, sum_of_squares: float) -> Floats:
    """Training patients' principal component ``scores``, (patients, components), as new patients would get.

    Among many features each patient has a direction of their own, along which a model can memorise them and
    no new patient lies. This removes it, by replacing each profile with its projection on the others': the
    closed form of leave-one-out. Components that were not kept share the rest of ``sum_of_squares`` evenly.
    """
    patients, eigenvalues = len(scores), np.square(scores, dtype=np.float64).sum(axis=0)
    kept = eigenvalues > NEGLIGIBLE * eigenvalues.max(initial=0)
    if not kept.any():
        return scores
    leverage = np.square(scores[:, kept]) / eigenvalues[kept]
    precision = (leverage / eigenvalues[kept]).sum(axis=1)
    if (dropped := patients - 1 - kept.sum()) > 0:
        dropped_eigenvalue = max((sum_of_squares - eigenvalues.sum()) / dropped, 1e-12)
        precision += np.maximum(1 - 1 / patients - leverage.sum(axis=1), 0) / dropped_eigenvalue
    left_out = scores.copy()
    left_out[:, kept] *= 1 - 1 / np.outer(np.maximum(precision, 1e-12), eigenvalues[kept])
    return left_out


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
