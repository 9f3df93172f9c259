"""What OncoLnc's atlas gives the default model, and how well the guard against leaks does.

    python benchmarks/atlas.py curve|folds|null|guard FOLDER ATLAS

The suite is that of accuracy.py. A study's own cancer is the name of its folder.
"""

import sys
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from accuracy import suite
from folds import Fold, method_named, prepare
from verdict import verdict_and_ratios

from prognotype.core.cohort import SMALLEST_COHORT, Cohort
from prognotype.core.fitted import Features
from prognotype.core.splits import RANDOM_FOLDS, Split, make_splits
from prognotype.core.study import AtlasSpec
from prognotype.methods.base import Job
from prognotype.readers.atlas.leaks import MOST_AGREEMENT, TCGA_COHORTS, agreement, known_z
from prognotype.readers.atlas.tables import read_atlas, with_weights
from prognotype.readers.cohort.assembly import Reading, read_cohort
from prognotype.readers.study import load_study
from prognotype.readers.tabular.files import Sources
from prognotype.statistics.concordance import harrell_c
from prognotype.statistics.cox import score_z
from prognotype.transforms.feature_scores import within_cohort

LARGE = 240
SIZES, DRAWS = (50, 80, 160), 20
SHARES = (0, 0.1, 0.25, 0.5, 1)


def readings(folder: str, atlas: str) -> Iterator[tuple[str, Reading]]:
    for name, path in suite(Path(folder)).items():
        spec = AtlasSpec(path=str(Path(atlas).resolve()), leave_out=[name] * (name.upper() in TCGA_COHORTS))
        yield name, read_cohort(load_study(str(path)).model_copy(update={"atlas": spec}))


def draw(cohort: Cohort, size: int, random: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Patients with enough events for a run, and the rest."""
    while True:
        drawn, rest = np.split(random.permutation(len(cohort.outcome)), [size])
        if cohort.outcome.event[drawn].sum() >= SMALLEST_COHORT.events:
            return drawn, rest


def held_out_c(
    method: str, cohort: Cohort, folds: list[Fold], features: list[Features], count: int = 3
) -> float:
    """The mean over folds of the C of the mean risk of ``count`` seeds."""
    kind, jobs, c_indices = method_named(method), [], []
    seeds = range(count if kind.is_random else 1)
    for fold, everyone in zip(folds, features, strict=True):
        fitting, outcome = everyone.take(fold.fitting_rows), cohort.outcome.take(fold.fitting_rows)
        jobs += [Job(fitting, outcome, seed) for seed in seeds]
    fits = kind.fit_all(jobs)
    for fold, everyone in zip(folds, features, strict=True):
        held_out = everyone.take(fold.split.held_out)
        risk = np.mean([next(fits).encoder.encode(held_out).risk for _ in seeds], axis=0)
        c_indices.append(harrell_c(risk, cohort.outcome.take(fold.split.held_out)))
    return float(np.nanmean(c_indices))


def arms(cohort: Cohort, folds: list[Fold], seeds: int = 3) -> dict[str, float]:
    methods = {"without": "compact-rsc-no-atlas", "with": "compact-rsc", "alone": "atlas-score"}
    features = [fold.features for fold in folds]
    return {arm: held_out_c(method, cohort, folds, features, seeds) for arm, method in methods.items()}


def curve(name: str, reading: Reading, atlas: str) -> Iterator[dict]:
    """Train on draws from a large study, and test on the rest."""
    cohort, random = reading.cohort, np.random.default_rng(0)
    for size in SIZES if len(cohort.outcome) >= LARGE else ():
        splits = [Split(RANDOM_FOLDS, n, 0, *draw(cohort, size, random)) for n in range(DRAWS)]
        yield {"group": size, **arms(cohort, prepare(cohort, splits), seeds=10)}


def folds(name: str, reading: Reading, atlas: str) -> Iterator[dict]:
    """The study's own folds. A large study also meets an atlas of noise, and one with reversed signs."""
    cohort, random = reading.cohort, np.random.default_rng(0)
    fixed = prepare(cohort, make_splits(reading.folds, cohort.profiles.patients))
    row = {"group": "folds", "events": cohort.outcome.event.sum(), **arms(cohort, fixed)}
    if len(cohort.outcome) >= LARGE:
        noise = reading.atlas * 0 + random.normal(size=reading.atlas.shape)
        weights = with_weights(cohort, noise, reading.genes)[0].profiles.layers["mrna"].atlas_weights
        wrong: dict[str, list[Features]] = {"noise": [], "reversed": []}
        for fold in fixed:
            names = fold.recipe.filters["mrna"].features
            update = {"atlas_weights": np.array([weights.get(name, 0) for name in names], np.float32)}
            step = fold.recipe.steps["mrna"].model_copy(update=update)
            score = step.apply(fold.recipe.select("mrna", cohort.profiles))[:, -1]
            scores = score / score[fold.fitting_rows].std(), -fold.features.atlas_scores["mrna"]
            for arm, score in zip(wrong.values(), scores, strict=True):
                arm.append(fold.features.model_copy(update={"atlas_scores": {"mrna": score}}))
        row |= {arm: held_out_c("compact-rsc", cohort, fixed, features) for arm, features in wrong.items()}
    yield row


def null(name: str, reading: Reading, atlas: str) -> Iterator[dict]:
    """Shuffled survival in 150 liver patients with only mRNA, where the atlas has most weight."""
    cohort = reading.cohort
    for seed in range(100 if name == "lihc" else 0):
        random = np.random.default_rng(seed)
        rows = np.sort(draw(cohort, 150, random)[0])
        profiles = replace(cohort.profiles, layers={"mrna": cohort.profiles.layers["mrna"]}).take(rows)
        shuffled = Cohort(profiles, cohort.outcome.take(random.permutation(rows)), pd.DataFrame())
        yield {"group": "shuffled", "prognostic": verdict_and_ratios(shuffled)["prognostic"]}


def guard(name: str, reading: Reading, atlas: str) -> Iterator[dict]:
    """Draws from a study, against OncoLnc, and against a cohort of their size that shares some of them."""
    cohort, random = reading.cohort, np.random.default_rng(0)
    layer = replace(cohort.profiles.layers["mrna"], atlas_weights={})
    outcome, patients = cohort.outcome, len(cohort.outcome)
    z = known_z(read_atlas(Sources("."), atlas, reading.genes), layer, reading.genes)
    is_left_out = ~z.columns.isin(reading.atlas.columns)
    scores = within_cohort(layer.select(z.index.to_numpy()))
    for size in (*(size for size in SIZES for _ in range(5) if 2 * size <= patients), "all"):
        drawn, rest = (np.arange(patients), None) if size == "all" else draw(cohort, size, random)
        columns, labels = z.copy(), list(np.where(is_left_out, "own cancer", "other cancer"))
        for share in () if rest is None else SHARES:
            rows = np.concatenate([drawn[: round(share * size)], rest])[:size]
            columns[f"share {share}"] = score_z(scores[rows], outcome.take(rows))
            labels.append(f"same cancer, {share:.0%} shared")
        plain = columns.corrwith(pd.Series(score_z(scores[drawn], outcome.take(drawn)), z.index))
        for genes, rows in (("all genes", columns), ("100 genes", columns.sample(100, random_state=random))):
            errors = agreement(rows, layer.take(drawn), outcome.take(drawn))
            for label, error, r in zip(labels, errors, plain, strict=True):
                measures = {"refused": error > MOST_AGREEMENT, "agreement": error, "plain r": r}
                yield {"group": f"{genes}, {label}, {size} patients", **measures}


def main(kind: str, folder: str, atlas: str) -> None:
    measure = {"curve": curve, "folds": folds, "null": null, "guard": guard}[kind]
    rows = []
    for name, reading in readings(folder, atlas):
        rows += [{"study": name} | row for row in measure(name, reading, atlas)]
        print(name, file=sys.stderr, flush=True)
    table = pd.DataFrame(rows).set_index(["group", "study"]).astype(float)
    groups = table.groupby("group")
    if kind in ("curve", "folds"):
        print(table.sort_index().round(4).to_string(), groups.mean().round(4).to_string(), sep="\n")
    else:
        print(groups.agg(["mean", "min", "max"]).assign(count=groups.size()).round(2).to_string())


if __name__ == "__main__":
    main(*sys.argv[1:])
