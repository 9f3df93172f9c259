"""A fixed model in one new cohort: its worth beside that cohort's covariates, and its calibration.

The calls stay as they are. The covariates are the cohort's own, so their models must be fitted there, and
are cross-validated so that they do not flatter themselves.
"""

import numpy as np
import pandas as pd
from scipy.stats import norm

from prognotype.artifacts.findings import ALPHA
from prognotype.artifacts.folder import Tables
from prognotype.artifacts.results import Row
from prognotype.artifacts.schemas import conform, schema
from prognotype.core.arrays import Floats
from prognotype.core.cohort import SMALLEST_COHORT, Outcome
from prognotype.core.splits import assign_folds, make_splits
from prognotype.evaluation.accuracy import CALIBRATION, calibration_groups, held_out_chances, horizons
from prognotype.evaluation.decisions import DECISIONS, decision_curves
from prognotype.evaluation.discrimination import c_interval, gain_interval
from prognotype.evaluation.hazards import FIXED_RATIOS, adjusters, fixed_hazard_ratios
from prognotype.prediction.scorer import horizon_column
from prognotype.statistics.adjusted_score import NullModel
from prognotype.statistics.horizons import brier_score, dynamic_auc, event_probability
from prognotype.statistics.ridge import ridge_cox
from prognotype.transforms.covariates import CovariateCoding

PENALTY = 1.0
IN_DEPTH = {
    "external_hazard_ratios": FIXED_RATIOS,
    "external_added_value": schema(
        object="conclusion reason", Int64="patients", float64="p covariates_c both_c gain lower upper"
    ),
    "external_horizons": schema(
        object="horizon reason", float64="day auc predicted observed lower upper brier brier_without_model"
    ),
    "external_calibration": {"horizon": "object"} | CALIBRATION,
    "external_decisions": DECISIONS,
}


def estimate_in_depth(called: pd.DataFrame, outcome: Outcome, covariates: pd.DataFrame) -> Tables:
    """The tables of ``IN_DEPTH``. The arguments have the same rows, and ``called`` the scorer's columns."""
    risk = called["risk"].to_numpy() / (called["risk"].std(ddof=0) or 1)
    covariates = covariates.dropna(axis=1, how="all")
    fits = _cross_validated(risk, covariates, outcome)
    held_out, training = fits[fits["is_held_out"]], fits[~fits["is_held_out"]]
    rows, groups, curves = [], [], []
    for horizon in horizons(outcome)[["horizon", "day", "reason"]].to_dict("records"):
        rows.append(horizon)
        if horizon["reason"]:
            continue
        name, day = horizon["horizon"], horizon["day"]
        chances = {
            strategy: held_out_chances(calls, training, outcome, day).sort_index().to_numpy()
            for strategy, calls in held_out.groupby("method", sort=False)
        }
        horizon["auc"] = dynamic_auc(risk, outcome, outcome, day)
        event_free = called.reindex(columns=[horizon_column(name)]).to_numpy(float)[:, 0]
        if not np.isnan(event_free).any():
            chances["omics"] = 1 - event_free
            groups.append(calibration_groups(pd.Series(chances["omics"]), outcome, day).assign(horizon=name))
            horizon |= _calibration_in_the_large(chances["omics"], outcome, day)
        curves.append(decision_curves(chances, outcome, name, day))
    ratios = fixed_hazard_ratios(called["subtype"].to_numpy(int), risk, covariates, outcome)
    added = pd.DataFrame([_added(risk, covariates, outcome, held_out)])
    parts = [ratios], [added], [pd.DataFrame(rows)], groups, curves
    return {name: conform(IN_DEPTH[name], part) for name, part in zip(IN_DEPTH, parts, strict=True)}


def _cross_validated(risk: Floats, covariates: pd.DataFrame, outcome: Outcome) -> pd.DataFrame:
    """Everyone's score from each fold's Cox model of the risk alone, of the covariates, and of both."""
    rows, fits = np.arange(len(risk)), []
    names = rows.astype(object)
    for split in make_splits(assign_folds(names, outcome.event, 1), names)[1:]:
        coded = CovariateCoding.fit(covariates.iloc[split.training]).apply(covariates)
        designs = {"omics": risk[:, None]}
        if coded.size:
            designs |= {"covariates": coded, "both": np.column_stack([coded, risk])}
        for strategy, x in designs.items():
            weights = ridge_cox(x[split.training], outcome.take(split.training), PENALTY)
            if strategy != "covariates":
                # A score that runs against survival gets no weight, and is never flipped.
                weights[-1] = max(weights[-1], 0)
            key = {"method": strategy, "repeat": 0, "fold": split.fold, "row": rows}
            scores = {"risk": (x * weights).sum(axis=1), "is_held_out": np.isin(rows, split.held_out)}
            fits.append(pd.DataFrame(key | scores))
    return pd.concat(fits, ignore_index=True)


def _added(risk: Floats, covariates: pd.DataFrame, outcome: Outcome, held_out: pd.DataFrame) -> Row:
    """The one-sided Cox score test of the risk given the covariates, and the cross-validated gain in C."""
    complete = covariates.notna().all(axis=1).to_numpy()
    if covariates.columns.empty:
        return {"conclusion": "not_tested", "reason": "the cohort names no covariates (clinical.covariates)"}
    if outcome.event[complete].sum() < SMALLEST_COHORT.events:
        reason = f"the patients who have every covariate have fewer than {SMALLEST_COHORT.events} events"
        return {"conclusion": "not_tested", "reason": reason}
    one_stratum = np.zeros(complete.sum(), int)
    model = NullModel.fit(adjusters(covariates)[complete], outcome.take(complete), one_stratum)
    p = float(norm.sf(model.z(risk[complete])))
    both, alone = (held_out[held_out["method"] == strategy] for strategy in ("both", "covariates"))
    gain = gain_interval(both, alone, outcome)
    return (
        {"conclusion": "adds" if p < ALPHA else "not_shown", "patients": complete.sum(), "p": p}
        | {"covariates_c": c_interval(alone, outcome).value, "both_c": c_interval(both, outcome).value}
        | {"gain": gain.value, "lower": gain.lower, "upper": gain.upper}
    )


def _calibration_in_the_large(chances: Floats, outcome: Outcome, day: float) -> Row:
    """The whole cohort's predicted and observed share without an event, and the Brier scores."""
    average = event_probability(0 * chances, 0 * chances, outcome, day)
    (everyone,) = calibration_groups(pd.Series(chances), outcome, day, most=1).to_dict("records")
    errors = (brier_score(chance, outcome, outcome, day) for chance in (chances, average))
    return everyone | dict(zip(("brier", "brier_without_model"), errors, strict=True))
