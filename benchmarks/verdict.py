"""How often the default model's verdict is `prognostic`, without a signal and with one.

Half of the null cohorts are simulated, and half are the study's features with shuffled survival.

python benchmarks/verdict.py null STUDY.yaml
python benchmarks/verdict.py power
"""

import sys
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd
from folds import Fold, fit_folds, held_out_calls, method_named, prepare

from prognotype.artifacts.findings import ALPHA
from prognotype.core.cohort import BATCH, Cohort
from prognotype.core.splits import assign_folds, draw_shuffles, make_splits, make_strata
from prognotype.evaluation.shuffle_tests import HeldOut
from prognotype.readers.cohort.assembly import read_cohort
from prognotype.readers.study import load_study
from prognotype.simulation import Scenario, simulate

SHUFFLES = 199
BLOCK = 10
SMALL = Scenario(patients=180, features=(300, 100, 150), stage_hazard_ratio=1)


def is_prognostic(cohort: Cohort, shuffles: int = SHUFFLES) -> bool:
    """The verdict's test, before any adjustment. Shuffling stops once no further shuffle could change it."""
    patients = cohort.profiles.patients
    splits = make_splits(assign_folds(patients, cohort.outcome.event, 1), patients)
    folds: list[Fold] = prepare(cohort, splits)
    strata = make_strata(splits, cohort.descriptors.get(BATCH))
    donors, method, calls = draw_shuffles(strata, shuffles), method_named("compact-rsc"), []
    for start in range(0, shuffles + 1, BLOCK):
        members = [(0, shuffle) for shuffle in range(start, min(start + BLOCK, shuffles + 1))]
        calls.append(held_out_calls(fit_folds(method, cohort, folds, members, donors)))
        held_out = HeldOut.of(
            pd.concat(calls, ignore_index=True), cohort.outcome, donors.within_folds[: members[-1][1]], strata
        )
        test = held_out.test(held_out.position)
        if round(test.p * len(test.z)) / (shuffles + 1) >= ALPHA:
            return False
    return True


def null_cohorts(study: str) -> Iterator[tuple[str, Cohort]]:
    real = read_cohort(load_study(study)).cohort
    kinds = {
        "simulated, no structure": replace(SMALL, structure="none"),
        "simulated, clusters without effect": replace(SMALL, hazard_ratio=1),
        "simulated, censoring by site": replace(SMALL, structure="none", censoring_follows_batch=True),
    }
    for seed in range(100):
        shuffled = real.outcome.take(np.random.default_rng(seed).permutation(len(real.outcome)))
        yield "real features, shuffled survival", replace(real, outcome=shuffled)
        name = list(kinds)[min(seed % 4, 2)]
        yield name, simulate(replace(kinds[name], seed=seed)).cohort


def planted_cohorts() -> Iterator[tuple[str, Cohort]]:
    for seed in range(20):
        for ratio in (1.5, 2, 3):
            scenario = Scenario(patients=300, features=SMALL.features, hazard_ratio=ratio, seed=seed)
            yield f"hazard ratio {ratio}", simulate(scenario).cohort


def main(kind: str, study: str = "") -> None:
    # Forty shuffles test at 4.9%, as 199 do at 4.5%, and a true signal never lets the shuffling stop early.
    cohorts, shuffles = (null_cohorts(study), SHUFFLES) if kind == "null" else (planted_cohorts(), 40)
    rows = []
    for name, cohort in cohorts:
        rows.append((name, cohort.outcome.event.sum(), is_prognostic(cohort, shuffles)))
        print(*rows[-1], sep="\t", file=sys.stderr, flush=True)
    table = pd.DataFrame(rows, columns=["cohorts", "events", "prognostic"]).groupby("cohorts")
    print(table.agg(count=("events", "size"), events=("events", "mean"), prognostic=("prognostic", "sum")))


if __name__ == "__main__":
    main(*sys.argv[1:])
