"""How the calls of a fixed model bear out in other cohorts, one by one and pooled."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats
from scipy.special import expit, logit

from prognotype.artifacts.cohort import CohortArtifact, StoredPatients
from prognotype.artifacts.other_cohorts import CALL_TABLES, KEY
from prognotype.artifacts.schemas import conform
from prognotype.core.arrays import Floats
from prognotype.core.cohort import Outcome
from prognotype.evaluation.calls import of_method, with_rows
from prognotype.evaluation.clinical import CURVE, characteristics, clinical_variables, survival_curves
from prognotype.statistics.concordance import harrell_c, patient_weights, weighted_c
from prognotype.statistics.logrank import logrank_p
from prognotype.statistics.pooling import random_effects
from prognotype.statistics.regression import fit_cox

FEWEST_PATIENTS = 10
FEWEST_EVENTS = 3
NO_ERROR = 1e-9
Z = float(stats.norm.ppf(0.975))
# Each measure's columns, and the way back from the scale on which it is near normal.
MEASURES = {
    ("c_index", "c_lower", "c_upper"): expit,
    ("hazard_ratio", "hazard_lower", "hazard_upper"): np.exp,
    ("ratio_per_sd", "per_sd_lower", "per_sd_upper"): np.exp,
}
_ESTIMATES = {"patients": "Int64", "events": "Int64"} | {
    name: "float64" for names in MEASURES for name in names
}
RESULTS = (
    CALL_TABLES["other_cohorts"]
    | {"endpoint": "object", "shared": "Int64", "no_calls": "Int64"}
    | _ESTIMATES
    | {"contrast": "object", "logrank_p": "float64"}
)
POOLED = {"method": "object", "cohorts": "int64"} | _ESTIMATES | {"heterogeneity": "float64"}
SHARED = {
    "cohort": "object",
    "patient": "object",
    "same_as": "object",
    "evidence": "object",
    "correlation": "float64",
}
CHARACTERISTICS = {
    "cohort": "object",
    "variable": "object",
    "level": "object",
    "subtype": "Int64",
    "patients": "int64",
} | dict.fromkeys(["median", "lower_quartile", "upper_quartile"], "float64")

Row = dict[str, Any]
Normal = tuple[float, float]
"""An estimate and its standard error."""


def judge_cohorts(
    study: CohortArtifact, cohorts: pd.DataFrame, calls: pd.DataFrame
) -> dict[str, pd.DataFrame]:
    """``cohorts`` and ``calls`` are the cluster stage's tables. Without any cohort there are no tables."""
    if cohorts.empty:
        return {}
    endpoints = dict(study.table("external")[["cohort", "endpoint"]].to_numpy())
    rows, curves, poolable = [], [], []
    for about in cohorts.to_dict("records"):
        is_external = about["source"] == "external"
        stored = study.external[about["cohort"]] if is_external else study
        own = calls[
            (calls[list(KEY)] == [about[key] for key in KEY]).all(axis=1) & (calls["tissue"] == "tumour")
        ]
        called = with_rows(own[own["reason"].isna()], stored.patients)
        row = about | {"endpoint": endpoints[about["cohort"]] if is_external else study.plan.endpoint}
        row |= {
            "shared": len(stored.table("shared")) if is_external else 0,
            "no_calls": len(own) - len(called),
        }
        if pd.isna(about["reason"]):
            row |= _judge(called, own["reason"], stored.outcome)
        rows.append(row)
        if pd.isna(row["reason"]):
            curves.append(survival_curves(called, stored.outcome).assign(**{key: about[key] for key in KEY}))
            if is_external and row["endpoint"].casefold() == study.plan.endpoint.casefold():
                poolable += _poolable(about["method"], called, stored)
    shared = (cohort.table("shared").assign(cohort=name) for name, cohort in study.external.items())
    counts = calls.groupby([*KEY, "tissue", "subtype"], sort=False).size().rename("samples").reset_index()
    return {
        "external": conform(RESULTS, [pd.DataFrame(rows)]),
        "external_pooled": conform(POOLED, [_pool(poolable)]),
        "external_curves": pd.concat(curves or [pd.DataFrame(columns=CURVE)])
        .reindex(columns=[*KEY, *CURVE])
        .reset_index(drop=True),
        "external_calls": calls,
        "external_subtypes": counts,
        "external_shared": conform(SHARED, shared),
        "external_characteristics": conform(CHARACTERISTICS, _characteristics(study, calls)),
    }


def _characteristics(study: CohortArtifact, calls: pd.DataFrame) -> Iterator[pd.DataFrame]:
    """The clinical table of each external cohort's patients who got a call from the primary method."""
    calls = of_method(calls, study.plan.primary).query("source == 'external' and tissue == 'tumour'")
    for name, called in calls[calls["reason"].isna()].groupby("cohort", sort=False):
        stored = study.external[name]
        rows = with_rows(called, stored.patients)["row"]
        variables = clinical_variables(stored.covariates, stored.descriptors).iloc[rows]
        yield characteristics(called.assign(row=np.arange(len(rows))), variables).assign(cohort=name)


def fixed_model_c(risk: Floats, outcome: Outcome) -> Normal:
    """The logit of Harrell's C, with an error from reweighting patients. NaN without a comparable pair."""
    draws = weighted_c(risk, outcome, patient_weights(len(outcome)))
    events = int(outcome.event.sum())
    if draws[0] in (0, 1):
        # No weighting moves a perfect order, so it is taken for a run of successes, one for each event.
        return float(np.sign(draws[0] - 0.5) * np.log(2 * events + 1)), float(np.sqrt(2 + 1 / (events + 0.5)))
    # With few events the weights understate the spread, and the estimate has heavy tails.
    widening = np.sqrt((events + 1) / events) * stats.t.ppf(0.975, max(1, events - 1)) / Z
    return float(logit(draws[0])), float(widening * draws[1:].std() / (draws[0] * (1 - draws[0])))


def _judge(called: pd.DataFrame, reasons: pd.Series, everyone: Outcome) -> Row:
    outcome = everyone.take(called["row"].to_numpy())
    counts = {"patients": len(outcome), "events": int(outcome.event.sum())}
    if called.empty:
        return counts | {"reason": f"no patient got a call: {reasons.iloc[0]}"}
    if len(outcome) < FEWEST_PATIENTS or counts["events"] < FEWEST_EVENTS:
        return counts | {
            "reason": f"it needs {FEWEST_PATIENTS} patients with a call, and {FEWEST_EVENTS} events"
        }
    subtype = called["subtype"].to_numpy(dtype=int)
    row = counts | _intervals(_estimates(called, outcome))
    if (exact := harrell_c(called["risk"].to_numpy(), outcome)) in (0, 1):
        row |= {"c_index": exact, "c_upper" if exact else "c_lower": exact}
    if subtype.max() > subtype.min():
        row |= {
            "contrast": f"{subtype.max()} against {subtype.min()}",
            "logrank_p": logrank_p(subtype, outcome),
        }
    return row


def _estimates(called: pd.DataFrame, outcome: Outcome) -> list[Normal]:
    """In the order of ``MEASURES``: C, the highest subtype against the lowest, and one deviation of risk."""
    risk, subtype = called["risk"].to_numpy(), called["subtype"].to_numpy(dtype=int)
    ends = np.isin(subtype, (subtype.min(), subtype.max()))
    return [
        fixed_model_c(risk, outcome),
        _log_hazard(1.0 * (subtype[ends] > subtype.min()), outcome.take(ends)),
        _log_hazard(risk / (risk.std() or 1), outcome),
    ]


def _log_hazard(values: Floats, outcome: Outcome) -> Normal:
    fit = fit_cox(values[:, None], outcome, np.zeros(len(values), dtype=int))
    return float(fit.coefficients[0]), float(fit.errors[0])


def _intervals(estimates: list[Normal]) -> Row:
    row: Row = {}
    for (names, back), (value, error) in zip(MEASURES.items(), estimates, strict=True):
        row |= zip(names, back(value + np.array([0, -Z, Z]) * error), strict=True)
    return row


def _poolable(method: str, called: pd.DataFrame, stored: StoredPatients) -> list[Row]:
    """A patient who is in two cohorts counts in the first."""
    called = called[~called["patient"].isin(stored.table("repeated")["patient"])]
    outcome = stored.outcome.take(called["row"].to_numpy())
    if len(outcome) < FEWEST_PATIENTS or outcome.event.sum() < FEWEST_EVENTS:
        return []
    counts = {"patients": len(outcome), "events": int(outcome.event.sum())}
    return [{"method": method, "estimates": _estimates(called, outcome)} | counts]


def _pool(poolable: list[Row]) -> pd.DataFrame:
    rows = []
    for method in dict.fromkeys(row["method"] for row in poolable):
        own = [row for row in poolable if row["method"] == method]
        pooled = []
        for values, errors in np.array([row["estimates"] for row in own]).transpose(1, 2, 0):
            # A score that is the same for everyone has a C of one half, and no error to weigh it by.
            usable = np.isfinite(values) & ((errors > NO_ERROR) | (errors <= NO_ERROR).all())
            pooled.append(
                random_effects(values[usable], np.maximum(errors[usable], NO_ERROR)) if usable.any() else None
            )
        row = {"method": method, "cohorts": len(own)}
        row |= {count: sum(cohort[count] for cohort in own) for count in ("patients", "events")}
        row |= _intervals([(each.value, each.error) if each else (np.nan, np.nan) for each in pooled])
        rows.append(
            row | {"heterogeneity": pooled[0].heterogeneity if pooled[0] and len(own) > 1 else np.nan}
        )
    return pd.DataFrame(rows)
