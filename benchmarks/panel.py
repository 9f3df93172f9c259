"""What a panel gives up against the full model, and how often it is called prognostic by chance.

python benchmarks/panel.py suite FOLDER       every study.yaml under it that names its folds
python benchmarks/panel.py null STUDY.yaml    the panel as primary method, on 100 shuffles of the survival
"""

import sys
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from accuracy import suite as studies_in
from folds import Fold, fit_folds, method_named, prepare

from prognotype.artifacts.findings import ALPHA
from prognotype.core.cohort import BATCH, Cohort
from prognotype.core.fitted import Calls, Features
from prognotype.core.shuffles import draw_shuffles, make_strata
from prognotype.core.splits import assign_folds, make_splits
from prognotype.evaluation.shuffle_tests import HeldOut
from prognotype.evaluation.verdict import permutation_test
from prognotype.methods.panel import COMPARED_SIZES, Candidates, Panel, PanelSettings
from prognotype.methods.subtypers import risk_group_count
from prognotype.readers.cohort.assembly import read_cohort
from prognotype.readers.study import load_study
from prognotype.statistics.concordance import harrell_c
from prognotype.transforms.technical import followed_variables

SHUFFLES, BLOCK = 199, 10
Row = dict[str, object]


def read(study: Path) -> tuple[Cohort, pd.DataFrame]:
    reading = read_cohort(load_study(str(study)))
    return reading.cohort, reading.folds


def candidates_of(cohort: Cohort, fold: Fold) -> tuple[Candidates, Features]:
    """The training patients' candidate features, and the held-out patients' features."""
    recipe = Panel(PanelSettings()).fit_recipe(cohort.profiles.take(fold.split.training), {})
    features, _ = recipe.apply(cohort.profiles)
    return Candidates.of(recipe, features.take(fold.fitting_rows)), features.take(fold.split.held_out)


def folds_c(cohort: Cohort, folds: list[Fold]) -> Iterator[Row]:
    """Each fold's held-out C: of the default model and the teacher on the mRNA, and of each size of panel."""
    networks = fit_folds(method_named("compact-rsc"), cohort, folds, [(seed, 0) for seed in range(10)])
    for ridge in fit_folds(method_named("ridge-cox"), cohort, folds, [(0, 0)]):
        fold, rows = ridge.fold, ridge.fold.split.held_out
        teacher, (candidates, held_out) = ridge.encoder.encode(fold.features), candidates_of(cohort, fold)
        seeds = [
            fit.encoder.encode(fold.features).layer_risks["mrna"] for fit in networks if fit.fold is fold
        ]
        risks = {"compact-rsc": np.mean(seeds, axis=0)[rows], "ridge-cox": teacher.layer_risks["mrna"][rows]}
        panels = candidates.panels(teacher.risk[fold.fitting_rows, None], COMPARED_SIZES)
        risks |= {
            size: panel.encode(held_out).risk for size, panel in zip(COMPARED_SIZES, panels, strict=True)
        }
        agreement = pd.Series(risks[20]).corr(pd.Series(teacher.risk[rows]), method="spearman")
        yield {name: harrell_c(risk, cohort.outcome.take(rows)) for name, risk in risks.items()} | {
            "r at 20": agreement
        }


def suite(folder: str) -> None:
    rows = {}
    for name, study in studies_in(Path(folder)).items():
        cohort, folds = read(study)
        prepared = prepare(cohort, make_splits(folds, cohort.profiles.patients))
        rows[name] = {"events": cohort.outcome.event.sum(), **pd.DataFrame(folds_c(cohort, prepared)).mean()}
        print(name, rows[name], file=sys.stderr, flush=True)
    table = pd.DataFrame(rows).T
    table.loc["mean, 40 or more events"] = table[table["events"] >= 40].mean()
    print(table.round(4).to_string())


def is_prognostic(cohort: Cohort) -> bool:
    """The product's verdict. Shuffling stops once no further shuffle could change it."""
    patients, outcome, batch = cohort.profiles.patients, cohort.outcome, cohort.descriptors.get(BATCH)
    splits = make_splits(assign_folds(patients, outcome.event, 1), patients)
    folds, strata = prepare(cohort, splits), make_strata(splits, batch)
    candidates = {id(fold): candidates_of(cohort, fold) for fold in folds}
    method, parts = Panel(PanelSettings(), risk_group_count(int(outcome.event.sum()))), []
    shuffles = draw_shuffles(strata, SHUFFLES)
    for start in range(0, SHUFFLES + 1, BLOCK):
        members = [(0, shuffle) for shuffle in range(start, start + BLOCK)]
        for fit in fit_folds(method.teacher, cohort, folds, members, shuffles):
            (training, held_out), split, rows = (
                candidates[id(fit.fold)],
                fit.fold.split,
                fit.fold.fitting_rows,
            )
            (panel,) = training.panels(fit.encoder.encode(fit.fold.features).risk[rows, None], [20])
            fitted = panel.encode(held_out).model_copy(update={"risk": training.score(panel)[:, 0]})
            calls: Calls = method.cluster(fitted, outcome.take(rows), 0).assign(panel.encode(held_out))
            key = {"shuffle": fit.shuffle, "fold": split.fold, "row": split.held_out}
            parts.append(pd.DataFrame(key | {"subtype": calls.subtype, "risk": calls.risk, "k": calls.k}))
        so_far = HeldOut.of(
            pd.concat(parts, ignore_index=True), outcome, shuffles.within_folds[: members[-1][1]], strata
        )
        verdict, _ = permutation_test(so_far, followed_variables(cohort.profiles, so_far.observed), batch)
        if round((verdict.p or 1) * len(so_far.risk)) / (SHUFFLES + 1) >= ALPHA:
            return False
    return verdict.verdict == "prognostic"


def null(study: str) -> None:
    real, verdicts = read(Path(study))[0], []
    for seed in range(100):
        shuffled = real.outcome.take(np.random.default_rng(seed).permutation(len(real.outcome)))
        verdicts.append(is_prognostic(replace(real, outcome=shuffled)))
        print(seed, verdicts[-1], file=sys.stderr, flush=True)
    print(f"prognostic in {sum(verdicts)} of {len(verdicts)}")


if __name__ == "__main__":
    {"suite": suite, "null": null}[sys.argv[1]](sys.argv[2])
