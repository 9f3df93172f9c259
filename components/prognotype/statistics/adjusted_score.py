"""The Cox score test of new terms, adjusted for other terms and stratified, with Efron's ties.

The null model is fitted once. Each test against it costs a few cumulative sums, so one fit serves the
observed risk and that of every shuffle.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy.special import chdtrc

from prognotype.core.arrays import Floats, Integers
from prognotype.core.cohort import Outcome
from prognotype.statistics.cox import RiskSets

MAX_ITERATIONS = 50
TOLERANCE = 1e-10
# On standardised adjusters. It keeps the fit finite when they are collinear, or a level has no events.
SLIGHT_PENALTY = 1e-4
# The information of a standardised term that the strata and adjusters determine.
NO_INFORMATION = 1e-3
TERMS_PER_BLOCK = 256


@dataclass(frozen=True)
class NullModel:
    """A stratified Cox model of the adjusters alone. Its arrays are in the order of ``risk_sets``."""

    risk_sets: RiskSets
    adjusters: Floats
    coefficients: Floats

    @classmethod
    def fit(cls, adjusters: Floats, outcome: Outcome, strata: Integers | None = None) -> Self:
        """``adjusters`` is (patients, columns), without gaps. It may have no columns."""
        risk_sets = RiskSets(outcome, strata)
        model = cls(risk_sets, _standardised(adjusters[risk_sets.order]), np.zeros(adjusters.shape[1]))
        for _ in range(MAX_ITERATIONS):
            score, information = model._derivatives(model.adjusters)
            score -= SLIGHT_PENALTY * model.coefficients
            step = np.linalg.solve(information + SLIGHT_PENALTY * np.eye(len(score)), score)
            if score @ step < TOLERANCE:
                break
            # No patient's log hazard moves by more than 1, which keeps Newton's method from overshooting.
            step /= max(1, np.abs(model.adjusters @ step).max())
            model = cls(risk_sets, model.adjusters, model.coefficients + step)
        return model

    def z(self, terms: Floats) -> Floats:
        """The statistic of each of ``terms`` (patients, columns) alone, as (columns,).

        It is positive when higher values go with earlier events, and 0 for a term that the strata and
        adjusters determine.
        """
        terms, z = terms.reshape(len(terms), -1), []
        for start in range(0, terms.shape[1], TERMS_PER_BLOCK):
            score, information = self._efficient_score(terms[:, start : start + TERMS_PER_BLOCK])
            variance = np.diag(information)
            z.append(score / np.sqrt(np.where(variance < NO_INFORMATION, np.inf, variance)))
        return np.concatenate(z)

    def joint_z(self, terms: Floats) -> Floats:
        """The statistic of each of ``terms`` (patients, columns), given the others; NaN if undetermined."""
        score, information = self._efficient_score(terms)
        if np.linalg.eigvalsh(information)[0] < NO_INFORMATION:
            return np.full(len(score), np.nan)
        covariance = np.linalg.inv(information)
        return np.asarray(covariance @ score / np.sqrt(np.diag(covariance)))

    def p(self, terms: Floats) -> float:
        """The chi-square p of all ``terms`` (patients, columns) together. It is 1 if none is free to vary."""
        score, information = self._efficient_score(terms)
        variances, axes = np.linalg.eigh(information)
        free = variances >= NO_INFORMATION
        statistic = np.sum((score @ axes[:, free]) ** 2 / variances[free])
        return float(chdtrc(free.sum(), statistic)) if free.any() else 1.0

    def residuals(self) -> Floats:
        """Each patient's martingale residual: their event, less the events that the model expects of them."""
        return np.asarray((self.risk_sets.event - self._hazards[2])[np.argsort(self.risk_sets.order)])

    def _efficient_score(self, terms: Floats) -> tuple[Floats, Floats]:
        """The terms' score and information, less what the adjusters account for."""
        known = len(self.coefficients)
        columns = np.hstack([self.adjusters, _standardised(terms[self.risk_sets.order])])
        score, information = self._derivatives(columns)
        cross = information[:known, known:]
        slopes = np.linalg.solve(information[:known, :known] + SLIGHT_PENALTY * np.eye(known), cross)
        return score[known:] - score[:known] @ slopes, information[known:, known:] - cross.T @ slopes

    def _derivatives(self, columns: Floats) -> tuple[Floats, Floats]:
        hazard, totals, expected = self._hazards
        means = self.risk_sets.sums(hazard[:, None] * columns) / totals
        return (self.risk_sets.event - expected) @ columns, (columns.T * expected) @ columns - means.T @ means

    @cached_property
    def _hazards(self) -> tuple[Floats, Floats, Floats]:
        """Each patient's relative hazard, each risk set's total, and each patient's expected events."""
        # Within these bounds, differences of running totals keep their precision.
        hazard = np.exp(np.clip(self.adjusters @ self.coefficients, -12, 12))
        totals = self.risk_sets.sums(hazard[:, None])
        return hazard, totals, hazard * self.risk_sets.exposure(1 / totals[:, 0])


def _standardised(columns: Floats) -> Floats:
    # Subtracting a row first makes a constant column exactly zero, which its mean would not.
    shifted = columns.astype(np.float64) - columns[:1]
    spread = shifted.std(axis=0)
    return np.asarray((shifted - shifted.mean(axis=0)) / np.where(spread > 0, spread, 1))
