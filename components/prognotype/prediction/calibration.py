"""What a call means: its confidence, its risk's place among training patients, and the chance of no event.

Confidence is the probability that the same method, trained on another draw of patients, makes the same call.
It is a logistic regression on a call's margin, fitted to how often the folds' models agree about patients
whom they did not train on. It sees no outcome, and changes no call.
"""

from collections.abc import Sequence
from itertools import permutations
from typing import Self

import numpy as np

from prognotype.core.arrays import Floats, Integers, Mask
from prognotype.core.cohort import Outcome
from prognotype.core.fitted import Calls, Fitted
from prognotype.core.splits import Split
from prognotype.methods.vote import match_labels
from prognotype.statistics.horizons import event_probability
from prognotype.statistics.ridge import ridge_cox

PERCENTILES = np.linspace(0, 100, 201)
SLOPE_PENALTY = 1e-3
CONFIDENCE_PENALTY = 0.1
# Scores this close are the same score, computed in another batch.
TIE = 1e-6

FoldCalls = Sequence[tuple[Split, Calls]]
"""For each fold, its model's calls of the whole cohort."""


class Confidence(Fitted):
    """The log odds of a repeated call: ``weights``, (3,), of a constant, the margin, and lying between two
    other groups, which gives a call two ways to change.
    """

    weights: Floats

    @classmethod
    def between_folds(cls, folds: FoldCalls) -> Self | None:
        """From each fold's held-out patients, and the other folds' calls of them. None without two folds.

        Those are other repeats' held-out calls or, with one repeat, the calls of training patients.
        """
        is_repeated, comparisons = len({split.repeat for split, _ in folds}) > 1, []
        for (split, calls), (other_split, other) in permutations(folds, 2):
            rows = np.intersect1d(split.held_out, other_split.held_out) if is_repeated else split.held_out
            if len(rows):
                comparisons.append(_compare(calls, other, rows))
        return cls._fit(comparisons)

    @classmethod
    def between_calls(cls, partial: Calls, whole: Calls, patients: Mask) -> Self | None:
        """From one model's calls of ``patients`` on some of its layers, and on all of them."""
        return cls._fit([_compare(partial, whole, patients)] if patients.any() else [])

    def apply(self, calls: Calls) -> Floats:
        """Each call's probability of being repeated, (patients,)."""
        return _probability(_terms(calls) @ self.weights)

    @classmethod
    def _fit(cls, comparisons: list[tuple[Floats, Mask]]) -> Self | None:
        from scipy.optimize import minimize

        if not comparisons:
            return None
        # A call on a boundary is a toss-up. Saying so keeps the odds finite when no call ever changed.
        x, repeated = map(np.concatenate, zip(*comparisons, ([[1, 0, 0]] * 2, [True, False]), strict=True))
        x /= (scale := np.array([1, x[:, 1].mean() or 1, 1]))

        def loss(weights: Floats) -> tuple[float, Floats]:
            odds, shrinkage = x @ weights, CONFIDENCE_PENALTY * weights / len(x)
            value = np.mean(np.logaddexp(0, odds) - repeated * odds) + shrinkage @ weights / 2
            return value, (_probability(odds) - repeated) @ x / len(x) + shrinkage

        fit = minimize(loss, np.zeros(3), jac=True, method="L-BFGS-B", options={"gtol": 1e-4, "ftol": 0})
        return cls(weights=fit.x / scale)


def _compare(calls: Calls, other: Calls, rows: Integers | Mask) -> tuple[Floats, Mask]:
    """The terms of these patients' calls, and whether the ``other`` model repeated them."""
    renumbered = match_labels(other.subtype, calls.subtype, max(calls.k, other.k))[other.subtype]
    return _terms(calls)[rows], (renumbered == calls.subtype)[rows]


def _terms(calls: Calls) -> Floats:
    is_inner = (calls.subtype > 0) & (calls.subtype < calls.k - 1)
    return np.column_stack([np.ones(len(is_inner)), calls.clearance, is_inner])


def _probability(log_odds: Floats) -> Floats:
    return 0.5 + 0.5 * np.tanh(log_odds / 2)


class Survival(Fitted):
    """A Cox model of held-out scores: its ``slope``, and per horizon an average score's summed hazard."""

    slope: float
    hazards: Floats

    @classmethod
    def fit(cls, scores: Floats, outcome: Outcome, days: list[float]) -> Self:
        """``scores`` are centred. One that ran against survival gets no weight, and is never flipped."""
        slope = max(0.0, float(ridge_cox(scores[:, None], outcome, SLOPE_PENALTY)[0]))
        chances = np.array([event_probability(np.zeros(1), slope * scores, outcome, day)[0] for day in days])
        return cls(slope=slope, hazards=-np.log1p(-chances))


class RiskScale(Fitted):
    """For scores made from ``layers``. ``quantiles`` and ``mean`` are those of the training patients' scores.

    ``agreement`` is, for a subset of the model's layers, the probability of the call that all would give.
    """

    layers: tuple[str, ...]
    quantiles: Floats
    mean: float
    survival: Survival | None
    agreement: Confidence | None = None

    @classmethod
    def fit(cls, layers: tuple[str, ...], training: Floats, survival: Survival | None) -> Self:
        """``training`` holds the training patients' leave-one-out scores, (patients,)."""
        quantiles = np.percentile(training, PERCENTILES)
        return cls(layers=layers, quantiles=quantiles, mean=float(training.mean()), survival=survival)

    def percentile(self, risk: Floats) -> Floats:
        """Tied patients count one half."""
        below, up_to = (np.interp(risk + step, self.quantiles, PERCENTILES) for step in (-TIE, TIE))
        return (below + up_to) / 2

    def event_free(self, risk: Floats) -> Floats | None:
        """Patients by horizons. None if no held-out patient was scored from these layers."""
        if self.survival is None:
            return None
        relative = np.exp(np.minimum(self.survival.slope * (risk - self.mean), 50))
        return np.exp(-np.outer(relative, self.survival.hazards))
