"""The Cox score test of new terms, adjusted for other terms and stratified, with Efron's ties.

The null model is fitted once. Each test against it costs a few cumulative sums, so one fit serves the
observed risk and that of every shuffle.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy.special import chdtrc

from prognotype.core.arrays import Floats, Integers, Mask
from prognotype.core.cohort import Outcome
from prognotype.statistics.cox import RiskSets

MAX_ITERATIONS = 50
TOLERANCE, ROUNDING = 1e-14, 1e-9
# On standardised adjusters. It keeps the fit finite when they are collinear, or a level has no events.
PENALTY = 1e-4
# The information of a standardised term that the strata and adjusters determine.
NO_INFORMATION = 1e-3
SETS_PER_BLOCK = 100


@dataclass(frozen=True)
class NullModel:
    """A stratified Cox model of the standardised ``adjusters`` alone.

    ``strata`` has each one's rows in order, and its risk sets. Summed apart, they stay exact for any hazards.
    """

    strata: Sequence[tuple[Integers, RiskSets]]
    adjusters: Floats
    coefficients: Floats
    penalty: float

    @classmethod
    def fit(
        cls, adjusters: Floats, outcome: Outcome, strata: Integers | None = None, penalty: float = PENALTY
    ) -> Self:
        """By Newton's method. ``adjusters`` is (patients, columns), without gaps. It may have no columns."""
        strata, ordered = np.zeros(len(outcome), dtype=int) if strata is None else strata, []
        for rows in (np.flatnonzero(strata == stratum) for stratum in np.unique(strata[outcome.event])):
            risk_sets = RiskSets(outcome.take(rows))
            ordered.append((rows[risk_sets.order], risk_sets))
        model = cls(ordered, _standardised(adjusters), np.zeros(adjusters.shape[1]), penalty)
        for _ in range(MAX_ITERATIONS):
            score, information = model.derivatives(model.adjusters)
            score -= penalty * model.coefficients
            step = np.linalg.solve(information + penalty * np.eye(len(score)), score)
            if score @ step < TOLERANCE:
                break
            highest = model._loss() + ROUNDING
            while (trial := replace(model, coefficients=model.coefficients + step))._loss() > highest:
                step /= 2
            model = trial
        return model

    def z(self, terms: Floats) -> Floats:
        """The statistic of each of ``terms`` (patients, columns) alone, as (columns,).

        It is positive when higher values go with earlier events, and 0 for a term that the strata and
        adjusters determine.
        """
        return np.nan_to_num(self.joint_z(terms.T.reshape(-1, len(terms), 1))[:, 0])

    def joint_z(self, sets: Floats | Mask) -> Floats:
        """For ``sets`` (sets, patients, terms), each term's statistic given its set's others, or else NaN."""
        z, terms = np.full((len(sets), sets.shape[2]), np.nan), sets.shape[2]
        for start in range(0, len(sets), SETS_PER_BLOCK):
            score, information = self._efficient_score(np.hstack(list(sets[start : start + SETS_PER_BLOCK])))
            for number, columns in enumerate(np.arange(len(score)).reshape(-1, terms), start):
                within = information[np.ix_(columns, columns)]
                if np.linalg.eigvalsh(within)[0] >= NO_INFORMATION:
                    covariance = np.linalg.inv(within)
                    z[number] = covariance @ score[columns] / np.sqrt(np.diag(covariance))
        return z

    def p(self, terms: Floats) -> float:
        """The chi-square p of all ``terms`` (patients, columns) together. It is 1 if none is free to vary."""
        score, information = self._efficient_score(terms)
        variances, axes = np.linalg.eigh(information)
        free = variances >= NO_INFORMATION
        statistic = np.sum((score @ axes[:, free]) ** 2 / variances[free])
        return float(chdtrc(free.sum(), statistic)) if free.any() else 1.0

    def residuals(self) -> Floats:
        """Each patient's martingale residual: their event, less the events that the model expects of them."""
        residuals = np.zeros(len(self.adjusters))
        for rows, sets, hazard, totals in self._hazards:
            residuals[rows] = sets.event - hazard * sets.exposure(1 / totals)
        return residuals

    def derivatives(self, columns: Floats, weights: Floats | None = None) -> tuple[Floats, Floats]:
        """The score and information of ``columns``, with each patient's event times their ``weights``."""
        score, information = np.zeros(columns.shape[1]), np.zeros((columns.shape[1], columns.shape[1]))
        for rows, sets, hazard, totals in self._hazards:
            x, weight = columns[rows], np.ones(len(totals)) if weights is None else weights[rows][sets.event]
            means = sets.sums(hazard[:, None] * x) / totals[:, None]
            score += weight @ (x[sets.event] - means)
            information += (x.T * hazard * sets.exposure(weight / totals)) @ x - (means.T * weight) @ means
        return score, information

    def _efficient_score(self, terms: Floats) -> tuple[Floats, Floats]:
        """The terms' score and information, less what the adjusters account for."""
        known = len(self.coefficients)
        score, information = self.derivatives(np.hstack([self.adjusters, _standardised(terms)]))
        cross = information[:known, known:]
        slopes = np.linalg.solve(information[:known, :known] + self.penalty * np.eye(known), cross)
        return score[known:] - score[:known] @ slopes, information[known:, known:] - cross.T @ slopes

    def _loss(self) -> float:
        """The negative log partial likelihood, with the penalty."""
        losses = [np.log(totals / hazard[sets.event]).sum() for _, sets, hazard, totals in self._hazards]
        return float(sum(losses) + self.penalty * self.coefficients @ self.coefficients / 2)

    @cached_property
    def _hazards(self) -> list[tuple[Integers, RiskSets, Floats, Floats]]:
        """Each stratum, with its patients' relative hazards and the total of each of its risk sets."""
        predictor, strata = self.adjusters @ self.coefficients, []
        for rows, sets in self.strata:
            hazard = np.exp(np.maximum(predictor[rows] - predictor[rows].max(), -600))
            strata.append((rows, sets, hazard, sets.sums(hazard[:, None])[:, 0]))
        return strata


def _standardised(columns: Floats) -> Floats:
    # Subtracting a row first makes a constant column exactly zero, which its mean would not.
    shifted = columns.astype(np.float64) - columns[:1]
    spread = shifted.std(axis=0)
    return np.asarray((shifted - shifted.mean(axis=0)) / np.where(spread > 0, spread, 1))
