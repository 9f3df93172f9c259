"""Confidence: the probability that the same method, trained on another draw of patients, makes the same call.

It is a logistic regression on a call's margin, fitted to how often the folds' models agree about patients
whom they did not train on. It sees no outcome, and changes no call.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from prognotype.core.arrays import Floats, Mask
from prognotype.core.fitted import Calls, Fitted
from prognotype.core.splits import Split
from prognotype.methods.consensus import match_labels


@dataclass(frozen=True)
class FoldFit:
    """One fold's calls of the whole cohort, and whom it held out."""

    repeat: int
    calls: Calls
    held_out: Mask


def fold_fits(fits: Iterable[tuple[Split, Calls]]) -> list[FoldFit]:
    """The fits that held patients out, from each split's calls of the whole cohort."""
    return [
        FoldFit(split.repeat, calls, np.isin(np.arange(len(calls.risk)), split.held_out))
        for split, calls in fits
        if split.repeat is not None
    ]


class Confidence(Fitted):
    """The log odds of a repeated call: ``weights``, (3,), of a constant, the margin, and lying between two
    other groups, which gives a call two ways to change.
    """

    weights: Floats

    @classmethod
    def between_folds(cls, fits: Sequence[FoldFit]) -> Self | None:
        """From each fold's held-out patients, and the other folds' calls of them. None without two folds."""
        return cls._fit([(fit.calls, fit.held_out, _others(fit, fits)) for fit in fits])

    @classmethod
    def between_calls(cls, partial: Calls, whole: Calls, patients: Mask) -> Self | None:
        """From one model's calls of ``patients`` on some of its layers, and on all of them."""
        return cls._fit([(partial, patients, [(whole, patients)])])

    def apply(self, calls: Calls) -> Floats:
        """Each call's probability of being repeated, (patients,)."""
        return np.asarray(0.5 + 0.5 * np.tanh(_terms(calls) @ self.weights / 2))

    @classmethod
    def _fit(cls, comparisons: list[tuple[Calls, Mask, list[tuple[Calls, Mask]]]]) -> Self | None:
        from sklearn.linear_model import LogisticRegression

        terms: list[Floats] = [np.zeros((0, 3))]
        repeated = [np.zeros(0, dtype=bool)]
        for calls, patients, others in comparisons:
            for other, counted in others:
                renumbered = match_labels(other.subtype, calls.subtype, max(calls.k, other.k))[other.subtype]
                terms.append(_terms(calls)[patients & counted])
                repeated.append((renumbered == calls.subtype)[patients & counted])
        x, y = np.vstack(terms), np.concatenate(repeated)
        if not len(y):
            return None
        # A call on a boundary is a toss-up. Saying so keeps the odds finite when no call ever changed.
        x, y = np.vstack([x, [[1, 0, 0]] * 2]), np.append(y, [True, False])
        scale = np.array([1, x[:, 1].mean() or 1, 1])
        return cls(weights=LogisticRegression(C=10, fit_intercept=False).fit(x / scale, y).coef_[0] / scale)


def _others(fit: FoldFit, fits: Sequence[FoldFit]) -> list[tuple[Calls, Mask]]:
    """Other repeats' held-out calls. With one repeat, the other folds' calls of their training patients."""
    repeats = [(other.calls, other.held_out) for other in fits if other.repeat != fit.repeat]
    return repeats or [(other.calls, ~other.held_out) for other in fits if other is not fit]


def _terms(calls: Calls) -> Floats:
    is_inner = (calls.subtype > 0) & (calls.subtype < calls.k - 1)
    return np.column_stack([np.ones(len(is_inner)), calls.clearance, is_inner])
