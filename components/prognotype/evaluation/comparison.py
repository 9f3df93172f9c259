"""Methods and layers side by side on the same held-out patients."""

from dataclasses import astuple

import pandas as pd

from prognotype.artifacts.embeddings import EXTRA, SITE_RISKS
from prognotype.artifacts.folder import Tables
from prognotype.core.cohort import Outcome
from prognotype.core.plan import Plan
from prognotype.evaluation.calls import of_method
from prognotype.evaluation.discrimination import FOLD, Estimate, c_interval, fold_c, gain_interval
from prognotype.evaluation.run import Run


def concordance_tables(run: Run) -> Tables:
    """Held-out C by method, by fold, by layer and under folds of whole sites."""
    return {
        "c_index": compare_methods(run.study.plan, run.held_out, run.study.outcome),
        "fold_c_index": fold_c(run.held_out, run.study.outcome, ["method"]),
        "layer_c_index": compare_layers(run.table("layer_risks"), run.study.outcome),
        "site_c_index": _whole_site_c(run),
    }


def _whole_site_c(run: Run) -> pd.DataFrame:
    """The primary method's C under the folds that keep each batch, or each source site, whole."""
    rows = []
    if (run.subtypes / EXTRA / f"{SITE_RISKS}.parquet").exists():
        seeds = run.table(f"{EXTRA}/{SITE_RISKS}").groupby(["kept_whole", "fold", "row"], as_index=False)
        for name, calls in seeds["risk"].mean().assign(repeat=0).groupby("kept_whole"):
            counts = run.study.descriptors[name].nunique(), calls["fold"].nunique()
            rows.append((name, *counts, *astuple(c_interval(calls, run.study.outcome))))
    return pd.DataFrame(rows, columns=["kept_whole", "levels", "folds", "c_index", "lower", "upper"]).dropna()


def compare_methods(plan: Plan, held_out: pd.DataFrame, outcome: Outcome) -> pd.DataFrame:
    """Each method's C, and its paired difference from the primary method's."""
    primary, rows = of_method(held_out, plan.primary), []
    for method in plan.methods:
        calls = of_method(held_out, method.name)
        difference = Estimate() if method.name == plan.primary else gain_interval(calls, primary, outcome)
        folds = len(calls.drop_duplicates(FOLD))
        rows.append((method.name, folds, *astuple(c_interval(calls, outcome)), *astuple(difference)))
    columns = ["c_index", "lower", "upper", "difference", "difference_lower", "difference_upper"]
    return pd.DataFrame(rows, columns=["method", "folds", *columns])


def compare_layers(layer_risks: pd.DataFrame, outcome: Outcome) -> pd.DataFrame:
    """The C of each layer's own risk score, among the patients who have that layer."""
    shares = layer_risks[layer_risks["seed"].isna()].dropna(subset=[*FOLD, "risk"])
    rows = [
        (*key, calls["row"].nunique(), *astuple(c_interval(calls, outcome)))
        for key, calls in shares.groupby(["method", "layer"])
    ]
    return pd.DataFrame(rows, columns=["method", "layer", "patients", "c_index", "lower", "upper"])
