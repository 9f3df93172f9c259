"""A test for a valley in a distribution, against every distribution that has one peak.

With one peak, a window cannot hold less than both a window of its width on the left and one on the right,
however skewed the distribution is. Chance makes the deepest false valleys on a long plateau beside a tall
peak, where one shoulder is given and any bump makes the other. Such bumps in uniform samples are the null.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

import numpy as np

from prognotype.core.arrays import Floats, Integers

BINS = 60
# Each width of window, and its head start: a wide one has fewer places in which to be deep by chance.
WINDOWS = {3: 0.0, 5: 0.15, 8: 0.3, 12: 0.55, 18: 1.0}
# Keeps a few outliers from squeezing everyone else into one bin.
TRIM = 0.01
# The span then grows by this share at each end, to win back the outer patients of a small group.
MARGIN = 0.1
NULL_DRAWS = 1999


@dataclass(frozen=True)
class Valley:
    """``depth`` is the drop in the root of a window's count from the lower shoulder, and its head start."""

    position: float
    depth: float
    counted: int

    @property
    def p(self) -> float:
        """The chance of a valley as deep where there is a single peak."""
        as_deep = np.sum(_chance_bumps(self.counted) >= self.depth)
        return float((as_deep + 1) / (NULL_DRAWS + 1))


def find_valley(values: Floats) -> Valley:
    """The deepest valley of a sample."""
    counts, low, step = _histograms(values[None])
    position, depth = 0.0, -np.inf
    for width, left, right in _drops(counts):
        drops = np.minimum(left, right)[0]
        if drops.max() > depth:
            ties = np.flatnonzero(drops == drops.max())
            position, depth = low.item() + (ties[len(ties) // 2] + 1.5 * width) * step.item(), drops.max()
    return Valley(float(position), float(depth), int(counts.sum()))


def valley_depths(samples: Floats) -> Floats:
    """The depth of the deepest valley in each row of (samples, values)."""
    drops = _drops(_histograms(samples)[0])
    return np.asarray(np.max([np.minimum(left, right).max(axis=1) for _, left, right in drops], axis=0))


def _histograms(samples: Floats) -> tuple[Integers, Floats, Floats]:
    """Each row's counts, the start of its first bin and the width of its bins."""
    ordered, trimmed = np.sort(samples, axis=1).astype(np.float64), int(TRIM * samples.shape[1])
    low, high = ordered[:, [trimmed]], ordered[:, [-1 - trimmed]]
    margin = MARGIN * (high - low)
    low, high = np.maximum(low - margin, ordered[:, :1]), np.minimum(high + margin, ordered[:, -1:])
    step = np.maximum(high - low, 1e-30) / (BINS - 1e-6)
    # Two more bins catch the values beyond the span.
    bins = np.clip((ordered - low) / step + 1, 0, BINS + 1).astype(int)
    bins += (BINS + 2) * np.arange(len(bins))[:, None]
    counts = np.bincount(bins.ravel(), minlength=(BINS + 2) * len(bins)).reshape(-1, BINS + 2)
    return counts[:, 1:-1], low, step


@cache
def _chance_bumps(size: int) -> Floats:
    # The span ends at a value of the sample, so the last bin is sure of one.
    flat = np.random.default_rng(0).multinomial(size - 1, np.full(BINS, 1 / BINS), NULL_DRAWS)
    flat[:, -1] += 1
    return np.asarray(np.max([right.max(axis=1) for _, _, right in _drops(flat)], axis=0))


def _drops(counts: np.ndarray) -> Iterator[tuple[int, Floats, Floats]]:
    """Per width, how far each inner window of each histogram lies under the fullest on its left and right."""
    below = np.pad(np.cumsum(counts, axis=1), [(0, 0), (1, 0)])
    for width, head_start in WINDOWS.items():
        # The root gives every count the same variance.
        height = np.sqrt(below[:, width:] - below[:, :-width] + 3 / 8)
        left = np.maximum.accumulate(height, axis=1)[:, : -2 * width]
        right = np.maximum.accumulate(height[:, ::-1], axis=1)[:, ::-1][:, 2 * width :]
        floor = height[:, width:-width] - head_start
        yield width, left - floor, right - floor
