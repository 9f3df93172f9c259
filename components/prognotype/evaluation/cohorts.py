"""How each method does in each cohort of a study that has several, with that cohort held out whole."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtri

from prognotype.artifacts.findings import ALPHA
from prognotype.artifacts.folder import Tables
from prognotype.artifacts.schemas import conform, schema
from prognotype.core.splits import Split
from prognotype.evaluation.fixed_estimates import ESTIMATES, POOLED, Estimates, Normal, pooled_row
from prognotype.evaluation.run import Run, of_method
from prognotype.methods.base import Method
from prognotype.methods.registry import planned_method

COHORTS = schema(object="cohort method", int64="fold") | ESTIMATES
COHORTS |= schema(float64="coverage", bool="against_the_rest")
COHORTS_POOLED = schema(object="method") | POOLED


def cohort_tables(run: Run) -> Tables:
    """A row per cohort and method, and each method's pooled estimates. A study of one cohort has neither."""
    if not run.study.plan.cohorts:
        return {}
    rows = []
    pooled = []
    for method in map(planned_method, run.study.plan.methods):
        estimates = _estimates_by_fold(run, method.name)
        against = against_the_rest({fold: one.normals["c_index"] for fold, one in estimates.items()})
        for split in run.study.folds:
            row = _cohort_row(run, method, split) | {"against_the_rest": split.fold in against}
            rows.append(row | (estimates[split.fold].row() if split.fold in estimates else {}))
        if estimates:
            pooled.append({"method": method.name} | pooled_row(list(estimates.values()), cross_fitted=True))
    return {
        "cohorts": conform(COHORTS, [pd.DataFrame(rows)]),
        "cohorts_pooled": conform(COHORTS_POOLED, [pd.DataFrame(pooled)]),
    }


def _estimates_by_fold(run: Run, method: str) -> dict[int, Estimates]:
    """A cohort is missing where the method's fit failed, or where it lacks the method's covariates."""
    estimates = {}
    for fold, calls in of_method(run.held_out, method).groupby("fold"):
        outcome = run.study.outcome.take(calls["row"].to_numpy())
        estimates[fold] = Estimates.of(calls["risk"].to_numpy(), calls["subtype"].to_numpy(), outcome)
    return estimates


def _cohort_row(run: Run, method: Method[Any], split: Split) -> dict[str, object]:
    assert split.fold is not None
    return {
        "cohort": run.study.plan.cohorts[split.fold],
        "method": method.name,
        "fold": split.fold,
        "patients": len(split.held_out),
        "events": run.study.outcome.event[split.held_out].sum(),
        "replication": "not_tested",
        "coverage": _coverage(run, method, split),
    }


def _coverage(run: Run, method: Method[Any], split: Split) -> float:
    """The share of the fold's model's features that the held-out cohort measures."""
    its_tables = {name: of_method(table, method.name) for name, table in run.extra.items()}
    measured: list[float] = []
    for name, features in method.features_read(run.study.profiles, split, its_tables).items():
        platforms = run.study.profiles.layers[name].platforms
        assert platforms is not None
        measured.extend(platforms.take(split.held_out).share_measuring(features))
    return float(np.mean(measured)) if measured else np.nan


def against_the_rest(logit_c: dict[int, Normal]) -> list[int]:
    """The folds in which the model orders patients the wrong way, and chance cannot explain it.

    Such a cohort's C is below one half, and clearly below either that or the other cohorts' mean. The level
    allows for the number of cohorts, and for these two comparisons.
    """
    usable = {fold: estimate for fold, estimate in logit_c.items() if estimate.error > 0}
    if len(usable) < 2:
        return []
    bar = ndtri(1 - ALPHA / (2 * len(usable)))
    against = []
    for fold, (value, error) in usable.items():
        values, errors = np.transpose([estimate for other, estimate in usable.items() if other != fold])
        weights = errors**-2.0
        below_rest = (np.average(values, weights=weights) - value) / np.sqrt(error**2 + 1 / weights.sum())
        if value < 0 and max(-value / error, below_rest) > bar:
            against.append(fold)
    return against
