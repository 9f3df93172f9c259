"""Finds the patients whom two cohorts share, by id or by a profile too close to be another person's."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from prognotype.core.arrays import Floats, Integers, Mask, Names
from prognotype.core.cohort import Layer, Profiles
from prognotype.readers.cohort.duplicates import same_variants
from prognotype.readers.ids import KnownIds
from prognotype.transforms.components import principal_axes
from prognotype.transforms.filters import FeatureFilter
from prognotype.transforms.normal_scores import LibrarySize, NormalScores

OVERLAP = {"patient": object, "same_as": object, "evidence": object, "correlation": float}
FEWEST_FEATURES = 10
MOST_FEATURES = 2000
MOST_FACTORS = 50
# How far a twin's correlation exceeds the runners-up, in standard deviations of strangers' correlations.
LEAST_LEAD = 4.5
COPY = 0.99
FLAT_SHARE = 0.9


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
    kept = kept.model_copy(update={"features": features[:: -(-len(features) // MOST_FEATURES)]})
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
