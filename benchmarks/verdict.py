"""How often the default model's tests reject, without a signal and with one.

python benchmarks/verdict.py null STUDY.yaml    simulated cohorts, and the study with shuffled survival
python benchmarks/verdict.py power              planted subtypes
"""

import sys
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd
from folds import Fold, fit_folds, held_out_calls, method_named, prepare

from prognotype.artifacts.findings import ALPHA
from prognotype.core.cohort import BATCH, Cohort
from prognotype.core.shuffles import draw_shuffles, make_strata
from prognotype.core.splits import Split, assign_folds, make_splits
from prognotype.core.strata import batch_strata
from prognotype.evaluation.hazards import hazard_ratios
from prognotype.evaluation.run import one_label
from prognotype.evaluation.shuffle_tests import HeldOut
from prognotype.evaluation.verdict import permutation_test
from prognotype.methods.subtypers import risk_group_count
from prognotype.readers.cohort.assembly import read_cohort
from prognotype.readers.study import load_study
from prognotype.simulation import Scenario, simulate
from prognotype.statistics.regression import fit_cox
from prognotype.transforms.technical import followed_variables

# Forty shuffles test at 4.9%, where the default's 199 test at 4.5%.
SHUFFLES = 40
BLOCK = 10
SMALL = Scenario(patients=180, features=(300, 100, 150), stage_hazard_ratio=1)
Row = dict[str, object]


def drawn_splits(cohort: Cohort) -> list[Split]:
    patients = cohort.profiles.patients
    return make_splits(assign_folds(patients, cohort.outcome.event, 1), patients)


def refits(cohort: Cohort, splits: list[Split], folds: list[Fold]) -> Iterator[tuple[pd.DataFrame, HeldOut]]:
    """The observed labels, and the calls under ever more shuffles, so that a caller can stop early."""
    strata = make_strata(splits, cohort.descriptors.get(BATCH))
    observed = cohort.outcome
    cohort = replace(cohort, outcome=replace(observed, strata=batch_strata(cohort.descriptors.get(BATCH))))
    shuffles, method, parts = draw_shuffles(strata, SHUFFLES), method_named("compact-rsc"), []
    method.risk_groups = risk_group_count(int(cohort.outcome.event.sum()))
    for start in range(0, SHUFFLES + 1, BLOCK):
        members = [(0, shuffle) for shuffle in range(start, min(start + BLOCK, SHUFFLES + 1))]
        parts.append(held_out_calls(fit_folds(method, cohort, folds, members, shuffles)))
        calls, donors = pd.concat(parts, ignore_index=True), shuffles.within_folds[: members[-1][1]]
        yield one_label(calls[calls["shuffle"] == 0]), HeldOut.of(calls, observed, donors, strata)


def cannot_pass(p: float, calls: HeldOut) -> bool:
    """Whether so many shuffles have beaten the observed statistic that the rest cannot matter."""
    return round(p * len(calls.risk)) / (SHUFFLES + 1) >= ALPHA


def verdict_and_ratios(cohort: Cohort) -> Row:
    """Whether the verdict is prognostic, and how many groups' hazard ratios have p < 0.05."""
    splits, outcome = drawn_splits(cohort), cohort.outcome
    for labels, calls in refits(cohort, splits, prepare(cohort, splits)):
        followed = followed_variables(cohort.profiles, calls.observed)
        verdict, _ = permutation_test(calls, followed, cohort.descriptors.get(BATCH))
        groups = pd.get_dummies(labels["subtype"], drop_first=True).to_numpy(dtype=float)
        textbook = fit_cox(
            groups, outcome.take(labels["row"].to_numpy()), calls.strata[labels["row"]]
        ).table()
        # Calibration only widens an interval, so it matters only where the textbook p is significant.
        if cannot_pass(verdict.p or 1, calls) and not (textbook["p"] < ALPHA).any():
            break
    calibrated = hazard_ratios(labels, cohort.profiles.covariates.iloc[:, :0], calls)
    return {
        "events": outcome.event.sum(),
        "prognostic": verdict.verdict == "prognostic",
        "artefact": bool(verdict.artefact),
        "ratios": len(textbook),
        "textbook": (textbook["p"] < ALPHA).sum(),
        "calibrated": (calibrated["p"] < ALPHA).sum(),
    }


def null(study: str) -> Iterator[tuple[str, Row]]:
    real = read_cohort(load_study(study)).cohort
    kinds = {
        "simulated, no structure, a declared batch": replace(SMALL, structure="none"),
        "simulated, clusters without effect, a declared batch": replace(SMALL, hazard_ratio=1),
        "simulated, censoring by an undeclared site": replace(
            SMALL, structure="none", censoring_follows_batch=True
        ),
    }
    for seed in range(100):
        shuffled = real.outcome.take(np.random.default_rng(seed).permutation(len(real.outcome)))
        yield "real features, shuffled survival", verdict_and_ratios(replace(real, outcome=shuffled))
        name = list(kinds)[min(seed % 4, 2)]
        cohort = simulate(replace(kinds[name], seed=seed)).cohort
        yield (
            name,
            verdict_and_ratios(replace(cohort, descriptors=pd.DataFrame()) if seed % 4 > 1 else cohort),
        )


def power() -> Iterator[tuple[str, Row]]:
    for seed in range(20):
        for ratio in (1.5, 2, 3):
            scenario = Scenario(patients=300, features=SMALL.features, hazard_ratio=ratio, seed=seed)
            yield f"hazard ratio {ratio}", verdict_and_ratios(simulate(scenario).cohort)


def main(kind: str, *study: str) -> None:
    rows = []
    for name, row in {"null": null, "power": power}[kind](*study):
        rows.append({"cohorts": name, "count": 1} | row)
        print(*rows[-1].values(), sep="\t", file=sys.stderr, flush=True)
    print(pd.DataFrame(rows).groupby("cohorts").sum().to_string())


if __name__ == "__main__":
    main(*sys.argv[1:])
