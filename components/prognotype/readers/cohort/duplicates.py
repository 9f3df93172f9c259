"""Finds one patient under several ids: within a cohort, and between two, which may differ in platform.

Within one, the profiles must be as close, in every layer, as technical replicates are. Closeness is judged
against each patient's other neighbours. In a layer of intrinsic dimension D, the chance that an unrelated
patient lies at a share t of a neighbour's squared distance falls as t ** (D / 2), so a narrow layer needs a
closer match than a wide one (Levina and Bickel's estimate of D).
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from prognotype.core.arrays import Floats, Integers, Mask, Names
from prognotype.core.cohort import Cohort, Layer, Profiles, has_layer
from prognotype.readers.ids import KnownIds
from prognotype.readers.problems import counted
from prognotype.transforms.components import principal_axes
from prognotype.transforms.filters import FeatureFilter
from prognotype.transforms.normal_scores import LibrarySize, NormalScores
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

# Between cohorts.
OVERLAP = {"patient": object, "same_as": object, "evidence": object, "correlation": float}
FEWEST_FEATURES = 10
MOST_COMPARED = 2000
MOST_FACTORS = 50
# How far a twin's correlation exceeds the runners-up, in standard deviations of strangers' correlations.
LEAST_LEAD = 4.5
COPY = 0.99


def count_once(cohort: Cohort) -> Cohort:
    """Keep one id of a patient for each outcome that their ids have, and record the others in ``same_as``.

    Times agree if they round to the same day. The id with the most layers stays, and of those the first.
    """
    profiles, outcome = cohort.profiles, cohort.outcome
    person = same_patient(profiles)
    ids = pd.DataFrame({"person": person, "day": outcome.time.round(), "event": outcome.event})
    if ids["person"].is_unique:
        return cohort
    layers = np.sum([layer.present for layer in profiles.layers.values()], axis=0)
    kept = np.sort(ids.iloc[np.argsort(-layers, kind="stable")].drop_duplicates().index)
    first_of_person = pd.Series(profiles.patients[kept]).groupby(person[kept]).first()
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


def shared_patients(
    known: Profiles,
    other: Profiles,
    further_ids: Iterable[str] = (),
    same_as: Mapping[str, str] | None = None,
) -> pd.DataFrame:
    """A row for each of ``other`` who is also in ``known``. Layers and features are paired by name.

    Repeated ids count too: ``further_ids`` are those of the known patients, and ``same_as`` the others'.
    """
    by_id = same_ids([*known.patients, *further_ids], other.patients, same_as or {})
    both = pd.concat([by_id, near_identical(known, other)])
    return both.drop_duplicates("patient").sort_values("patient", ignore_index=True)


def same_ids(known: Iterable[str], patients: Names, same_as: Mapping[str, str]) -> pd.DataFrame:
    """Each pair of a patient and a ``known`` id that is their own, or one of theirs in ``same_as``."""
    ids, matches = list(dict.fromkeys([*patients, *same_as])), defaultdict(list)
    for name, match in zip(ids, KnownIds(known).match(ids), strict=True):
        matches[same_as.get(name, name)].append(match)
    rows = [(name, match, "id", np.nan) for name in patients for match in matches[same_as.get(name, name)]]
    return pd.DataFrame(rows, columns=list(OVERLAP)).astype(OVERLAP).dropna(subset="same_as")


def near_identical(known: Profiles, other: Profiles) -> pd.DataFrame:
    """Those of ``other`` whose profile in any layer is that of a ``known`` patient."""
    rows: list[tuple[object, ...]] = []
    for name in (name for name in other.layers if name in known.layers):
        if known.layers[name].scale_traits.is_binary:
            for row, twin, share in same_variants(known.layers[name], other.layers[name]):
                rows.append((other.patients[twin], known.patients[row], f"{name} profile", share))
            continue
        ours, theirs = (_has_informative_profile(cohort.layers[name]) for cohort in (known, other))
        originals, candidates = known.patients[ours], other.patients[theirs]
        for reference, scores in _views(known.layers[name].take(ours), other.layers[name].take(theirs)):
            twins, nearest, correlation = _twins(reference, scores)
            evidence = [f"{name} profile"] * len(twins)
            rows += zip(candidates[twins], originals[nearest], evidence, correlation, strict=True)
    return pd.DataFrame(rows, columns=list(OVERLAP)).astype(OVERLAP).drop_duplicates("patient")


def _has_informative_profile(layer: Layer) -> Mask:
    """Who has the layer, and not a flat one: two quiet genomes have the same copy numbers."""
    if not layer.kind_traits.in_segments:
        return layer.present
    flat = [np.mean(row == np.median(np.nan_to_num(row))) > FLAT_SHARE for row in layer.values if row.size]
    return layer.present & ~np.array(flat or False)


def _views(known: Layer, other: Layer) -> list[tuple[Floats, Floats]]:
    """Both cohorts on the scale of the first, which finds copies, and each on its own, for two platforms."""
    if min(len(known.values), len(other.values)) < 4:
        return []
    kept = FeatureFilter.fit(known)
    features = np.intersect1d(kept.features, FeatureFilter.fit(replace(other, max_missing=0.5)).features)
    if len(features) < FEWEST_FEATURES:
        return []
    kept = kept.model_copy(update={"features": features[:: -(-len(features) // MOST_COMPARED)]})
    first, second = kept.select(known), kept.select(other)
    if known.scale == "counts":
        depth = LibrarySize.fit(first)
        first = depth.apply(first)
        second = depth.apply(second) if other.scale == "counts" else second
    scale = NormalScores.fit(first)
    reference = scale.apply(first)
    views = [reference, scale.apply(second), NormalScores.fit(second).apply(second)]
    originals, *others = _personal(reference, views)
    return [(originals, scores) for scores in others]


def _personal(reference: Floats, views: list[Floats]) -> list[Floats]:
    """Rows whose products are correlations, once the leading factors of the reference are evened out.

    Unrelated patients of one subtype share those factors. What is left belongs to the patient alone.
    """
    axes = principal_axes(reference, min(MOST_FACTORS, min(reference.shape) // 4) + 1)
    spread = np.linalg.norm(reference @ axes, axis=0)
    excess = 1 - spread[-1] / np.maximum(spread, 1e-6)
    rest = [scores - (scores @ axes * excess) @ axes.T for scores in views]
    rest = [rows - rows.mean(axis=1, keepdims=True) for rows in rest]
    return [rows / np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-3) for rows in rest]


def _twins(reference: Floats, scores: Floats) -> tuple[Integers, Integers, Floats]:
    """The rows of ``scores`` that stand out as one reference row's twin, those rows, and their correlation.

    A pair must lead on both sides, or a lone tumour of a rare kind would match all others of its kind. The
    runner-up is the third best, so that a patient who is in a cohort twice is still found.
    """
    correlation = scores @ reference.T
    nearest, best = correlation.argmax(axis=1), correlation.max(axis=1)
    among_known = np.partition(correlation, -3, axis=1)[:, -3]
    among_other = np.partition(correlation, -3, axis=0)[-3, nearest]
    runner_up = np.where(best > COPY, among_known, np.maximum(among_known, among_other))
    lead = np.subtract(*np.arctanh(np.clip([best, runner_up], -0.999999, 0.999999)))
    noise = max(1.4826 * float(np.median(np.abs(correlation))), reference.shape[1] ** -0.5)
    twins = np.flatnonzero(lead > LEAST_LEAD * noise)
    return twins, nearest[twins], np.minimum(best[twins], 1)
