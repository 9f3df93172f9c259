"""How the calls of a fixed model bear out in other cohorts, one by one and pooled."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats
from scipy.special import expit, logit

from prognotype.artifacts.folder import Tables
from prognotype.artifacts.other_cohorts import CALL_TABLES, KEY
from prognotype.artifacts.schemas import conform, schema
from prognotype.core.arrays import Floats, Names
from prognotype.core.cohort import SMALLEST_EXTERNAL_COHORT, Outcome
from prognotype.evaluation.calls import with_rows
from prognotype.evaluation.clinical import CURVE, characteristics, confounding, survival_curves
from prognotype.evaluation.fixed_model import IN_DEPTH, estimate_in_depth
from prognotype.statistics.concordance import harrell_c, patient_weights, weighted_c
from prognotype.statistics.logrank import logrank_p
from prognotype.statistics.pooling import random_effects
from prognotype.statistics.regression import fit_cox

NO_ERROR = 1e-9
Z = float(stats.norm.ppf(0.975))
# Each measure's columns, and the way back from the scale on which it is near normal.
MEASURES = {
    ("c_index", "c_lower", "c_upper"): expit,
    ("hazard_ratio", "hazard_lower", "hazard_upper"): np.exp,
    ("ratio_per_sd", "per_sd_lower", "per_sd_upper"): np.exp,
}
_ESTIMATES = schema(Int64="patients events") | {name: "float64" for names in MEASURES for name in names}
RESULTS = CALL_TABLES["other_cohorts"] | schema(object="endpoint", Int64="shared no_calls") | _ESTIMATES
RESULTS |= schema(object="contrast", float64="logrank_p")
POOLED = {"method": "object", "cohorts": "int64"} | _ESTIMATES | {"heterogeneity": "float64"}
SHARED = schema(object="cohort patient same_as evidence", float64="correlation")
CHARACTERISTICS = schema(object="cohort variable level", Int64="subtype", int64="patients")
CHARACTERISTICS |= schema(float64="median lower_quartile upper_quartile")
CONFOUNDING = schema(object="cohort variable", int64="patients")
CONFOUNDING |= schema(object="test", float64="effect p q", bool="strong")

Row = dict[str, Any]
Normal = tuple[float, float]
"""An estimate and its standard error."""


@dataclass(frozen=True)
class FollowUp:
    """What became of another cohort's patients. ``variables`` are all their clinical columns.

    ``shared`` lists the training patients who were left out of the cohort, and ``repeated`` those of its
    patients who are in an earlier one too. Only a cohort that ``is_pooled`` enters the pooled estimates.
    """

    endpoint: str
    patients: Names
    outcome: Outcome
    variables: pd.DataFrame = field(default_factory=pd.DataFrame)
    covariates: pd.DataFrame = field(default_factory=pd.DataFrame)
    shared: pd.DataFrame = field(default_factory=pd.DataFrame)
    repeated: Collection[str] = ()
    is_pooled: bool = False


def judge_cohorts(
    uses: pd.DataFrame, calls: pd.DataFrame, cohorts: Mapping[tuple[str, str], FollowUp], primary: str
) -> Tables:
    """The tables of external validation. Without any cohort there are none.

    ``uses`` and ``calls`` are those of ``CALL_TABLES``, and ``cohorts`` is keyed by their source and cohort.
    """
    if uses.empty:
        return {}
    rows, curves, poolable, clinical, tests = [], [], [], [], []
    in_depth: dict[str, Tables] = {}
    for use in uses.to_dict("records"):
        cohort, key = cohorts[use["source"], use["cohort"]], {name: use[name] for name in KEY}
        tumours = calls[(calls[list(KEY)] == list(key.values())).all(axis=1) & (calls["tissue"] == "tumour")]
        called = with_rows(tumours[tumours["reason"].isna()], cohort.patients)
        row = use | {"endpoint": cohort.endpoint, "shared": len(cohort.shared)}
        row["no_calls"] = len(tumours) - len(called)
        if pd.isna(use["reason"]):
            row |= judge_calls(called, tumours["reason"], cohort.outcome)
        rows.append(row)
        if use["method"] == primary and len(called) and cohort.variables.shape[1]:
            renumbered = called.assign(row=np.arange(len(called)))
            clinical.append(characteristics(renumbered, cohort.variables.iloc[called["row"]]).assign(**key))
            tests.append(confounding(called, cohort.variables).assign(cohort=use["cohort"]))
        if pd.isna(row["reason"]):
            curves.append(survival_curves(called, cohort.outcome).assign(**key))
            poolable += _poolable(use["method"], called, cohort)
            if (use["source"], use["method"]) == ("external", primary):
                in_depth[use["cohort"]] = _in_depth(called, cohort)
    shared = (cohort.shared.assign(cohort=name) for (_, name), cohort in cohorts.items())
    counts = calls.groupby([*KEY, "tissue", "subtype"], sort=False).size().rename("samples").reset_index()
    tables = {}
    for name, columns in IN_DEPTH.items():
        parts = (each[name].assign(cohort=cohort_name) for cohort_name, each in in_depth.items())
        tables[name] = conform({"cohort": "object"} | columns, parts)
    return tables | {
        "external": conform(RESULTS, [pd.DataFrame(rows)]),
        "external_pooled": conform(POOLED, [_pool(poolable)]),
        "external_curves": pd.concat(curves or [pd.DataFrame(columns=CURVE)])
        .reindex(columns=[*KEY, *CURVE])
        .reset_index(drop=True),
        "external_calls": calls,
        "external_subtypes": counts,
        "external_shared": conform(SHARED, shared),
        "external_characteristics": conform(CHARACTERISTICS, clinical),
        "external_confounding": conform(CONFOUNDING, tests),
    }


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


def judge_calls(called: pd.DataFrame, reasons: pd.Series, everyone: Outcome) -> Row:
    """Harrell's C, hazard ratios and the log-rank p of a fixed model's calls, or the ``reason`` for none."""
    outcome = everyone.take(called["row"].to_numpy())
    counts = {"patients": len(outcome), "events": int(outcome.event.sum())}
    if called.empty:
        return counts | {"reason": f"no patient got a call: {reasons.iloc[0]}"}
    if not _is_enough(outcome):
        least = SMALLEST_EXTERNAL_COHORT
        reason = f"it needs {least.patients} patients with a call, and {least.events} events"
        return counts | {"reason": reason}
    subtype = called["subtype"].to_numpy(dtype=int)
    row = counts | _intervals(_estimates(called, outcome))
    if (exact := harrell_c(called["risk"].to_numpy(), outcome)) in (0, 1):
        row |= {"c_index": exact, "c_upper" if exact else "c_lower": exact}
    if subtype.max() > subtype.min():
        row["contrast"] = f"{subtype.max()} against {subtype.min()}"
        row["logrank_p"] = logrank_p(subtype, outcome)
    return row


def _in_depth(called: pd.DataFrame, cohort: FollowUp) -> Tables:
    """The model's probabilities are of its own endpoint, which only a cohort that is pooled has."""
    rows = called["row"].to_numpy()
    called = called if cohort.is_pooled else called[["subtype", "risk"]]
    covariates = cohort.covariates.reindex(rows).reset_index(drop=True)
    return estimate_in_depth(called, cohort.outcome.take(rows), covariates)


def _is_enough(outcome: Outcome) -> bool:
    least = SMALLEST_EXTERNAL_COHORT
    return len(outcome) >= least.patients and outcome.event.sum() >= least.events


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


def _poolable(method: str, called: pd.DataFrame, cohort: FollowUp) -> list[Row]:
    """A patient who is in two cohorts counts in the first."""
    called = called[~called["patient"].isin(cohort.repeated)]
    outcome = cohort.outcome.take(called["row"].to_numpy())
    if not (cohort.is_pooled and _is_enough(outcome)):
        return []
    counts = {"patients": len(outcome), "events": int(outcome.event.sum())}
    return [{"method": method, "estimates": _estimates(called, outcome)} | counts]


def _pool(poolable: list[Row]) -> pd.DataFrame:
    rows = []
    for method in dict.fromkeys(row["method"] for row in poolable):
        cohorts = [row for row in poolable if row["method"] == method]
        pooled = []
        for values, errors in np.array([row["estimates"] for row in cohorts]).transpose(1, 2, 0):
            # A score that is the same for everyone has a C of one half, and no error to weigh it by.
            usable = np.isfinite(values) & ((errors > NO_ERROR) | (errors <= NO_ERROR).all())
            floored = np.maximum(errors[usable], NO_ERROR)
            pooled.append(random_effects(values[usable], floored) if usable.any() else None)
        row = {"method": method, "cohorts": len(cohorts)}
        row |= {count: sum(cohort[count] for cohort in cohorts) for count in ("patients", "events")}
        row |= _intervals([(each.value, each.error) if each else (np.nan, np.nan) for each in pooled])
        row["heterogeneity"] = pooled[0].heterogeneity if pooled[0] and len(cohorts) > 1 else np.nan
        rows.append(row)
    return pd.DataFrame(rows)
