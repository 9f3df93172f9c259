"""Sums over the patients who are still at risk at each event, of which every Cox model is made."""

from typing import Literal

import numpy as np

from prognotype.core.arrays import Floats
from prognotype.core.cohort import Outcome

Ties = Literal["efron", "breslow"]

# A log hazard is held this close to the highest, so that its exponential never rounds to zero.
WIDEST_LOG_HAZARD = 600


class RiskSets:
    """One stratum's patients from the latest time to the earliest, so that each risk set is the first rows.

    Values that are passed to the methods must be in that ``order``.
    """

    def __init__(self, outcome: Outcome, ties: Ties = "efron") -> None:
        self.order = np.lexsort((outcome.event, -outcome.time))
        self.event = outcome.event[self.order]
        event_rows = np.flatnonzero(self.event)
        event_times = -outcome.time[self.order][event_rows]
        # For each event, the rows where the events of the same time start and stop.
        tie_start = event_rows[np.searchsorted(event_times, event_times, side="left")]
        tie_stop = event_rows[np.searchsorted(event_times, event_times, side="right") - 1] + 1
        # A sum over a risk set is a weighted sum of the running total at these rows. Breslow keeps all the
        # tied events in it. Efron takes a growing share of them out, which moves weight to their start.
        if ties == "breslow":
            self._weighted_rows = [(tie_stop, np.ones(len(event_rows)))]
        else:
            taken_out = (event_rows - tie_start) / (tie_stop - tie_start)
            self._weighted_rows = [(tie_start, taken_out), (tie_stop, 1 - taken_out)]

    def sums(self, values: Floats) -> Floats:
        """Each column's sum over each event's risk set: (patients, columns) to (events, columns)."""
        running = np.zeros((len(values) + 1, values.shape[1]))
        np.cumsum(values, axis=0, out=running[1:])
        first, *others = (weight[:, None] * running[row] for row, weight in self._weighted_rows)
        return np.asarray(sum(others, start=first))

    def exposure(self, per_event: Floats) -> Floats:
        """Each patient's sum of ``per_event`` over the risk sets that hold them."""
        steps = np.zeros(len(self.order) + 1)
        for row, weight in self._weighted_rows:
            steps += np.bincount(row, weight * per_event, len(steps))
        return np.cumsum(steps[::-1])[::-1][1:]
