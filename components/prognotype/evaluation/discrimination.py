"""Held-out Harrell's C, computed per fold and averaged, with intervals that resample patients.

Each draw gives every patient an exponential weight, shared by all folds, repeats and methods. That holds
the fitted models fixed, so it misses one thing: a patient who is scored in one fold trained the models
of the others, which makes the folds' errors move together. This adds at most the part of the variance
that comes from noise in the models, so the variance is multiplied by one plus that part.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import stats
from scipy.special import expit, logit

from prognotype.core.arrays import Floats
from prognotype.core.cohort import Outcome
from prognotype.statistics.concordance import harrell_c, patient_weights, weighted_c

FOLD = ["repeat", "fold"]


@dataclass(frozen=True)
class Estimate:
    """A value with its 95% interval. All are NaN where no fold has a comparable pair."""

    value: float = np.nan
    lower: float = np.nan
    upper: float = np.nan


def c_interval(calls: pd.DataFrame, outcome: Outcome) -> Estimate:
    """The mean C of the folds. The interval is for those folds' models on new patients."""
    draws = _mean_c(calls, "risk", outcome)
    if np.isnan(draws[0]):
        return Estimate()
    value, margin = float(draws[0]), _margin(draws, calls, _ranks(calls, "risk"), outcome)
    if value in (0, 1):
        # No weighting moves a perfect order, so bound it as a run of successes, one for each event.
        reach = 1 - 0.025 ** (1 / _events(calls, outcome))
        return Estimate(value, max(0, value - reach), min(1, value + reach))
    lower, upper = expit(logit(value) + np.array([-margin, margin]) / (value * (1 - value)))
    return Estimate(value, float(lower), float(upper))


def gain_interval(calls: pd.DataFrame, baseline: pd.DataFrame, outcome: Outcome) -> Estimate:
    """The mean C of ``calls`` less that of ``baseline``, paired on the folds and patients that both have."""
    keys = [*FOLD, "row"]
    both = calls[[*keys, "risk"]].merge(baseline[[*keys, "risk"]], on=keys, suffixes=("", "_baseline"))
    draws = _mean_c(both, "risk", outcome) - _mean_c(both, "risk_baseline", outcome)
    if np.isnan(draws[0]):
        return Estimate()
    margin = _margin(draws, both, _ranks(both, "risk") - _ranks(both, "risk_baseline"), outcome)
    return Estimate(float(draws[0]), float(draws[0] - margin), float(draws[0] + margin))


def fold_c(calls: pd.DataFrame, outcome: Outcome, by: list[str]) -> pd.DataFrame:
    """The C of each fold, within each group of the columns ``by``."""
    rows = [
        (*key, harrell_c(fold["risk"].to_numpy(), outcome.take(fold["row"].to_numpy())))
        for key, fold in calls.groupby([*by, *FOLD], sort=False)
    ]
    return pd.DataFrame(rows, columns=[*by, *FOLD, "c_index"]).astype({"c_index": float})


def _mean_c(calls: pd.DataFrame, score: str, outcome: Outcome) -> Floats:
    """The mean C unweighted, then under each draw. Folds without a comparable pair are left out."""
    weights = patient_weights(len(outcome))
    folds = []
    for _, fold in calls.groupby(FOLD):
        rows = fold["row"].to_numpy()
        folds.append(weighted_c(fold[score].to_numpy(), outcome.take(rows), weights[:, rows]))
    usable = [draws for draws in folds if not np.isnan(draws[0])]
    return np.mean(usable, axis=0) if usable else np.full(len(weights), np.nan)


def _margin(draws: Floats, calls: pd.DataFrame, scores: pd.Series, outcome: Outcome) -> float:
    # Weights understate the variance of a mean of m events by m / (m + 1), and a fold has few.
    per_fold = max(2.0, _events(calls, outcome) / calls["fold"].nunique())
    variance = draws[1:].var() * (per_fold + 1) / per_fold * (1 + _noise_share(calls, scores))
    return float(stats.t.ppf(0.975, max(1, _events(calls, outcome) - 1)) * np.sqrt(variance))


def _events(calls: pd.DataFrame, outcome: Outcome) -> int:
    return int(outcome.event[calls["row"].unique()].sum())


def _ranks(calls: pd.DataFrame, score: str) -> pd.Series:
    """Centred ranks within each fold, which are all that C sees of a score."""
    folds = calls.groupby(FOLD)[score]
    return (folds.rank() - 0.5) / folds.transform("size") - 0.5


def _noise_share(calls: pd.DataFrame, scores: pd.Series) -> float:
    """How much of the scores' variance is noise from training, judged by how far the repeats disagree.

    Two repeats' models of a patient differ in one fold's worth of their training patients, so they
    disagree by that fraction of the noise. With a single repeat, all of it is taken for noise.
    """
    disagreement = scores.groupby(calls["row"]).var().mean()
    if np.isnan(disagreement) or not scores.var() > 0:
        return 1.0
    return min(1.0, float(calls["fold"].nunique() * disagreement / scores.var()))
