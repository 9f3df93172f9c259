"""Trains a replicate, or part of one, on every split and shuffle, and embeds the cohort with each encoder."""

import shutil
from collections import defaultdict
from collections.abc import Callable, Iterator
from itertools import chain, groupby
from operator import attrgetter
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from prognotype.artifacts.cohort import CohortArtifact
from prognotype.artifacts.embeddings import EXTRA, FITS_FILE, EncodedFit, encoder_file
from prognotype.artifacts.features import CohortFeatures, read_features, recipe_file
from prognotype.artifacts.fitted import read_one, write_fitted
from prognotype.artifacts.folder import ArtifactWriter, Tables
from prognotype.artifacts.subtypes import Key, fit_key
from prognotype.core.arrays import Names
from prognotype.core.plan import Replicate
from prognotype.core.splits import Split
from prognotype.core.threads import side_by_side
from prognotype.methods.base import Job, Method, Trained
from prognotype.methods.ensemble import RECIPE_FILE
from prognotype.methods.fitting import FitRequest, fit_and_encode, shuffles_across_cohort, shuffles_of, taught
from prognotype.methods.registry import planned_method
from prognotype.transforms.recipe import Recipe


class FitKey(NamedTuple):
    """One fit of a method. ``split`` counts along the cohort's splits."""

    split: int
    seed: int
    shuffle: int


def train(
    cohort: Path,
    features: Path,
    replicate: str,
    out: Path,
    *,
    expect_gpu: bool = False,
    progress: Callable[[int, int], None] | None = None,
) -> None:
    """Write the embeddings artifact. ``progress`` is told the fits done, and their total."""
    writer = ArtifactWriter(out, "train", [cohort, features])
    source = CohortArtifact(cohort)
    planned = source.plan.replicate(replicate)
    method = planned_method(source.plan.method(planned.method))
    device = _device(method, expect_gpu)
    wanted = _planned_fits(source, method, planned)
    tables: dict[str, list[pd.DataFrame]] = defaultdict(list)
    if 0 in planned.seeds and planned.part[0] == 1:
        whole_cohort = recipe_file(method.recipe_key, source.whole_cohort)
        shutil.copyfile(features / whole_cohort, writer.path(RECIPE_FILE))

    def fits() -> Iterator[EncodedFit]:
        for done, (fit, extra) in enumerate(_fit_all(source, features, method, wanted, writer), start=1):
            for name, table in extra.items():
                tables[name].append(table)
            if progress:
                progress(done, len(wanted))
            yield fit

    write_fitted(writer.path(FITS_FILE), fits())
    for name, parts in tables.items():
        writer.table(f"{EXTRA}/{name}", pd.concat(parts, ignore_index=True))
    writer.finish({"replicate": replicate, "device": device})


def _fit_all(
    source: CohortArtifact, features: Path, method: Method[Any], wanted: list[FitKey], writer: ArtifactWriter
) -> Iterator[tuple[EncodedFit, Tables]]:
    """Each fit in order, with the method's own tables. The encoders that are kept go to ``writer``."""

    def fitted(keys: list[FitKey]) -> Iterator[tuple[EncodedFit, Tables]]:
        requests = _requests(source, features, method, keys)
        if method.teacher:
            lessons = _requests(source, features, method.teacher, keys)
            requests = taught(requests, method.teacher, lessons)
        for request, fit, trained in fit_and_encode(method, requests):
            if trained and _is_saved(method, request):
                write_fitted(writer.path(encoder_file(fit.seed)), [trained.encoder])
            yield fit, _own_tables(source, method, request, trained) if trained else {}

    # Networks use every core by themselves, and Ctrl-C could not wait for a whole split of a paper's method.
    if method.trains_network or method.paper:
        return fitted(wanted)
    # Given a generator, side_by_side fixes the BLAS thread count. That keeps results identical however the
    # fits are divided among pods.
    splits = (fitted(list(keys)) for _, keys in groupby(wanted, key=attrgetter("split")))
    cells = 1 if method.recipe.reduces else source.profiles.cells
    return chain.from_iterable(side_by_side(list, splits, cells))


def _is_saved(method: Method[Any], request: FitRequest) -> bool:
    """Whether the fit's encoder becomes part of the saved model."""
    is_observed = request.job.whole_cohort and request.shuffle == 0
    return is_observed and (method.stacks_seeds or request.job.seed == 0)


def pods_worth(cohort: Path) -> dict[str, int]:
    """How many pods each replicate's fits would pay for. Fits cost more in a cohort of over 400."""
    source = CohortArtifact(cohort)
    cost_per_fit = max(1, len(source.patients) / 400)
    worth = {}
    for planned in source.plan.replicates:
        method = planned_method(source.plan.method(planned.method))
        fits = len(_planned_fits(source, method, planned))
        worth[planned.id] = min(fits, int(fits * cost_per_fit / method.fits_per_pod))
    return worth


def _own_tables(source: CohortArtifact, method: Method[Any], request: FitRequest, trained: Trained) -> Tables:
    """The tables that a fit brings, each with the columns that say which fit it came from."""
    split = source.splits[request.split]
    # The shuffles of the permutation test are many, and only their calls matter.
    if request.shuffle and not split.is_whole_cohort:
        return {}
    key = fit_key(method.name, request.job.seed, split) | {"shuffle": request.shuffle}
    fitted_patients = source.patients[request.fitting_rows]
    tables = {name: _keyed(table, key, fitted_patients) for name, table in trained.tables.items()}
    if trained.held_out_tables and request.teacher and request.shuffle == 0:
        features = request.cohort.features.take(split.held_out)
        for name, table in trained.held_out_tables(features, request.teacher.take(split.held_out)).items():
            tables[name] = _keyed(table, key, source.patients[split.held_out])
    return tables


def _keyed(table: pd.DataFrame, key: Key, patients: Names) -> pd.DataFrame:
    """The table after the columns of ``key``. Its ``row``, which counts along ``patients``, becomes an id."""
    keys = pd.DataFrame(key, index=table.index).astype({"seed": "Int64", "repeat": "Int64", "fold": "Int64"})
    if "row" in table:
        keys["patient"] = patients[table["row"]]
    return pd.concat([keys, table.drop(columns="row", errors="ignore")], axis=1)


def _device(method: Method[Any], expect_gpu: bool) -> str:
    if not method.trains_network:
        return "CPU"
    from prognotype.networks.runtime import prepare_device

    return prepare_device(expect_gpu=expect_gpu)


def _planned_fits(source: CohortArtifact, method: Method[Any], planned: Replicate) -> list[FitKey]:
    """Each (split, seed, shuffle) to train. An encoder that never sees survival serves every shuffle.

    A part takes a consecutive share, so that the parts' tables, joined in order, are those of the whole.
    """
    fits = [
        FitKey(number, seed, shuffle)
        for number, split in enumerate(source.splits)
        if source.plan.fits_under(method.name, split.scheme)
        for seed in planned.seeds
        for shuffle in shuffles_of(source.plan, method.name, split, seed)
        if shuffle == 0 or method.trains_on_survival
    ]
    part, parts = planned.part
    return fits[len(fits) * (part - 1) // parts : len(fits) * part // parts]


def _requests(
    source: CohortArtifact,
    features: Path,
    method: Method[Any],
    fits: list[FitKey],
) -> Iterator[FitRequest]:
    for number, fits_of_split in groupby(fits, key=attrgetter("split")):
        split = source.splits[number]
        everyone, recipe = _cohort_features(source, features, method, split)
        rows = split.fitting_rows(everyone.flagged)
        fitting = everyone.features.take(rows)
        technical = method.technical_variables(source, rows)
        across_cohort = shuffles_across_cohort(source.plan, split)
        for _, seed, shuffle in fits_of_split:
            outcome = source.shuffled_outcome(shuffle, across_cohort=across_cohort).take(rows)
            job = Job(
                features=fitting,
                outcome=outcome,
                seed=seed,
                recipe=recipe,
                whole_cohort=split.is_whole_cohort,
                cohort_size=len(source.patients),
                technical=technical,
                binary_layers=source.binary_layers,
            )
            yield FitRequest(number, shuffle, everyone, rows, job)


def _cohort_features(
    source: CohortArtifact, folder: Path, method: Method[Any], split: Split
) -> tuple[CohortFeatures, Recipe[Any] | None]:
    kind = method.recipe
    if kind.reduces:
        return read_features(folder, method.recipe_key, split), None
    recipe = read_one(folder / recipe_file(method.recipe_key, split), kind)
    features, flagged = recipe.apply(source.profiles)
    return CohortFeatures(features=features, flagged=flagged), recipe
