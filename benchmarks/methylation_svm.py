"""Measures methylation-svm: `python benchmarks/methylation_svm.py array|forward`.

array     runs the dong2019 preset on a simulated array of the paper's size, with planted prognostic sites
forward   times the first forward steps against scikit-learn's SequentialFeatureSelector
"""

import argparse
import json
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
from costs import measure
from scipy.stats import hypergeom
from sklearn.feature_selection import SequentialFeatureSelector
from sklearn.svm import SVC

from prognotype.statistics.svm_selection import Task, select_forward

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from methylation_array import ArrayScenario, simulate_array, write_array_study

PAPER_CLASSES = (41, 64, 58)
PAPER_CANDIDATES = 243


def run_preset(scenario: ArrayScenario, folder: Path) -> None:
    simulated = simulate_array(scenario)
    study, planted = write_array_study(simulated.cohort, folder / "study"), set(simulated.prognostic)
    del simulated
    print(measure("-m", "prognotype", "run", study, "--preset", "dong2019", "--out", folder / "result"))
    describe(folder / "result", planted)


def describe(result: Path, planted: set[str]) -> None:
    def table(name: str) -> pd.DataFrame:
        return pd.read_parquet(result / "tables" / f"{name}.parquet")

    funnel = table("site_funnel").drop(columns=["method", "seed", "repeat", "layer"])
    screened = table("prognostic_sites").query("shuffle == 0")["site"]
    found, tested = screened.isin(planted).sum(), funnel["differential"].iloc[0]
    p = hypergeom.sf(found - 1, tested, len(planted), len(screened))
    expected = len(screened) * len(planted) / tested
    curves = table("site_selection_curves").query("selection == 'forward' and fold.isna()")
    summary = json.loads((result / "summary.json").read_text(encoding="utf-8"))
    print(funnel.to_string(index=False))
    print(
        f"The Cox screen holds {found} of {len(planted)} planted sites; {expected:.1f} expected, p = {p:.1e}"
    )
    chosen = table("chosen_sites").query("shuffle == 0 and fold.isna()")["site"]
    print(f"Of the {len(chosen)} chosen sites, {chosen.isin(planted).sum()} are planted")
    print("Selection accuracy, observed and shuffled:", *curves.groupby("shuffle")["accuracy"].max().round(3))
    print(table("class_accuracy").round(3).to_string(index=False))
    print(f"Held-out C {summary['methods']['methylation-svm']['held_out_c_index']:.3f}")


def race_forward(steps: int) -> None:
    """The selector keeps its defaults, but gets the same SVM and the same ten folds."""
    random = np.random.default_rng(0)
    classes = np.repeat(np.arange(3), PAPER_CLASSES)
    shifts = np.outer(classes - 1, random.normal(0, 0.03, PAPER_CANDIDATES))
    betas = np.clip(0.5 + shifts + random.normal(0, 0.15, shifts.shape), 0, 1)
    task = Task.of(betas, classes, folds=10, cost=1.0, seed=0)
    folds = [(fold.training, fold.test) for fold in task.folds]

    def timed(name: str, run: Callable[[], object]) -> float:
        started, cpu = time.perf_counter(), time.process_time()
        run()
        seconds = time.perf_counter() - started
        print(
            f"{name}: {seconds:.1f} s, {time.process_time() - cpu:.1f} s of CPU in this process", flush=True
        )
        return seconds

    selector = SequentialFeatureSelector(SVC(kernel="linear"), n_features_to_select=steps, cv=folds)
    theirs = timed("SequentialFeatureSelector", lambda: selector.fit(betas, classes))
    ours = timed("select_forward", lambda: select_forward(task, steps))
    alone = timed("select_forward, one worker", lambda: select_forward(task, steps, workers=1))
    print(f"{theirs / ours:.1f} times as fast, and {theirs / alone:.1f} times with one worker")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("what", choices=["array", "forward"])
    parser.add_argument("--keep", type=Path, help="a folder in which to keep the study and its result")
    parser.add_argument("--steps", type=int, default=20)
    parser.add_argument("--correlation", type=float, default=ArrayScenario.correlation)
    parser.add_argument("--hazard-ratio", type=float, default=ArrayScenario.hazard_ratio)
    arguments = parser.parse_args()
    if arguments.what == "forward":
        race_forward(arguments.steps)
    else:
        scenario = ArrayScenario(correlation=arguments.correlation, hazard_ratio=arguments.hazard_ratio)
        with tempfile.TemporaryDirectory() as scratch:
            run_preset(scenario, arguments.keep or Path(scratch))
