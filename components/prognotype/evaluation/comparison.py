"""Methods and layers side by side on the same held-out patients, and the gain over the covariates."""

from dataclasses import astuple

import numpy as np
import pandas as pd

from prognotype.artifacts.findings import AddedValue
from prognotype.artifacts.folder import Tables
from prognotype.core.cohort import Outcome
from prognotype.core.plan import Plan
from prognotype.evaluation.calls import of_method
from prognotype.evaluation.discrimination import FOLD, Estimate, c_interval, fold_c, gain_interval
from prognotype.evaluation.run import Run

BASELINE = "clinical-cox"
COMBINED = "compact-rsc+clinical"


def concordance_tables(run: Run) -> Tables:
    """Held-out C by method, by fold and by layer."""
    return {
        "c_index": compare_methods(run.study.plan, run.held_out, run.study.outcome),
        "fold_c_index": fold_c(run.held_out, run.study.outcome, ["method"]),
        "layer_c_index": compare_layers(run.table("layer_risks"), run.study.outcome),
    }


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


def added_value(run: Run) -> AddedValue:
    """Whether omics and covariates together rank held-out patients better than the covariates alone."""
    gain = gain_interval(
        of_method(run.held_out, COMBINED), of_method(run.held_out, BASELINE), run.study.outcome
    )
    if np.isnan(gain.value):
        return AddedValue(
            conclusion="not_tested", reason=_why_untested(run.study.plan, list(run.study.covariates))
        )
    return AddedValue(
        conclusion="adds" if gain.lower > 0 else "not_shown",
        combined=COMBINED,
        baseline=BASELINE,
        gain=gain.value,
        lower=gain.lower,
        upper=gain.upper,
    )


def _why_untested(plan: Plan, covariates: list[str]) -> str:
    if not covariates:
        return "The study has no covariates to compare with; list them under clinical.covariates."
    if not {BASELINE, COMBINED} <= {method.name for method in plan.methods}:
        return f"The comparison needs the methods {BASELINE} and {COMBINED}, which the default preset runs."
    if not plan.repeats:
        return "The run held no patients out (--repeats 0)."
    return f"No fold has comparable held-out patients scored by both {BASELINE} and {COMBINED}."
