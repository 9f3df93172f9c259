"""A test for a valley in a distribution, against every distribution that has one peak.

With one peak, a window cannot hold less than both a window of its width on the left and one on the right,
however skewed the distribution is. Chance makes the deepest false valleys on a long plateau beside a tall
peak, where one shoulder is given and any bump makes the other. Such bumps in uniform samples are the null.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

import numpy as np

from prognotype.core.arrays import Floats

BINS = 60
WINDOWS = (3, 5, 8, 12, 18)
# Keeps a few outliers from squeezing everyone else into one bin.
TRIM = 0.01
NULL_DRAWS = 1999


@dataclass(frozen=True)
class Valley:
    """A valley's position on the sample's scale, its depth and its Monte Carlo p.

    ``depth`` is the drop in the square root of a window's count, from the lower shoulder.
    """

    position: float
    depth: float
    p: float


def find_valley(values: Floats) -> Valley:
    """The deepest valley of ``values`` (patients,), and the chance of one as deep under a single peak."""
    ordered, trimmed = np.sort(values), int(TRIM * len(values))
    span = ordered[trimmed], ordered[-1 - trimmed]
    if span[0] == span[1]:
        return Valley(float(span[0]), 0.0, 1.0)
    counts, edges = np.histogram(values, BINS, span)
    position, depth = 0.0, -np.inf
    for width, left, right in _drops(counts[None]):
        drops = np.minimum(left, right)[0]
        if drops.max() > depth:
            ties = width + np.flatnonzero(drops == drops.max())
            start = ties[len(ties) // 2]
            position, depth = (edges[start] + edges[start + width]) / 2, drops.max()
    as_deep = np.sum(_chance_bumps(int(counts.sum())) >= depth)
    return Valley(float(position), float(depth), float((as_deep + 1) / (NULL_DRAWS + 1)))


@cache
def _chance_bumps(size: int) -> Floats:
    # The span ends at a value of the sample, so the last bin is sure of one.
    flat = np.random.default_rng(0).multinomial(size - 1, np.full(BINS, 1 / BINS), NULL_DRAWS)
    flat[:, -1] += 1
    return np.asarray(np.max([right.max(axis=1) for _, _, right in _drops(flat)], axis=0))


def _drops(counts: np.ndarray) -> Iterator[tuple[int, Floats, Floats]]:
    """Per width, how far each inner window of each histogram lies under the fullest on its left and right."""
    below = np.pad(np.cumsum(counts, axis=1), [(0, 0), (1, 0)])
    for width in WINDOWS:
        # The root gives every count the same variance.
        height = np.sqrt(below[:, width:] - below[:, :-width] + 3 / 8)
        left = np.maximum.accumulate(height, axis=1)[:, : -2 * width]
        right = np.maximum.accumulate(height[:, ::-1], axis=1)[:, ::-1][:, 2 * width :]
        yield width, left - height[:, width:-width], right - height[:, width:-width]
