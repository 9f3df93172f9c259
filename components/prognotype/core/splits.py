"""Which patients a fit may see, and the shuffles of their outcomes."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from types import MappingProxyType

import numpy as np
import pandas as pd

from prognotype.core.arrays import Integers, Mask, Names

FOLDS = 5
SMALLEST_STRATUM = 6
SMALLEST_SITE_FOLD = 10
LEAST_TRAINING_SHARE = 0.25
SPLIT_SEED = 20210823


@dataclass(frozen=True)
class Split:
    """Row numbers of training and held-out patients. The full-cohort fit has no repeat or fold.

    ``whole`` names the descriptor whose levels the split keeps whole. Such a split belongs to no repeat (-1).
    """

    repeat: int | None
    fold: int | None
    training: Integers
    held_out: Integers
    whole: str | None = None

    @property
    def is_full(self) -> bool:
        """Whether this is the fit to the whole cohort."""
        return self.repeat is None

    @property
    def scored(self) -> Integers:
        """The patients whose predictions count: the held-out ones, or everyone for the full-cohort fit."""
        return self.training if self.is_full else self.held_out

    def fitting_rows(self, flagged: Mask) -> Integers:
        """The training patients, less those flagged for too many gaps."""
        return self.training[~flagged[self.training]]

    @property
    def name(self) -> str:
        """The split's folder in an artifact."""
        if self.whole:
            return f"whole-{self.whole.split()[-1]}-fold{self.fold}"
        return "full" if self.is_full else f"repeat{self.repeat}-fold{self.fold}"


def make_splits(folds: pd.DataFrame, patients: Names) -> list[Split]:
    """The full-cohort split, then one per repeat and fold of a (patient, repeat, fold) table."""
    everyone = np.arange(len(patients))
    splits = [Split(None, None, everyone, everyone[:0])]
    for (repeat, fold), members in folds.groupby(["repeat", "fold"])["patient"]:
        held_out = pd.Index(patients).isin(members)
        splits.append(Split(int(repeat), int(fold), everyone[~held_out], everyone[held_out]))
    return splits


def whole_site_splits(sites: pd.Series, first: Integers) -> list[Split]:
    """Up to five folds of whole sites, as even as their sizes allow. No outcome has a say in them.

    Patients without a site count as one. ``first`` is as in ``draw_shuffles``: an id of a held-out patient
    is not trained on, whatever its site. A fold that leaves too few patients to train on is left out.
    """
    codes = pd.factorize(sites, use_na_sentinel=False)[0]
    patients = np.bincount(codes)
    for count in range(FOLDS, 1, -1):
        fold, sizes = np.zeros_like(patients), np.zeros(count)
        for site in np.argsort(-patients, kind="stable"):
            fold[site] = sizes.argmin()
            sizes[fold[site]] += patients[site]
        if sizes.min() >= SMALLEST_SITE_FOLD:
            held_out = [np.flatnonzero(fold[codes] == number) for number in range(count)]
            splits = [
                Split(-1, number, np.flatnonzero(~np.isin(first, first[rows])), rows, str(sites.name))
                for number, rows in enumerate(held_out)
            ]
            return [split for split in splits if len(split.training) >= LEAST_TRAINING_SHARE * len(codes)]
    return []


def assign_folds(
    patients: Names,
    event: Mask,
    repeats: int,
    earlier: pd.DataFrame | None = None,
    same_as: Mapping[str, str] = MappingProxyType({}),
) -> pd.DataFrame:
    """Folds stratified by event. Patients listed in ``earlier`` keep theirs, and the rest fill up evenly.

    An id in ``same_as`` is the patient whom it maps to, and shares their fold.
    """
    tables = [pd.DataFrame({"patient": patients[:0], "repeat": np.arange(0), "fold": np.arange(0)})]
    distinct, person = np.unique(first_rows(patients, same_as), return_inverse=True)
    for repeat in range(repeats):
        fold = np.full(len(distinct), -1)
        if earlier is not None:
            kept = earlier[earlier["repeat"] == repeat].set_index("patient")["fold"]
            # A fold given under the patient's other id counts where they have none of their own.
            kept = kept.combine_first(kept.groupby(kept.index.map(same_as.get)).first())
            fold = kept.reindex(patients[distinct], fill_value=-1).to_numpy(dtype=int, copy=True)
        _deal(fold, event[distinct], np.random.default_rng([SPLIT_SEED, repeat]))
        tables.append(pd.DataFrame({"patient": patients, "repeat": repeat, "fold": fold[person]}))
    return pd.concat(tables, ignore_index=True)


def first_rows(patients: Names, same_as: Mapping[str, str]) -> Integers:
    """Each id's own row, or that of the id which ``same_as`` says it repeats."""
    return np.asarray(pd.Index(patients).get_indexer([same_as.get(patient, patient) for patient in patients]))


def _deal(fold: Integers, event: Mask, random: np.random.Generator) -> None:
    """Give each unplaced patient (-1) the fold that has fewest of their kind, then fewest patients."""
    labels = np.unique(fold[fold >= 0])
    if not labels.size:
        labels = np.arange(FOLDS)
    counts = np.array([[np.sum((fold == label) & (event == kind)) for label in labels] for kind in (0, 1)])
    waiting = random.permutation(np.flatnonzero(fold < 0))
    for row in waiting[np.argsort(~event[waiting], kind="stable")]:
        kind = int(event[row])
        emptiest = np.lexsort((counts.sum(axis=0), counts[kind]))[0]
        fold[row] = labels[emptiest]
        counts[kind, emptiest] += 1


@dataclass(frozen=True)
class Shuffles:
    """Under a shuffle, patient ``i`` takes the (time, event) of patient ``donors[i]``.

    Shuffle 0 is always the observed outcome. The full-cohort fit has one more, ``across_cohort``. The folds
    of the first repeat have one for each row of ``within_folds``, which never moves an outcome out of its
    stratum (see ``make_strata``).
    """

    across_cohort: Integers
    within_folds: Integers

    def donors(self, shuffle: int, *, across_cohort: bool) -> Integers:
        """The row whose outcome each patient takes under a shuffle, (patients,)."""
        if shuffle == 0:
            return np.arange(len(self.across_cohort))
        return self.across_cohort if across_cohort else np.asarray(self.within_folds[shuffle - 1])


def make_strata(splits: list[Split], batch: pd.Series | None = None) -> Integers:
    """The sets of patients who are compared with each other, and among whom outcomes are shuffled.

    They are the folds of the first repeat, divided by batch. A small batch stays whole, since its share of a
    fold would leave nobody to compare. Patients without a batch, or alone in theirs, count as one batch.
    """
    fold = np.zeros(len(splits[0].training), dtype=int)
    for split in splits:
        if split.repeat == 0:
            fold[split.held_out] = split.fold
    if batch is None:
        return fold
    codes = pd.factorize(batch)[0] + 1
    codes[np.bincount(codes)[codes] == 1] = 0
    is_small = np.bincount(codes)[codes] < SMALLEST_STRATUM * (fold.max() + 1)
    return np.unique(np.column_stack([codes, np.where(is_small, -1, fold)]), axis=0, return_inverse=True)[1]


def draw_shuffles(strata: Integers, permutations: int, first: Integers | None = None) -> Shuffles:
    """Shuffle ``s`` is the same however many are drawn.

    Rows with the same ``first`` row are one patient's. Their outcomes may be alike, so they move together,
    to the rows of another patient who has as many, in the same strata.
    """
    everyone = np.arange(len(strata))
    exchangeable = defaultdict(list)
    for rows in pd.Series(everyone).groupby(everyone if first is None else first).indices.values():
        exchangeable[tuple(np.sort(strata[rows]))].append(rows[np.argsort(strata[rows], kind="stable")])
    blocks = [np.array(exchangeable[key]) for key in sorted(exchangeable)]
    within_folds = np.tile(everyone, (permutations, 1))
    for shuffle, donors in enumerate(within_folds, start=1):
        random = np.random.default_rng([SPLIT_SEED, 1, shuffle])
        for block in blocks:
            donors[block] = random.permutation(block)
    return Shuffles(np.random.default_rng([SPLIT_SEED, 2, 1]).permutation(everyone), within_folds)
