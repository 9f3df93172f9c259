"""Log-rank statistics, from counts of patients at risk. Fast enough for every feature and every shuffle."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.stats import chi2

from prognotype.core.arrays import Floats, Integers, Mask
from prognotype.core.cohort import Outcome

CELLS_PER_BLOCK = 250_000
NO_VARIANCE = 1e-12


def observed_expected(groups: Integers, outcome: Outcome, k: int) -> tuple[Floats, Floats]:
    """The log-rank observed and expected events, each (k,), of ``groups`` (patients,) from 0 to k - 1."""
    members = groups[:, None] == np.arange(k)
    times = _EventTimes.of(outcome)
    return members[outcome.event].sum(axis=0, dtype=float), times.events @ times.means(members)


def logrank_p(groups: Integers, outcome: Outcome) -> float:
    """The log-rank p across all of ``groups`` (patients,). It is 1 where there is nothing to compare."""
    members = groups[:, None] == np.unique(groups)
    times = _EventTimes.of(outcome)
    shares = times.means(members)
    excess = members[outcome.event].sum(axis=0) - times.events @ shares
    covariance = np.diag(times.spread @ shares) - (shares.T * times.spread) @ shares
    variances, axes = np.linalg.eigh(covariance)
    free = variances > 1e-9
    if not free.any():
        return 1.0
    return float(chi2.sf(np.sum((excess @ axes[:, free]) ** 2 / variances[free]), free.sum()))


def two_group_logrank(high: Mask, outcome: Outcome, counted: Mask | None = None) -> pd.DataFrame:
    """The log-rank test of the high group against the rest, per column of ``high`` (patients, splits).

    ``hazard_ratio`` is the ratio of the groups' observed/expected events, NaN if a group is empty.
    ``counted`` marks the patients in each split, where that is not everyone.
    """
    counted = np.ones_like(high) if counted is None else counted
    times = _EventTimes.of(outcome)
    width = max(1, CELLS_PER_BLOCK // len(high))
    parts = []
    for start in range(0, max(high.shape[1], 1), width):
        present = counted[:, start : start + width]
        block = high[:, start : start + width] & present
        at_risk, events = times.sums(present), times.event_sums(present)
        share = times.sums(block) / np.maximum(at_risk, 1)
        observed, expected = block[outcome.event].sum(axis=0), (events * share).sum(axis=0)
        variance = (_spread(events, at_risk) * share * (1 - share)).sum(axis=0)
        comparable = variance > NO_VARIANCE
        total = events.sum(axis=0)
        with np.errstate(divide="ignore", invalid="ignore"):
            ratio = observed / expected * (total - expected) / (total - observed)
            p = chi2.sf((observed - expected) ** 2 / variance, 1)
        part = {"hazard_ratio": np.where(comparable, ratio, np.nan), "p": np.where(comparable, p, 1.0)}
        parts.append(pd.DataFrame(part))
    return pd.concat(parts, ignore_index=True)


def trend_z(score: Floats, outcome: Outcome, strata: Integers) -> float:
    """The z of the stratified log-rank test for trend in ``score`` (patients,).

    It is positive when a higher score goes with earlier events, and 0 where no stratum has both an event and
    a score that varies.
    """
    excess = variance = 0.0
    for stratum in np.unique(strata):
        rows = strata == stratum
        within, values = outcome.take(rows), score[rows].astype(np.float64)
        values -= values[0]
        times = _EventTimes.of(within)
        mean, square = times.means(np.column_stack([values, values**2])).T
        excess += values[within.event].sum() - times.events @ mean
        variance += times.spread @ (square - mean**2)
    return float(excess / np.sqrt(variance)) if variance > NO_VARIANCE * np.var(score) else 0.0


def _spread(events: Floats, at_risk: Floats | Integers) -> Floats:
    return events * (at_risk - events) / np.maximum(at_risk - 1, 1)


@dataclass(frozen=True)
class _EventTimes:
    """Per distinct event time: how many were at risk, how many events, and their hypergeometric spread."""

    latest_first: Integers
    event_rows: Integers
    at_risk: Integers
    events: Floats
    spread: Floats

    @classmethod
    def of(cls, outcome: Outcome) -> "_EventTimes":
        order = np.argsort(outcome.time, kind="stable")
        times, events = np.unique(outcome.time[outcome.event], return_counts=True)
        at_risk = len(outcome) - np.searchsorted(outcome.time[order], times)
        counts = events.astype(float)
        return cls(order[::-1], order[outcome.event[order]], at_risk, counts, _spread(counts, at_risk))

    def sums(self, values: Floats | Mask) -> Floats:
        """Each column's sum over each risk set."""
        return np.cumsum(values[self.latest_first], axis=0, dtype=np.float64)[self.at_risk - 1]

    def event_sums(self, values: Mask) -> Floats:
        """Each column's sum over the events at each time."""
        running = np.cumsum(values[self.event_rows], axis=0, dtype=np.float64)
        return np.diff(running[np.cumsum(self.events).astype(int) - 1], axis=0, prepend=0)

    def means(self, values: Floats | Mask) -> Floats:
        """Each column's mean over each risk set."""
        return self.sums(values) / self.at_risk[:, None]
