"""How much two samples of one layer stand out as one patient's.

Unrelated patients of one subtype can correlate as well as two biopsies of one tumour, so a correlation
alone proves nothing. What counts is a pair's *lead*: by how much its correlation exceeds that of each
sample's other neighbours, in standard deviations of the correlation between strangers.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from prognotype.core.arrays import Floats, Integers, Mask
from prognotype.core.cohort import Layer
from prognotype.transforms.components import principal_axes
from prognotype.transforms.normal_scores import LibrarySize
from prognotype.transforms.scaling import quantiles

# These three bound the time and memory of a search, whatever the layer's size.
MOST_FEATURES = 1000
MOST_FACTORS = 50
CELLS_PER_BLOCK = 2**22
# A profile with this share of equal values, such as a genome without changes, is like any other of its kind.
FLAT_SHARE = 0.9
# The neighbour that stands for strangers, and so the most ids that one patient can have.
NEIGHBOUR = 6
# With fewer features, every correlation is near 1 or -1.
FEWEST_FEATURES = 4
# The precision of a correlation between float32 values.
HIGHEST_CORRELATION = 0.999999


@dataclass(frozen=True)
class Likeness:
    """The correlations among a layer's samples.

    ``unit_rows`` is (patients, features), and the product of two rows is their correlation. ``runner_up`` is
    each patient's correlation with their ``NEIGHBOUR``-th neighbour, and NaN if they cannot be compared.
    ``close_pairs`` is (pairs, 2): each patient with each nearer neighbour. No correlation counts as higher
    than ``ceiling``.
    """

    unit_rows: Floats
    runner_up: Floats
    close_pairs: Integers
    noise: float
    ceiling: float

    @classmethod
    def of(cls, unit_rows: Floats, is_comparable: Mask, ceiling: float) -> Self:
        """Find every patient's neighbours. ``unit_rows`` has a row for each who ``is_comparable``."""
        patients = np.flatnonzero(is_comparable)
        runner_up = np.full(len(is_comparable), np.nan)
        close_pairs = []
        block_count = 1 + len(patients) ** 2 // CELLS_PER_BLOCK
        for block in np.array_split(np.arange(len(patients)), block_count):
            correlations = unit_rows[block] @ unit_rows.T
            correlations[np.arange(len(block)), block] = -1
            nearest = np.argpartition(-correlations, NEIGHBOUR - 1, axis=1)[:, :NEIGHBOUR]
            runner_up[patients[block]] = correlations[np.arange(len(block)), nearest[:, -1]]
            for neighbours in nearest[:, :-1].T:
                close_pairs.append(patients[np.column_stack([block, neighbours])])
        all_rows = np.zeros((len(is_comparable), unit_rows.shape[1]), unit_rows.dtype)
        all_rows[patients] = unit_rows
        noise = strangers_spread(correlations, unit_rows.shape[1])
        return cls(all_rows, runner_up, np.vstack(close_pairs), noise, ceiling)

    def correlation(self, pairs: Integers) -> Floats:
        """The correlation of each pair of rows. NaN where one of the two cannot be compared."""
        correlations = np.array([self.unit_rows[one] @ self.unit_rows[other] for one, other in pairs], float)
        return np.where(np.isnan(self.runner_up[pairs]).any(axis=1), np.nan, correlations)

    def lead(self, pairs: Integers) -> Floats:
        """The lead of each pair of rows over the better of their two runners-up."""
        correlation = np.minimum(self.correlation(pairs), self.ceiling)
        return lead(correlation, self.runner_up[pairs].max(axis=1), self.noise)


def likenesses(layer: Layer) -> list[Likeness]:
    """Two views of a layer: its standard scores, and what is personal in them. None for too small a layer.

    The personal view is the keener. The plain one serves where most patients have several samples, since
    the patients themselves are then the leading factors.
    """
    values = _informative_values(layer)
    is_comparable = np.isfinite(values).sum(axis=1) >= max(FEWEST_FEATURES, values.shape[1] / 4)
    if is_comparable.sum() <= 2 * NEIGHBOUR:
        return []
    values = values[is_comparable]
    scores = _standard_scores(values, layer)
    [personal] = personal_rows(scores, [scores])
    ceiling = _ceiling(values)
    return [Likeness.of(rows, is_comparable, ceiling) for rows in (_unit_rows(scores), personal)]


def lead(correlation: Floats, runner_up: Floats, noise: float) -> Floats:
    """How far a correlation exceeds another, on Fisher's scale and in units of ``noise``."""
    best, second = np.arctanh(np.clip([correlation, runner_up], -HIGHEST_CORRELATION, HIGHEST_CORRELATION))
    return np.asarray((best - second) / noise)


def strangers_spread(correlations: Floats, features: int) -> float:
    """The robust standard deviation of correlations, and at least that of independent features."""
    return max(1.4826 * float(np.median(np.abs(correlations))), features**-0.5)


def personal_rows(reference: Floats, views: list[Floats]) -> list[Floats]:
    """Rows whose products are correlations, once the leading factors of ``reference`` are evened out.

    Unrelated patients of one subtype share those factors. What is left belongs to the patient alone.
    """
    factors = min(MOST_FACTORS, min(reference.shape) // 4)
    axes = principal_axes(reference, factors + 1)
    spread = np.linalg.norm(reference @ axes, axis=0)
    excess = 1 - spread[-1] / np.maximum(spread, 1e-6)
    return [_unit_rows(scores - (scores @ axes * excess) @ axes.T) for scores in views]


def _unit_rows(scores: Floats) -> Floats:
    centred = scores - scores.mean(axis=1, keepdims=True)
    return np.asarray(centred / np.maximum(np.linalg.norm(centred, axis=1, keepdims=True), 1e-3))


def _informative_values(layer: Layer) -> Floats:
    """A sample of the features that most patients have. A flat profile, such as a quiet genome, is NaN."""
    detected = layer.values > 0 if layer.scale_traits.is_unlogged else ~np.isnan(layer.values)
    columns = np.flatnonzero(detected.sum(axis=0) > layer.present.sum() / 2)
    by_name = columns[np.argsort(layer.features[columns])]
    values = layer.values[:, by_name[:: 1 + len(columns) // MOST_FEATURES]]
    if values.shape[1] > 1:
        medians = quantiles(values.T, np.array([0.5]))
        values[np.mean(medians == values.T, axis=0) > FLAT_SHARE] = np.nan
    return values


def _standard_scores(values: Floats, layer: Layer) -> Floats:
    """Scores about each sample's and each feature's mean, with outliers clipped. A missing value is 0."""
    if layer.scale_traits.varies_with_depth:
        values = LibrarySize.fit(values).apply(values)
    if layer.scale_traits.is_unlogged:
        values = np.log1p(values)
    low, median, high = quantiles(values, np.array([0.05, 0.5, 0.95]))
    width = np.where(high > low, high - low, np.inf)
    scores = pd.DataFrame(np.clip((values - median) / width, -1, 1))
    scores = scores.sub(scores.mean(axis=1), axis=0)
    return np.nan_to_num((scores - scores.mean()).to_numpy(np.float32))


def _ceiling(values: Floats) -> float:
    """Where values tie, as calls of copy number do, strangers can match exactly.

    No match then counts as closer than one differing feature, or a correlation of 0.9. The fourth power
    spares values that are merely rounded.
    """
    tied_share = float(np.mean(np.diff(np.sort(values, axis=0), axis=0) == 0))
    return 1 - tied_share**4 * max(2 / values.shape[1], 0.1)
