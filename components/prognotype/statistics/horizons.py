"""Accuracy and net benefit at a time horizon.

Accuracy is weighted by the inverse chance of still being followed, which is learnt from ``reference``: the
training patients' outcomes. A horizon is in days, and risks, probabilities and weights are (patients,).
"""

import numpy as np

from prognotype.core.arrays import Floats
from prognotype.core.cohort import Outcome
from prognotype.statistics.concordance import weighted_c


def censoring_weights(outcome: Outcome, reference: Outcome, horizon: float) -> Floats:
    """Inverse probability of censoring weights (IPCW).

    They are 1/G(t-) for an event by the horizon, 1/G(horizon) past it, and 0 for a patient censored by then.
    G is the Kaplan-Meier curve of censoring, in which an event precedes a censoring of the same day.
    Every weight is NaN if the reference's follow-up has run out by the horizon.
    """
    times, censored = np.unique(reference.time[~reference.event], return_counts=True)
    later = len(reference) - np.searchsorted(np.sort(reference.time), times, side="right")
    followed = np.concatenate([[1.0], np.cumprod(later / (later + censored))])
    at_horizon = followed[np.searchsorted(times, horizon, side="right")]
    if at_horizon == 0:
        return np.full(len(outcome), np.nan)
    before = followed[np.searchsorted(times, np.minimum(outcome.time, horizon))]
    return np.where(outcome.time > horizon, 1 / at_horizon, outcome.event / before)


def uno_c(risk: Floats, outcome: Outcome, reference: Outcome, horizon: float) -> float:
    """Uno's C: concordance over the events by the horizon, freed of censoring (Uno et al. 2011)."""
    weights = censoring_weights(outcome, reference, horizon) * (outcome.time <= horizon)
    return float(weighted_c(risk, outcome, np.ones((1, len(outcome))), weights**2)[0])


def dynamic_auc(risk: Floats, outcome: Outcome, reference: Outcome, horizon: float) -> float:
    """The cumulative/dynamic AUC: the chance that an event by the horizon outscores none (Uno 2007)."""
    cases, controls = outcome.event & (outcome.time <= horizon), outcome.time > horizon
    if not (cases.any() and controls.any()):
        return np.nan
    weights = censoring_weights(outcome, reference, horizon)[cases]
    ordered = np.sort(risk[controls])
    beaten = (np.searchsorted(ordered, risk[cases]) + np.searchsorted(ordered, risk[cases], "right")) / 2
    return float(weights @ beaten / (weights.sum() * len(ordered)))


def roc_curve(risk: Floats, outcome: Outcome, reference: Outcome, horizon: float, rates: Floats) -> Floats:
    """The sensitivity at each of the false positive ``rates``, on the curve whose area is ``dynamic_auc``."""
    cases, controls = outcome.event & (outcome.time <= horizon), outcome.time > horizon
    if not (cases.any() and controls.any()):
        return np.full(len(rates), np.nan)
    places = np.unique(-risk, return_inverse=True)[1] + 1
    weights = censoring_weights(outcome, reference, horizon) * cases
    true, false = (np.bincount(places, each).cumsum() for each in (weights, controls))
    return np.interp(rates, false / false[-1], true / true[-1])


def brier_score(probability: Floats, outcome: Outcome, reference: Outcome, horizon: float) -> float:
    """The Brier score: the mean squared error of the ``probability`` of an event by the horizon."""
    errors = (probability - (outcome.time <= horizon)) ** 2
    return float(np.mean(censoring_weights(outcome, reference, horizon) * errors))


def event_probability(risk: Floats, reference_risk: Floats, reference: Outcome, horizon: float) -> Floats:
    """The chance of an event by the horizon for each log relative hazard, by Breslow's baseline."""
    order = np.argsort(reference.time, kind="stable")
    # In logs throughout, because a network that memorised its patients gives risks that overflow exp.
    log_at_risk = np.logaddexp.accumulate(reference_risk[order][::-1].astype(np.float64))[::-1]
    event_times = reference.time[reference.event & (reference.time <= horizon)]
    log_baseline = np.logaddexp.reduce(-log_at_risk[np.searchsorted(reference.time[order], event_times)])
    return np.asarray(-np.expm1(-np.exp(np.minimum(risk + log_baseline, 50))))


def net_benefit(probability: Floats, outcome: Outcome, horizon: float, thresholds: Floats) -> Floats:
    """Per patient, the events caught less the needless treatments, which weigh the threshold's odds.

    A patient is treated whose ``probability`` of an event by the horizon reaches it (Vickers et al. 2008).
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
