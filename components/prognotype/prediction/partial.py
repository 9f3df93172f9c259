"""A wide linear model's score from part of its features: how faithful it is, and how far it has shrunk.

A layer's score is a weighted sum of normal scores, in which an absent feature counts as average. Features
that vary together stand in for each other, so a part of them can give nearly the same order of patients.
How nearly follows from their covariance, which is summed up as in a factor model.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from prognotype.core.arrays import Floats, Integers, Mask
from prognotype.core.fitted import Fitted
from prognotype.transforms.components import PATIENTS_PER_BLOCK
from prognotype.transforms.feature_scores import FeatureScores
from prognotype.transforms.filters import ROUNDING

# The partial score must explain this share of the whole score's variance. Among features that are unrelated
# to each other it equals the coverage, so this asks as much as reference.LEAST_COVERAGE does.
LEAST_EXPLAINED = 0.8
# Fewer features than this cannot show that a sample is on the model's scale. A judgement.
FEWEST_MEASURED = 30
# Compared at 0, 5, 10 and 20 on features chosen by level, spread, weight and co-expression in 11 real layers.
# The spread of the stretched score was off by 39, 11, 8 and 6%.
MOST_AXES = 10
# An axis that belongs to a few patients would show their profiles, and says nothing of new ones. So there are
# several patients to an axis, and new patients must spread along it at least half as widely as those did.
PATIENTS_PER_AXIS = 5
LEAST_RELATIVE_SPREAD = 0.5


@dataclass(frozen=True)
class Covariation:
    """How a layer's normal scores vary among new patients: along shared axes, and each on its own.

    ``loadings`` is (features, axes), in units of one standard deviation. ``own_variances`` is (features,).
    """

    loadings: Floats
    own_variances: Floats

    @classmethod
    def fit(cls, values: Floats, scoring: FeatureScores, components: Floats, left_out: Floats) -> Self:
        """From the training patients' ``values``, their principal ``components``, and those left out."""
        patients = len(values)
        count = min(MOST_AXES, patients // PATIENTS_PER_AXIS)
        components = components[:, :count] - components[:, :count].mean(axis=0)
        spread = components.std(axis=0)
        new_spread = left_out[:, :count].std(axis=0)
        shared = new_spread > LEAST_RELATIVE_SPREAD * spread
        # The covariance with a standardised component, shrunk as new patients' spread along it is.
        axes = components[:, shared] * new_spread[shared] / spread[shared] ** 2

        loadings = np.zeros((values.shape[1], axes.shape[1]), dtype=np.float32)
        sums = np.zeros(values.shape[1])
        squares = np.zeros(values.shape[1])
        for start in range(0, patients, PATIENTS_PER_BLOCK):
            block = slice(start, start + PATIENTS_PER_BLOCK)
            scores = scoring.apply(values[block])
            loadings += scores.T @ axes[block] / patients
            sums += scores.sum(axis=0)
            squares += np.square(scores).sum(axis=0)
        variances = squares / patients - (sums / patients) ** 2
        return cls(loadings, np.maximum(variances - np.square(loadings).sum(axis=1), 0))


@dataclass(frozen=True)
class Fidelity:
    """Per sample, the ``correlation`` of its partial score with the whole one.

    ``stretch`` is the factor that gives the partial score the whole one's spread.
    """

    correlation: Floats
    stretch: Floats

    def take(self, rows: Integers) -> "Fidelity":
        """Of these samples."""
        return Fidelity(self.correlation[rows], self.stretch[rows])

    @property
    def is_enough(self) -> Mask:
        """The samples whose partial score can stand for the whole."""
        return np.square(self.correlation) >= LEAST_EXPLAINED - ROUNDING


class PartialScore(Fitted):
    """The variance of one layer's score among new patients, in three parts.

    ``shared``, (features, axes), is each feature's contribution along the shared axes, and ``own``,
    (features,), the variance that it adds alone. ``rest`` comes from weaker axes, and is taken to be spread
    over the features as ``own`` is. A sample with ``training_coverage`` or more is scored as those were.
    The score of a model of several cohorts ``is_stretched_already``, by its recipe.
    """

    shared: Floats
    own: Floats
    rest: float
    training_coverage: float
    is_stretched_already: bool = False

    @classmethod
    def of(cls, weights: Floats, covariation: Covariation, variance: float, training_coverage: float) -> Self:
        """``weights``, (features,), make a score that has this ``variance`` among new patients."""
        shared = (covariation.loadings * weights[:, None]).astype(np.float32)
        own = (covariation.own_variances * np.square(weights)).astype(np.float32)
        rest = variance - float(np.square(shared.sum(axis=0)).sum() + own.sum())
        return cls(shared=shared, own=own, rest=max(rest, 0), training_coverage=training_coverage)

    def fidelity(self, measured: Mask) -> Fidelity:
        """For samples that have the features ``measured``, (samples, features)."""
        fidelity = Fidelity(np.ones(len(measured)), np.ones(len(measured)))
        shared = self.shared.astype(np.float64)
        own = self.own.astype(np.float64)
        whole_axes = shared.sum(axis=0)
        whole_variance = whole_axes @ whole_axes + self.rest + own.sum()
        if whole_variance == 0:
            return fidelity
        for row in np.flatnonzero(measured.mean(axis=1) < self.training_coverage - ROUNDING):
            part_axes = measured[row] @ shared
            part_own = measured[row] @ own
            share = part_own / own.sum() if part_own else 0
            part_variance = part_axes @ part_axes + share**2 * self.rest + part_own
            covariance = part_axes @ whole_axes + share * self.rest + part_own
            if covariance <= 0:
                fidelity.correlation[row] = 0
                continue
            fidelity.correlation[row] = min(covariance / np.sqrt(part_variance * whole_variance), 1)
            if not self.is_stretched_already:
                fidelity.stretch[row] = np.sqrt(whole_variance / part_variance)
        return fidelity
