"""Kaplan-Meier curves as tables."""

import pandas as pd
from lifelines import KaplanMeierFitter

from prognotype.core.cohort import Outcome


def kaplan_meier(outcome: Outcome) -> pd.DataFrame:
    """The Kaplan-Meier estimate with its 95% log-log interval, at day 0 and each day a follow-up ended."""
    fit = KaplanMeierFitter().fit(outcome.time, outcome.event)
    counts, interval = fit.event_table, fit.confidence_interval_.to_numpy()
    return pd.DataFrame(
        {
            "day": counts.index.to_numpy(dtype=float),
            "at_risk": counts["at_risk"].to_numpy(dtype=int),
            "events": counts["observed"].to_numpy(dtype=int),
            "censored": counts["censored"].to_numpy(dtype=int),
            "survival": fit.survival_function_.to_numpy()[:, 0],
            "lower": interval[:, 0],
            "upper": interval[:, 1],
        }
    )
