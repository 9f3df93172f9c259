"""Counts how often ``prognotype diff`` reports drift in a real cohort, with none planted and with some.

    python benchmarks/drift.py STUDY.yaml [TRIALS]

The study's first layer must be on a log or z-score scale, since shifts are added to it.
"""

import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy.stats import median_abs_deviation

import prognotype
from prognotype.artifacts.findings import ALPHA
from prognotype.core.cohort import Cohort
from prognotype.evaluation.drift import drift_tests
from prognotype.readers.cohort.assembly import read_cohort
from prognotype.readers.study import load_study
from prognotype.simulation import write_study

NEW_PATIENTS = 10
RANDOM_SETS = 200
SHORT_FOLLOW_UP_DAYS = 90
METHODS = ["compact-rsc", "ridge-cox", "pca-kmeans"]


def run(cohort: Cohort, folder: Path) -> prognotype.Result:
    study = write_study(cohort, folder / "study")
    return prognotype.run(study, folder / "result", methods=METHODS, seeds=1, repeats=1, permutations=0)


def reports_drift(result: prognotype.Result, new: np.ndarray) -> bool:
    return bool((drift_tests(result, set(new))["adjusted_p"] < ALPHA).any())


def just_enrolled(cohort: Cohort, rows: np.ndarray) -> Cohort:
    """The same samples with little follow-up, as new patients have. That is no drift."""
    time = cohort.outcome.time.copy()
    event = cohort.outcome.event.copy()
    event[rows] &= time[rows] <= SHORT_FOLLOW_UP_DAYS
    time[rows] = np.minimum(time[rows], SHORT_FOLLOW_UP_DAYS)
    return replace(cohort, outcome=replace(cohort.outcome, time=time, event=event))


def shifted(cohort: Cohort, rows: np.ndarray, size: float, random: np.random.Generator) -> Cohort:
    """A batch effect: each feature of the first layer moves up or down by ``size`` robust deviations."""
    name, layer = next(iter(cohort.profiles.layers.items()))
    spread = median_abs_deviation(layer.values, scale="normal", nan_policy="omit")
    values = layer.values.copy()
    values[rows] += size * spread * random.choice([-1, 1], len(spread))
    layers = cohort.profiles.layers | {name: replace(layer, values=values)}
    return replace(cohort, profiles=replace(cohort.profiles, layers=layers))


def main(study: str, trials: str = "5") -> None:
    cohort = read_cohort(load_study(study)).cohort
    patients = cohort.profiles.patients
    random = np.random.default_rng(0)
    with tempfile.TemporaryDirectory() as scratch:
        result = run(cohort, Path(scratch, "as-it-is"))
        sets = [random.choice(patients, NEW_PATIENTS, replace=False) for _ in range(RANDOM_SETS)]
        print(f"Random patients: {sum(reports_drift(result, new) for new in sets)} of {RANDOM_SETS}")
        for size in (0, 0.5, 1):
            reported = 0
            for trial in range(int(trials)):
                rows = random.choice(len(patients), NEW_PATIENTS, replace=False)
                grown = shifted(just_enrolled(cohort, rows), rows, size, random)
                reported += reports_drift(run(grown, Path(scratch, f"{size}-{trial}")), patients[rows])
            print(f"Short follow-up, and a shift of {size} SD: {reported} of {trials}", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
