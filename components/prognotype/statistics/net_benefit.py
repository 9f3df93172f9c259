"""Decision curve analysis for a time to an event (Vickers et al. 2008)."""

import numpy as np

from prognotype.core.arrays import Floats
from prognotype.core.cohort import Outcome


def net_benefit(probability: Floats, outcome: Outcome, horizon: float, thresholds: Floats) -> Floats:
    """Per patient, the events caught less the needless treatments, which weigh the threshold's odds.

    A patient is treated whose ``probability`` of an event by the horizon, in days, reaches the threshold.
    The share of them with an event is their Kaplan-Meier estimate: NaN if their follow-up ends too soon.
    """
    # An event precedes a censoring of the same day.
    order = np.lexsort((~outcome.event, outcome.time))
    time, treated = outcome.time[order], probability[order] >= thresholds[:, None]
    at_risk = np.cumsum(treated[:, ::-1], axis=1)[:, ::-1]
    events = treated & outcome.event[order] & (time <= horizon)
    survival = np.prod(1 - events / np.maximum(at_risk, 1), axis=1)
    is_known = (treated & (time >= horizon)).any(axis=1) | (survival == 0)
    benefit = treated.mean(axis=1) * (1 - survival - survival * thresholds / (1 - thresholds))
    return np.where(treated.any(axis=1), np.where(is_known, benefit, np.nan), 0)
