"""Cross-validates a method in memory, with the product's own recipe, training and clustering."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import pandas as pd

from prognotype.core.arrays import Integers
from prognotype.core.cohort import Cohort
from prognotype.core.errors import FitFailure
from prognotype.core.fitted import Calls, Features
from prognotype.core.shuffles import Shuffles
from prognotype.core.splits import Split
from prognotype.methods.base import Encoder, Job, Method, Subtyper
from prognotype.methods.registry import method_types
from prognotype.transforms.components import Components


@dataclass(frozen=True)
class Fold:
    split: Split
    recipe: Components
    features: Features
    fitting_rows: Integers
    left_out: Features


@dataclass(frozen=True)
class Fit:
    fold: Fold
    seed: int
    shuffle: int
    encoder: Encoder
    subtyper: Subtyper

    def assign(self, features: Features) -> Calls:
        return self.subtyper.assign(self.encoder.encode(features))


def method_named(name: str, **settings: Any) -> Method[Any]:
    kind = method_types()[name]
    return kind(kind.settings_type.model_validate(settings))


def prepare(cohort: Cohort, splits: Iterable[Split]) -> list[Fold]:
    folds = []
    for split in splits:
        if not split.is_whole_cohort:
            recipe = Components.fit(cohort.profiles.take(split.training))
            features, flagged = recipe.apply(cohort.profiles)
            rows = split.fitting_rows(flagged)
            left_out = recipe.leave_one_out(features, rows) or features
            folds.append(Fold(split, recipe, features, rows, left_out.take(rows)))
    return folds


def fit_folds(
    method: Method[Any],
    cohort: Cohort,
    folds: list[Fold],
    members: list[tuple[int, int]],
    shuffles: Shuffles | None = None,
) -> list[Fit]:
    """Fit each (seed, shuffle) of ``members`` on each fold. Fits that fail are left out."""
    keys, jobs = [], []
    for fold in folds:
        fitting = fold.features.take(fold.fitting_rows)
        for seed, shuffle in members:
            rows = fold.fitting_rows
            outcome = cohort.outcome.take(
                shuffles.donors(shuffle, across_cohort=False)[rows] if shuffles else rows
            )
            keys.append((fold, seed, shuffle))
            jobs.append(Job(fitting, outcome, seed))
    fits = []
    for key, job, trained in zip(keys, jobs, method.fit_all(jobs), strict=True):
        if not isinstance(trained, FitFailure):
            subtyper = method.cluster(trained.encoder.encode(key[0].left_out), job.outcome, job.seed)
            fits.append(Fit(*key, trained.encoder, subtyper))
    return fits


def held_out_calls(fits: Iterable[Fit]) -> pd.DataFrame:
    tables = []
    for fit in fits:
        split = fit.fold.split
        calls = fit.assign(fit.fold.features.take(split.held_out))
        key = {"seed": fit.seed, "shuffle": fit.shuffle, "repeat": split.repeat, "fold": split.fold}
        tables.append(
            pd.DataFrame(
                key
                | {"row": split.held_out}
                | {name: getattr(calls, name) for name in ("subtype", "risk", "k")}
            )
        )
    return pd.concat(tables, ignore_index=True)


def mean_over_seeds(calls: pd.DataFrame) -> pd.DataFrame:
    return calls.groupby(["repeat", "fold", "row"], as_index=False)["risk"].mean()
