"""Finds one patient under several ids: profiles as close, in every layer, as technical replicates are.

Closeness is judged against each patient's other neighbours. In a layer of intrinsic dimension D, the chance
that an unrelated patient lies at a share t of a neighbour's squared distance falls as t ** (D / 2), so a
narrow layer needs a closer match than a wide one (Levina and Bickel's estimate of D).
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from prognotype.core.arrays import Floats, Integers
from prognotype.core.cohort import Cohort, Layer, Profiles, has_layer
from prognotype.readers.problems import counted
from prognotype.transforms.normal_scores import LibrarySize
from prognotype.transforms.scaling import quantiles

MOST_FEATURES = 1000
FLAT_SHARE = 0.9
CELLS_PER_BLOCK = 2**22
# The neighbour that stands for unrelated patients, and so the most ids that one patient can have.
NEIGHBOUR = 6
# In every layer, a pair's squared distance is under this share of a typical pair's: a correlation of 0.7.
FURTHEST = 0.3
# The number of pairs that a cohort of unrelated patients may be expected to hold by chance.
FALSE_PAIRS = 0.01
# One tumour, sequenced twice, has this share of its mutated genes in both lists.
LEAST_SHARED = 0.3


def count_once(cohort: Cohort) -> Cohort:
    """Keep one id of a patient for each outcome that their ids have, and record the others in ``same_as``.

    Times agree if they round to the same day. The id with the most layers stays, and of those the first.
    """
    profiles, outcome = cohort.profiles, cohort.outcome
    ids = pd.DataFrame(
        {"person": same_patient(profiles), "day": outcome.time.round(), "event": outcome.event}
    )
    if ids["person"].is_unique:
        return cohort
    layers = np.sum([layer.present for layer in profiles.layers.values()], axis=0)
    kept = np.sort(ids.iloc[np.argsort(-layers, kind="stable")].drop_duplicates().index)
    first_of_person = pd.Series(profiles.patients[kept]).groupby(ids["person"].to_numpy()[kept]).first()
    first_ids = ids["person"].map(first_of_person)
    same_as = {name: first for name, first in zip(profiles.patients, first_ids, strict=True) if name != first}
    # Normal tissue under a dropped id would not be held out with its patient.
    dropped = np.delete(profiles.patients, kept)
    normals = {}
    for name, (donors, layer) in cohort.normals.items():
        stays = ~np.isin(donors, dropped)
        normals[name] = donors[stays], layer.take(stays)
    return replace(cohort.take(kept), normals=normals, same_as=same_as)


def describe_duplicates(cohort: Cohort) -> list[str]:
    """Notes on the repeated ids, which count them and name none."""
    together = int(np.isin(cohort.profiles.patients, list(cohort.same_as)).sum())
    fates = {
        "the same outcome, and counted once": len(cohort.same_as) - together,
        "a different outcome, and kept in the same fold": together,
    }
    return [
        f"Found {counted(count, 'id')} with another id's profile in every layer and {fate}."
        for fate, count in fates.items()
        if count
    ]


def same_patient(profiles: Profiles) -> Integers:
    """For each row, the first row of the same patient. That is the row itself, unless it repeats one."""
    first = np.arange(len(profiles))
    if len(profiles) <= 2 * NEIGHBOUR:
        return first
    spaces, twins = [], set[tuple[int, int]]()
    for layer in profiles.layers.values():
        if layer.scale_traits.is_binary:
            twins.update((one, other) for one, other, _ in same_variants(layer, layer) if one < other)
        elif space := _Space.of(layer):
            spaces.append(space)
    for one, other in sorted(twins.union(*(map(tuple, np.sort(space.close_pairs)) for space in spaces))):
        log_chance = sum(space.log_chance(one, other) for space in spaces)
        # Shared mutations are proof enough, unless another layer tells the two apart.
        if log_chance < (np.inf if (one, other) in twins else np.log(FALSE_PAIRS / (len(first) ** 2 / 2))):
            first[np.isin(first, first[[one, other]])] = first[[one, other]].min()
    return first


def same_variants(known: Layer, other: Layer) -> list[tuple[int, int, float]]:
    """The rows of two layers of mutations that are one tumour's, with the share of mutated genes in common.

    Unrelated tumours share their drivers, and more under a heavy burden. So the genes in common must far
    exceed the number that their frequencies and that burden would give.
    """
    from scipy import sparse, stats

    genes = np.intersect1d(known.features, other.features)
    ours, theirs = (sparse.csr_array(layer.select(genes).values == 1, dtype=int) for layer in (known, other))
    pairs, frequency = (ours @ theirs.T).tocoo(), ours.sum(axis=0) / max(known.present.sum(), 1)
    burdens = ours.sum(axis=1)[pairs.row], theirs.sum(axis=1)[pairs.col]
    share = pairs.data / (sum(burdens) - pairs.data)
    close = np.flatnonzero(share >= LEAST_SHARED)
    expected = (ours @ frequency)[pairs.row[close]] * np.maximum(burdens[1][close] / frequency.sum(), 1)
    chance = stats.poisson.sf(pairs.data[close] - 1, expected)
    close = close[chance * len(known.values) * len(other.values) < FALSE_PAIRS]
    return list(zip(pairs.row[close], pairs.col[close], share[close], strict=True))


@dataclass(frozen=True)
class _Space:
    """One layer's ``scores`` (patients, features), and the mean squared distances that are usual in it."""

    scores: Floats
    close_pairs: Integers
    typical: float
    # Per patient, the distance within which an unrelated patient is rare.
    reach: Floats
    half_dimension: float
    # Where values tie, as calls of copy number do, no match counts as closer than one differing feature.
    resolution: float

    @classmethod
    def of(cls, layer: Layer) -> Self | None:
        """None for a layer with too few patients or features to tell."""
        values = _informative_values(layer)
        rows = np.flatnonzero(has_layer(values))
        if len(rows) <= 2 * NEIGHBOUR:
            return None
        scores = _scores(values, layer)
        present, nearest, distances = scores[rows], [], []
        for block in np.array_split(np.arange(len(rows)), 1 + len(rows) ** 2 // CELLS_PER_BLOCK):
            between = _distances(present[block], present)
            between[np.arange(len(block)), block] = np.inf
            nearest.append(np.argpartition(between, range(2 * NEIGHBOUR), axis=1)[:, : 2 * NEIGHBOUR].copy())
            distances.append(np.take_along_axis(between, nearest[-1], axis=1))
        typical = float(np.median(between))
        if not 0 < typical < np.inf:
            return None
        ties = np.mean(np.diff(np.sort(values[rows], axis=0), axis=0) == 0)
        resolution = typical * (float(ties) ** 4 * max(2 / scores.shape[1], 0.1) + 1e-6)
        closest = np.minimum(np.vstack(distances), typical)
        near, far = closest[:, [NEIGHBOUR - 1, -1]].T + resolution
        # Two quiet genomes are alike without being one patient's, so a profile must also be unusual.
        reach = np.full(len(scores), np.nan)
        reach[rows] = np.minimum(np.minimum(near, np.median(near)), np.nanmean(present**2, axis=1) * 2)
        patients, ranks = np.nonzero(closest < np.minimum(FURTHEST * typical, near / 2)[:, None])
        close_pairs = rows[np.column_stack([patients, np.vstack(nearest)[patients, ranks]])]
        half_dimension = np.log(2) / max(np.mean(np.log(far / near)), 2 * np.log(2) / scores.shape[1])
        return cls(scores, close_pairs, typical, reach, half_dimension, resolution)

    def log_chance(self, one: int, other: int) -> float:
        """The log chance that two unrelated patients are this close. Infinite if these two are not alike."""
        distance = _distances(self.scores[[one]], self.scores[[other]]).item()
        if np.isinf(distance):
            return 0.0
        if distance > FURTHEST * self.typical:
            return np.inf
        share = (distance + self.resolution) / (self.reach[[one, other]].min() + self.resolution)
        return min(0.0, float(np.log(NEIGHBOUR / len(self.scores)) + self.half_dimension * np.log(share)))


def _informative_values(layer: Layer) -> Floats:
    """A sample of the features that most patients have. A flat profile, such as a quiet genome, is NaN."""
    detected = layer.values > 0 if layer.scale_traits.is_unlogged else ~np.isnan(layer.values)
    columns = np.flatnonzero(detected.sum(axis=0) > layer.present.sum() / 2)
    by_name = columns[np.argsort(layer.features[columns])]
    values = layer.values[:, by_name[:: 1 + len(columns) // MOST_FEATURES]]
    if values.shape[1] > 1:
        values[np.mean(quantiles(values.T, np.array([0.5])) == values.T, axis=0) > FLAT_SHARE] = np.nan
    return values


def _scores(values: Floats, layer: Layer) -> Floats:
    """Standard scores with outliers clipped, about each feature's median and each sample's mean."""
    if layer.scale_traits.varies_with_depth:
        values = LibrarySize.fit(values).apply(values)
    table = pd.DataFrame(np.log1p(values) if layer.scale_traits.is_unlogged else values)
    low, middle, high = quantiles(table.to_numpy(), np.array([0.05, 0.5, 0.95]))
    table = ((table - middle) / np.where(high > low, high - low, np.inf)).clip(-1, 1)
    return np.asarray(table.sub(table.mean(axis=1), axis=0))


def _distances(some: Floats, others: Floats) -> Floats:
    """Mean squared differences over the features that both have. Infinite where that is under a quarter."""
    has, others_have = (np.isfinite(values).astype(np.float64) for values in (some, others))
    some, others = (np.nan_to_num(values).astype(np.float64) for values in (some, others))
    squares = some**2 @ others_have.T + has @ others.T**2 - 2 * some @ others.T
    shared = has @ others_have.T
    return np.where(shared >= some.shape[1] / 4, np.maximum(squares, 0) / np.maximum(shared, 1), np.inf)
