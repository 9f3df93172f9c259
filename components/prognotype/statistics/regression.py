"""A stratified Cox model, its proportional-hazards test, and the pooling of several cohorts' estimates."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import chdtrc, ndtr

from prognotype.core.arrays import Floats, Integers, Mask
from prognotype.core.cohort import Outcome
from prognotype.statistics.cox import RiskSets
from prognotype.statistics.kaplan_meier import ROUNDING, Z, kaplan_meier

# In log hazard per standard deviation. Only a coefficient on its way to infinity is this uncertain.
DIVERGED_ERROR = 10.0
MAX_ITERATIONS, TOLERANCE = 50, 1e-14
# It keeps a Newton step finite along a column that no risk set varies in.
SLIGHT_RIDGE = 1e-10


@dataclass(frozen=True)
class CoxFit:
    """A Cox model's log hazard ratios and standard errors (columns,), NaN without a finite estimate.

    ``predictor`` is each patient's log relative hazard.
    """

    coefficients: Floats
    errors: Floats
    predictor: Floats

    def table(self, widening: Floats | float = 1.0) -> pd.DataFrame:
        """A row per column: the hazard ratio per unit, its 95% Wald interval and p, from widened errors."""
        errors = self.errors * widening
        with np.errstate(over="ignore"):
            ratio, lower, upper = np.exp(self.coefficients + np.outer([0, -Z, Z], errors))
        p = 2 * ndtr(-np.abs(self.coefficients / errors))
        return pd.DataFrame({"hazard_ratio": ratio, "lower": lower, "upper": upper, "p": p})


def fit_cox(design: Floats, outcome: Outcome, strata: Integers) -> CoxFit:
    """A stratified Cox model of ``design`` (patients, columns), with Efron's ties.

    A column that earlier columns and the strata determine gets no estimate.
    """
    coefficients, errors = np.full((2, design.shape[1]), np.nan)
    free = _independent_columns(design, strata)
    if not free.any() or outcome.event.sum() <= free.sum():
        return CoxFit(coefficients, errors, np.zeros(len(design)))
    scale, beta = design[:, free].std(axis=0), np.zeros(free.sum())
    x, sets = (design[:, free] - design[:, free].mean(axis=0)) / scale, _risk_sets(outcome, strata)
    likelihood, score, information = _derivatives(x, x @ beta, sets)
    for _ in range(MAX_ITERATIONS):
        covariance = np.linalg.inv(information + SLIGHT_RIDGE * np.eye(len(beta)))
        if score @ (step := covariance @ score) < TOLERANCE:
            break
        while (trial := _derivatives(x, x @ (beta + step), sets))[0] < likelihood - ROUNDING:
            step /= 2
        beta, (likelihood, score, information) = beta + step, trial
    error = np.sqrt(np.abs(np.diag(covariance)))
    coefficients[free], errors[free] = np.where(error < DIVERGED_ERROR, [beta, error], np.nan) / scale
    return CoxFit(coefficients, errors, x @ beta)


def proportional_hazards_p(
    design: Floats, fit: CoxFit, outcome: Outcome, strata: Integers, terms: list[Mask]
) -> Floats:
    """The Grambsch-Therneau p of each term, a mask of columns, against drift with Kaplan-Meier time.

    This is the exact score test of R's ``cox.zph``. The older approximation ignores how risk sets change,
    and misleads under strata.
    """
    estimated, p = np.isfinite(fit.coefficients), np.full(len(terms), np.nan)
    if not estimated.any():
        return p
    x, sets, curve = design[:, estimated], _risk_sets(outcome, strata), kaplan_meier(outcome)
    x = (x - x.mean(axis=0)) / x.std(axis=0)
    elapsed = 1 - np.append(1, curve["survival"])[np.searchsorted(curve["day"], outcome.time)]
    elapsed -= elapsed[outcome.event].mean()
    moments = (_derivatives(x, fit.predictor, sets, elapsed**power)[1:] for power in range(3))
    (_, constant), (score, cross), (_, drift) = moments
    drift -= cross @ np.linalg.pinv(constant) @ cross
    for number, term in enumerate(terms):
        if (chosen := term[estimated]).any():
            statistic = score[chosen] @ np.linalg.pinv(drift[np.ix_(chosen, chosen)]) @ score[chosen]
            p[number] = chdtrc(chosen.sum(), max(0, statistic))
    return p


def _risk_sets(outcome: Outcome, strata: Integers) -> list[tuple[Integers, RiskSets]]:
    """Each stratum's rows in order, and its risk sets. Summed apart, they stay exact for any hazards."""
    members = [np.flatnonzero(strata == stratum) for stratum in np.unique(strata[outcome.event])]
    sets = [RiskSets(outcome.take(rows)) for rows in members]
    return [(rows[risk_sets.order], risk_sets) for rows, risk_sets in zip(members, sets, strict=True)]


def _derivatives(
    x: Floats, predictor: Floats, strata: list[tuple[Integers, RiskSets]], weights: Floats | None = None
) -> tuple[float, Floats, Floats]:
    """The log partial likelihood, and the score and information with each event times its ``weights``."""
    likelihood, score, information = 0.0, np.zeros(x.shape[1]), np.zeros((x.shape[1], x.shape[1]))
    for rows, sets in strata:
        shifted = np.maximum(predictor[rows] - predictor[rows].max(), -600)
        hazard, weight = np.exp(shifted)[:, None], 1 if weights is None else weights[rows][sets.event]
        totals = sets.sums(hazard)[:, 0]
        means = sets.sums(hazard * x[rows]) / totals[:, None]
        likelihood += np.sum(shifted[sets.event] - np.log(totals))
        score += ((x[rows][sets.event] - means).T * weight).sum(axis=1)
        expected = hazard[:, 0] * sets.exposure(weight / totals)
        information += (x[rows].T * expected) @ x[rows] - (means.T * weight) @ means
    return likelihood, score, information


def _independent_columns(design: Floats, strata: Integers) -> Mask:
    within = design - pd.DataFrame(design).groupby(strata).transform("mean").to_numpy()
    spread = within.std(axis=0)
    free = np.zeros(design.shape[1], dtype=bool)
    for column in np.flatnonzero(spread > 1e-10 * np.abs(design).max(axis=0, initial=0)):
        free[column] = True
        free[column] = np.linalg.matrix_rank(within[:, free] / spread[free], tol=1e-6) == free.sum()
    return free


class Pooled(NamedTuple):
    """A pooled estimate and its standard error. ``heterogeneity`` is I squared, from 0 to 1."""

    value: float
    error: float
    heterogeneity: float


def random_effects(values: Floats, errors: Floats) -> Pooled:
    """DerSimonian and Laird's random-effects mean of ``values`` (cohorts,) with standard ``errors``."""
    weights = errors**-2.0
    q = np.sum(weights * (values - np.average(values, weights=weights)) ** 2)
    excess = max(0.0, q - (len(values) - 1)) if len(values) > 1 else 0.0
    between = excess / (weights.sum() - np.sum(weights**2) / weights.sum()) if excess else 0.0
    weights = 1 / (errors**2 + between)
    heterogeneity = float(excess / q) if excess else 0.0
    return Pooled(float(np.average(values, weights=weights)), float(weights.sum() ** -0.5), heterogeneity)
