"""Subtypes from clusters in the codes, where some are clearly apart and differ in survival."""

from dataclasses import dataclass
from itertools import combinations
from math import dist
from typing import Self

import numpy as np

from prognotype.core.arrays import Floats, Integers, Mask
from prognotype.core.cohort import Outcome
from prognotype.core.fitted import Calls, Embedding
from prognotype.methods.base import Subtyper
from prognotype.methods.subtypers import SMALLEST_SHARE, log_event_ratios, relative_margin, risk_of

DIMENSIONS = 6
ITERATIONS = 15
STARTING_CUTS = (0.2, 0.5, 0.8)
# Halving one normal cloud leaves centroids 2.7 standard deviations apart, and halving a uniform one 3.5.
LEAST_SEPARATION = 4.5
# The log-rank chi-square that a split must reach in training, which is p < 0.05.
LEAST_CHI_SQUARE = 3.84
# In six dimensions, a handful of patients stand apart by chance.
SMALLEST_CLUSTER = 10


class SeparateClusters(Subtyper):
    """The clusters' mean codes, in order of risk. Along ``axes``, a cluster has unit variance."""

    means: Floats
    axes: Floats

    @classmethod
    def fit(cls, embedding: Embedding, outcome: Outcome, max_k: int) -> Self | None:
        """Split one cluster at a time, and keep the most clusters that are all clearly apart, if any are."""
        leading = _leading_axes(embedding.codes)
        patients = _Patients(embedding.codes @ leading, outcome.event, _expected_events(outcome))
        labels, best = np.zeros(len(outcome), dtype=int), None
        for k in range(2, max_k + 1):
            labels[patients.next_cluster(labels)] = k - 1
            clusters = cls._settle(embedding, leading, labels, k)
            if clusters is None:
                break
            labels = clusters.assign(embedding).subtype
            is_large = np.bincount(labels, minlength=k).min() >= _smallest(len(labels))
            if is_large and clusters.separation >= LEAST_SEPARATION:
                order = np.argsort(log_event_ratios(labels, outcome, k), kind="stable")
                best = cls(means=clusters.means[order], axes=clusters.axes)
            elif k > 2:
                # Three clusters in a row look like two poor ones, so only the first split gets a second try.
                break
        return best

    @property
    def separation(self) -> float:
        """The distance between the two nearest clusters, in standard deviations."""
        return min(dist(*pair) for pair in combinations(self.means @ self.axes, 2))

    def assign(self, embedding: Embedding) -> Calls:
        """The nearest cluster, judged on the layers that a patient has."""
        known = _known(embedding)
        offsets = embedding.codes * known @ self.axes - known @ (self.means[:, :, None] * self.axes)
        margin = relative_margin(np.square(offsets).sum(axis=2).T)
        return Calls(_nearest(offsets), risk_of(embedding), len(self.means), margin=margin)

    @classmethod
    def _settle(cls, embedding: Embedding, leading: Floats, labels: Integers, k: int) -> Self | None:
        """K-means in the metric of the pooled within-cluster covariance. None if a cluster is empty."""
        codes, known = embedding.codes.astype(np.float64), _known(embedding)
        ridge = 1e-6 * np.diag((codes @ leading).var(axis=0))
        points = codes * known @ leading
        for _ in range(ITERATIONS):
            members = (labels == np.arange(k)[:, None]).astype(np.float64)
            if not members.any(axis=1).all():
                return None
            means = members @ codes / np.maximum(members @ known, 1)
            offsets = points - known @ (means[:, :, None] * leading)
            residuals = offsets[labels, np.arange(len(labels))]
            within = residuals.T @ residuals / (len(codes) - k) + ridge
            whitening = np.linalg.inv(np.linalg.cholesky(within)).T
            earlier, labels = labels, _nearest(offsets @ whitening)
            if (labels == earlier).all():
                break
        return cls(means=means, axes=leading @ whitening)


def _smallest(patients: int) -> float:
    return max(SMALLEST_SHARE * patients, SMALLEST_CLUSTER)


def _nearest(offsets: Floats) -> Integers:
    """``offsets`` is (clusters, patients, axes): each patient's known codes less the cluster's."""
    return np.asarray(np.einsum("kna,kna->kn", offsets, offsets).argmin(axis=0))


@dataclass(frozen=True)
class _Patients:
    """``expected`` is the events that each patient would have had under one shared hazard."""

    points: Floats
    event: Mask
    expected: Floats

    def next_cluster(self, labels: Integers) -> Integers:
        """The rows to split off: the sharpest split of any cluster that is large enough and prognostic."""
        smallest = _smallest(len(labels))
        best, best_sharpness = np.arange(0), 0.0
        for cluster in np.unique(labels):
            rows = np.flatnonzero(labels == cluster)
            if len(rows) < 2 * smallest:
                continue
            sides, sharpness = _two_means(self.points[rows])
            sharpness *= np.minimum(sides.sum(axis=1), (~sides).sum(axis=1)) >= smallest
            sharpness *= _chi_square(sides, self.event[rows], self.expected[rows]) >= LEAST_CHI_SQUARE
            if sharpness.size and sharpness.max() > best_sharpness:
                best, best_sharpness = rows[sides[sharpness.argmax()]], sharpness.max()
        return best


def _two_means(points: Floats) -> tuple[Mask, Floats]:
    """2-means on whitened points, started across each axis: its sides, and the variance between them."""
    white = (points - points.mean(axis=0)) @ _leading_axes(points)
    white /= white.std(axis=0)
    cuts = np.sort(white, axis=0)[(np.array(STARTING_CUTS) * len(white)).astype(int)]
    sides = (cuts[..., None] < white.T).reshape(-1, len(white))
    # The last column counts a side's patients, in the same product that sums them.
    counted = np.column_stack([white, np.ones(len(white))]) / len(white)
    across = np.ascontiguousarray(white.T)
    for _ in range(ITERATIONS):
        sums = sides.astype(np.float64) @ counted
        # The points are centred, so both centroids lie along the sum of one side.
        direction, share = sums[:, :-1], sums[:, -1].clip(1e-9, 1 - 1e-9)
        sharpness = np.square(direction).sum(axis=1) / (share * (1 - share))
        sides = direction @ across > (sharpness * (0.5 - share))[:, None]
    return sides, sharpness


def _chi_square(sides: Mask, event: Mask, expected: Floats) -> Floats:
    """The log-rank statistic of each split, in its observed-and-expected form."""
    share = sides @ expected / max(expected.sum(), 1e-12)
    excess = sides[:, event].sum(axis=1) - share * event.sum()
    return excess**2 / np.maximum(event.sum() * share * (1 - share), 1e-12)


def _expected_events(outcome: Outcome) -> Floats:
    """The Nelson-Aalen cumulative hazard at each patient's own time."""
    _, place, leaving = np.unique(outcome.time, return_inverse=True, return_counts=True)
    return np.cumsum(np.bincount(place, outcome.event) / np.cumsum(leaving[::-1])[::-1])[place]


def _leading_axes(points: Floats) -> Floats:
    variances, directions = np.linalg.eigh(np.atleast_2d(np.cov(points, rowvar=False)))
    return directions[:, variances > 1e-8 * variances[-1]][:, -DIMENSIONS:]


def _known(embedding: Embedding) -> Floats:
    return np.ones(embedding.codes.shape) if embedding.known is None else embedding.known.astype(np.float64)
