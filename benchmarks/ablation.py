"""What each term of the default model's loss adds, on real cohorts.

python benchmarks/ablation.py STUDY.yaml [STUDY.yaml ...]
"""

import sys
from itertools import combinations

import numpy as np
import pandas as pd
from folds import Fold, fit_folds, held_out_calls, mean_over_seeds, method_named, prepare
from sklearn.metrics import adjusted_rand_score

from prognotype.core.cohort import Cohort
from prognotype.core.splits import assign_folds, make_splits
from prognotype.evaluation.discrimination import fold_c
from prognotype.networks import compact
from prognotype.readers.cohort.assembly import read_cohort
from prognotype.readers.study import load_study

VARIANTS = {
    "all terms": {},
    "no clustering": {"clustering": 0},
    "no reconstruction": {"reconstruction": 0},
    "survival alone": {"clustering": 0, "reconstruction": 0},
}
SEEDS = [(seed, 0) for seed in range(3)]


def cross_validate(cohort: Cohort, folds: list[Fold], variant: str) -> pd.DataFrame:
    return held_out_calls(fit_folds(method_named("compact-rsc", **VARIANTS[variant]), cohort, folds, SEEDS))


def labels_by_seed(calls: pd.DataFrame) -> np.ndarray:
    return calls.query("repeat == 0").pivot(index="seed", columns="row", values="subtype").to_numpy()


def main(studies: list[str]) -> None:
    compact.MEMBERS = len(SEEDS)
    rows = []
    for address in studies:
        study = load_study(address)
        reading = read_cohort(study)
        cohort, patients = reading.cohort, reading.cohort.profiles.patients
        table = assign_folds(patients, cohort.outcome.event, 3) if reading.folds is None else reading.folds
        folds = prepare(cohort, make_splits(table, patients))
        for variant in VARIANTS:
            calls = cross_validate(cohort, folds, variant)
            agreement = [adjusted_rand_score(*pair) for pair in combinations(labels_by_seed(calls), 2)]
            c_index = fold_c(mean_over_seeds(calls).assign(method=""), cohort.outcome, ["method"])["c_index"]
            rows += [(variant, f"C, {study.name}", c_index.mean()), (variant, "C, mean", c_index.mean())]
            rows.append((variant, "ARI between seeds", np.mean(agreement)))
    table = pd.DataFrame(rows, columns=["variant", "measure", "value"])
    print(table.pivot_table("value", "measure", "variant", sort=False).round(3).to_string())


if __name__ == "__main__":
    main(sys.argv[1:])
