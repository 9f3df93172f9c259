"""A stratified Cox model with several terms, and its proportional-hazards test."""

import warnings
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
from lifelines import CoxPHFitter
from lifelines.exceptions import ConvergenceError
from scipy.stats import chi2, norm

from prognotype.core.arrays import Floats, Integers, Mask
from prognotype.core.cohort import Outcome
from prognotype.statistics.kaplan_meier import kaplan_meier

# In log hazard per standard deviation. Only a coefficient on its way to infinity is this uncertain.
DIVERGED_ERROR = 10.0


@dataclass(frozen=True)
class CoxFit:
    """A Cox model's log hazard ratios and standard errors (columns,), NaN without a finite estimate.

    ``predictor`` is each patient's log relative hazard.
    """

    coefficients: Floats
    errors: Floats
    predictor: Floats

    def table(self) -> pd.DataFrame:
        """A row per column: the hazard ratio per unit, its 95% Wald interval and p."""
        margin = norm.ppf(0.975) * self.errors
        with np.errstate(over="ignore"):
            ratios = np.exp([self.coefficients, self.coefficients - margin, self.coefficients + margin])
        p = 2 * norm.sf(np.abs(self.coefficients / self.errors))
        return pd.DataFrame({"hazard_ratio": ratios[0], "lower": ratios[1], "upper": ratios[2], "p": p})


def fit_cox(design: Floats, outcome: Outcome, strata: Integers) -> CoxFit:
    """A stratified Cox model of ``design`` (patients, columns), with Efron's ties.

    A column that earlier columns and the strata determine gets no estimate.
    """
    coefficients, errors = np.full((2, design.shape[1]), np.nan)
    unfitted = CoxFit(coefficients, errors, np.zeros(len(design)))
    free = _independent_columns(design, strata)
    if not free.any() or outcome.event.sum() <= free.sum():
        return unfitted
    scale = design[:, free].std(axis=0)
    standard = (design[:, free] - design[:, free].mean(axis=0)) / scale
    table = pd.DataFrame(standard).add_prefix("x").assign(time=outcome.time, event=outcome.event, by=strata)
    with warnings.catch_warnings():
        # lifelines warns of separation in several ways. It is found below, column by column.
        warnings.simplefilter("ignore")
        try:
            precision = {"precision": 1e-9, "r_precision": 1e-12}
            fit = CoxPHFitter().fit(table, "time", "event", strata="by", fit_options=precision)
        except (ConvergenceError, ZeroDivisionError):
            return unfitted
    beta, error = fit.params_.to_numpy(), fit.standard_errors_.to_numpy()
    coefficients[free], errors[free] = np.where(error < DIVERGED_ERROR, [beta, error], np.nan) / scale
    return CoxFit(coefficients, errors, standard @ beta)


def proportional_hazards_p(
    design: Floats, fit: CoxFit, outcome: Outcome, strata: Integers, terms: list[Mask]
) -> Floats:
    """The Grambsch-Therneau p of each term, a mask of columns, against drift with Kaplan-Meier time.

    This is the exact score test of R's ``cox.zph``. lifelines has only the older approximation, which
    ignores how risk sets change and misleads under strata.
    """
    estimated = np.isfinite(fit.coefficients)
    width = int(estimated.sum())
    if not width:
        return np.full(len(terms), np.nan)
    x = design[:, estimated]
    x = (x - x.mean(axis=0)) / x.std(axis=0)
    curve = kaplan_meier(outcome)
    elapsed = 1 - np.append(1, curve["survival"])[np.searchsorted(curve["day"], outcome.time)]
    elapsed -= elapsed[outcome.event].mean()

    score, information = np.zeros(width), np.zeros((2 * width, 2 * width))
    for row, residual, variance in _schoenfeld(x, fit.predictor, outcome, strata):
        score += elapsed[row] * residual
        information += np.kron(np.outer([1, elapsed[row]], [1, elapsed[row]]), variance)
    cross = information[:width, width:]
    drift = information[width:, width:] - cross.T @ np.linalg.pinv(information[:width, :width]) @ cross

    def p(chosen: Mask) -> float:
        if not chosen.any():
            return np.nan
        statistic = score[chosen] @ np.linalg.pinv(drift[np.ix_(chosen, chosen)]) @ score[chosen]
        return float(chi2.sf(statistic, chosen.sum()))

    return np.array([p(term[estimated]) for term in terms])


def _schoenfeld(
    x: Floats, predictor: Floats, outcome: Outcome, strata: Integers
) -> Iterator[tuple[int, Floats, Floats]]:
    """Each event's row, its residual and its risk set's covariance, with Efron's share of tied events."""
    for row in np.flatnonzero(outcome.event):
        at_risk = np.flatnonzero((strata == strata[row]) & (outcome.time >= outcome.time[row]))
        tied = outcome.event[at_risk] & (outcome.time[at_risk] == outcome.time[row])
        departed = np.sum(at_risk[tied] < row) / tied.sum()
        weight = np.exp(predictor[at_risk] - predictor[at_risk].max()) * (1 - departed * tied)
        weight /= weight.sum()
        mean = weight @ x[at_risk]
        centred = x[at_risk] - mean
        yield int(row), x[row] - mean, (centred.T * weight) @ centred


def _independent_columns(design: Floats, strata: Integers) -> Mask:
    within = design - pd.DataFrame(design).groupby(strata).transform("mean").to_numpy()
    spread = within.std(axis=0)
    free = np.zeros(design.shape[1], dtype=bool)
    for column in np.flatnonzero(spread > 1e-10 * np.abs(design).max(axis=0, initial=0)):
        free[column] = True
        free[column] = np.linalg.matrix_rank(within[:, free] / spread[free], tol=1e-6) == free.sum()
    return free
