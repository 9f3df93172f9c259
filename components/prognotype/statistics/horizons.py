"""Accuracy and net benefit at a time horizon.

Accuracy is weighted by the inverse chance of still being followed, which is learnt from ``reference``: the
training patients' outcomes. A horizon is in days, and risks, probabilities and weights are (patients,).
"""

from dataclasses import replace

import numpy as np

from prognotype.core.arrays import Floats
from prognotype.core.cohort import Outcome
from prognotype.statistics.concordance import weighted_c

# A year of twelve 30-day months is 98.6% of a calendar year.
LEAST_OF_HORIZON = 0.985
NO_SPREAD = 1e-6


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
    """The cumulative/dynamic AUC: the chance that an event by the horizon outscores none (Uno 2007).

    If the outcome has strata, only pairs within one count.
    """
    weights = censoring_weights(outcome, reference, horizon)
    is_case = outcome.event & (outcome.time <= horizon)
    in_order = 0.0
    pairs = 0.0
    for stratum in np.unique(outcome.stratum_codes):
        members = outcome.stratum_codes == stratum
        cases = members & is_case
        controls = np.sort(risk[members & (outcome.time > horizon)])
        beaten = (
            np.searchsorted(controls, risk[cases]) + np.searchsorted(controls, risk[cases], "right")
        ) / 2
        in_order += weights[cases] @ beaten
        pairs += weights[cases].sum() * len(controls)
    return float(in_order / pairs) if pairs > 0 else np.nan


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


def calibration_errors(
    probability: Floats, outcome: Outcome, horizon: float
) -> dict[str, tuple[float, float]]:
    """How far the ``probability`` of an event by the horizon is off, in two ways, each with its z.

    ``level`` is the mean excess of events over the probability. ``spread`` is the further excess for a
    patient whose probability is one standard deviation above the mean. The z assumes that they are right.
    """
    weights = censoring_weights(outcome, outcome, horizon)
    residuals = weights * ((outcome.time <= horizon) - probability)
    variances = weights**2 * probability * (1 - probability)
    deviations = (probability - probability.mean()) / max(probability.std(), NO_SPREAD)
    errors = {}
    for name, contrast in {"level": np.ones(len(outcome)), "spread": deviations}.items():
        excess = float(contrast @ residuals)
        errors[name] = (excess / len(outcome), excess / max(np.sqrt(contrast**2 @ variances), NO_SPREAD))
    return errors


def followed_past(outcome: Outcome, horizon: float) -> Outcome:
    """The outcome with those who were censored at the horizon, or all but at it, followed just past it."""
    at_horizon = ~outcome.event & (outcome.time <= horizon) & (outcome.time >= LEAST_OF_HORIZON * horizon)
    return replace(outcome, time=np.where(at_horizon, np.nextafter(horizon, np.inf), outcome.time))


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
