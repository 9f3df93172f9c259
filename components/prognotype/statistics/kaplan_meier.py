"""Kaplan-Meier curves as tables, and the medians and rates that are read off them."""

from statistics import NormalDist

import numpy as np
import pandas as pd

from prognotype.core.cohort import Outcome

Z = NormalDist().inv_cdf(0.975)
BOUNDS = ["survival", "lower", "upper"]
ROUNDING = 1e-9


def kaplan_meier(outcome: Outcome) -> pd.DataFrame:
    """The Kaplan-Meier estimate with its 95% log-log interval, at day 0 and each day a follow-up ended."""
    days = np.union1d(0.0, outcome.time)
    places = np.searchsorted(days, outcome.time)
    events, censored = (
        np.bincount(places[rows], minlength=len(days)) for rows in (outcome.event, ~outcome.event)
    )
    at_risk = np.cumsum((events + censored)[::-1])[::-1]
    with np.errstate(divide="ignore", invalid="ignore"):
        survival = np.cumprod(1 - events / at_risk)
        # Greenwood's formula, on the scale of log(-log S). At 1 and at 0 the interval has no width.
        error = np.nan_to_num(np.sqrt(np.cumsum(events / at_risk / (at_risk - events))) / -np.log(survival))
    lower, upper = (survival ** np.exp(sign * Z * error) for sign in (1, -1))
    counts = {"day": days, "at_risk": at_risk, "events": events, "censored": censored}
    return pd.DataFrame(counts | {"survival": survival, "lower": lower, "upper": upper})


def median_time(curve: pd.DataFrame) -> list[float]:
    """The median in days and its Brookmeyer-Crowley interval, each NaN if its curve never falls to a half.

    A curve that rests at exactly a half gives the middle of that step, as in R's survfit.
    """
    medians = []
    for name in BOUNDS:
        # Where nobody is left, there is no interval to read off.
        rows = curve if name == "survival" else curve[curve["survival"] > 0]
        reached, passed = (rows["day"][rows[name] < 0.5 + slack].min() for slack in (ROUNDING, -ROUNDING))
        medians.append(reached if np.isnan(passed) else (reached + passed) / 2)
    return medians


def survival_at(curve: pd.DataFrame, day: float) -> list[float]:
    """The share without an event on a day, and its interval. NaN if follow-up ended earlier."""
    last = curve[curve["day"] <= day].iloc[-1]
    return [np.nan] * 3 if curve["day"].max() < day and last["survival"] > 0 else last[BOUNDS].tolist()
