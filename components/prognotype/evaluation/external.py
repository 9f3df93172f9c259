"""How the calls of a fixed model bear out in other cohorts, one by one and pooled.

The calls stay as they are. The covariates are a cohort's own, so their models must be fitted there, and are
cross-validated so that they do not flatter themselves.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit, logit, ndtr, stdtrit

from prognotype.artifacts.cohort import CohortArtifact
from prognotype.artifacts.findings import ALPHA
from prognotype.artifacts.folder import Tables
from prognotype.artifacts.other_cohorts import CALL_TABLES, KEY, PROSPECTIVE
from prognotype.artifacts.results import Row
from prognotype.artifacts.schemas import conform, schema
from prognotype.core.arrays import Floats, Names
from prognotype.core.cohort import SMALLEST_COHORT, SMALLEST_EXTERNAL_COHORT, Outcome
from prognotype.core.splits import assign_folds, make_splits
from prognotype.evaluation import accuracy, clinical
from prognotype.evaluation.discrimination import c_interval, gain_interval, held_out_risks
from prognotype.evaluation.hazards import FIXED_RATIOS, adjusters, fixed_hazard_ratios
from prognotype.evaluation.run import with_rows
from prognotype.prediction.other_cohorts import call_other_cohorts
from prognotype.prediction.scorer import horizon_column
from prognotype.statistics.adjusted_score import NullModel
from prognotype.statistics.concordance import harrell_c, patient_weights, weighted_c
from prognotype.statistics.horizons import brier_score, dynamic_auc, event_probability
from prognotype.statistics.kaplan_meier import Z
from prognotype.statistics.logrank import logrank_p
from prognotype.statistics.regression import fit_cox, random_effects
from prognotype.statistics.ridge import ridge_cox
from prognotype.transforms.covariates import CovariateCoding

NO_ERROR = 1e-9
PENALTY = 1.0
# Each measure's columns, and the way back from the scale on which it is near normal.
MEASURES = {
    ("c_index", "c_lower", "c_upper"): expit,
    ("hazard_ratio", "hazard_lower", "hazard_upper"): np.exp,
    ("ratio_per_sd", "per_sd_lower", "per_sd_upper"): np.exp,
}
_ESTIMATES = schema(Int64="patients events") | {name: "float64" for names in MEASURES for name in names}
_COHORT = schema(object="cohort")
_USE = CALL_TABLES["other_cohorts"] | schema(object="endpoint", Int64="shared no_calls")
_ADDED = schema(object="conclusion reason", Int64="patients", float64="p covariates_c both_c gain")
_HORIZON = schema(object="horizon reason", float64="day auc predicted observed lower upper brier")
TABLES = {
    "external": _USE | _ESTIMATES | schema(object="contrast", float64="logrank_p"),
    "external_pooled": schema(object="method", int64="cohorts") | _ESTIMATES | {"heterogeneity": "float64"},
    "external_curves": KEY | clinical.CURVE,
    "external_shared": _COHORT | schema(object="patient same_as evidence", float64="correlation"),
    "external_characteristics": _COHORT | clinical.CHARACTERISTICS,
    "external_confounding": _COHORT | clinical.CONFOUNDING,
    "external_hazard_ratios": _COHORT | FIXED_RATIOS,
    "external_added_value": _COHORT | _ADDED | schema(float64="lower upper"),
    "external_horizons": _COHORT | _HORIZON | schema(float64="brier_without_model"),
    "external_calibration": schema(object="cohort horizon") | accuracy.CALIBRATION,
    "external_decisions": _COHORT | accuracy.DECISIONS,
}

Strategies = Mapping[str, accuracy.FoldRisks]
Normal = tuple[float, float]
"""An estimate and its standard error."""
Poolable = tuple[int, int, list[Normal]]
"""A cohort's patients, events and estimates."""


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


def validate_in_other_cohorts(study: CohortArtifact, models: Path) -> Tables:
    """Call every other cohort with the saved models in the folder ``models``, then judge the calls.

    Each cohort that the primary model was judged in also gets a table of its curves, for its own figure.
    """
    uses, calls = call_other_cohorts(study, models).values()
    if tables := judge_cohorts(uses, calls, follow_up(study), study.plan.primary):
        judged = tables["external"].dropna(subset="c_index")
        judged = judged[(judged["method"] == study.plan.primary) | (judged["source"] != "external")]
        curves = tables["external_curves"].groupby(list(KEY))
        for number, key in enumerate(judged[list(KEY)].itertuples(index=False, name=None), start=1):
            tables[f"external_curves_{number}"] = curves.get_group(key)
    return tables


def follow_up(study: CohortArtifact) -> dict[tuple[str, str], FollowUp]:
    """The outcomes of each other cohort, by its source and name."""
    endpoint = study.plan.endpoint
    cohorts = {("prospective", PROSPECTIVE): FollowUp(endpoint, study.patients, study.outcome)}
    for name, their_endpoint in study.table("external")[["cohort", "endpoint"]].to_numpy():
        cohort = study.external[name]
        cohorts["external", name] = FollowUp(
            their_endpoint,
            cohort.patients,
            cohort.outcome,
            clinical.clinical_variables(cohort.covariates, cohort.descriptors),
            cohort.covariates,
            shared=cohort.table("shared"),
            repeated=set(cohort.table("repeated")["patient"]),
            is_pooled=their_endpoint.casefold() == endpoint.casefold(),
        )
    return cohorts


def judge_cohorts(
    uses: pd.DataFrame, calls: pd.DataFrame, cohorts: Mapping[tuple[str, str], FollowUp], primary: str
) -> Tables:
    """The tables of external validation. Without any cohort there are none.

    ``uses`` and ``calls`` are those of ``CALL_TABLES``, and ``cohorts`` is keyed by their source and cohort.
    """
    if uses.empty:
        return {}
    rows, parts = [], defaultdict[str, list[pd.DataFrame]](list)
    poolable = defaultdict[str, list[Poolable]](list)
    for use in uses.to_dict("records"):
        cohort, key = cohorts[use["source"], use["cohort"]], {name: use[name] for name in KEY}
        tumours = calls[(calls[list(KEY)] == list(key.values())).all(axis=1) & (calls["tissue"] == "tumour")]
        called = with_rows(tumours[tumours["reason"].isna()], cohort.patients)
        row = use | {"endpoint": cohort.endpoint, "shared": len(cohort.shared)}
        row["no_calls"] = len(tumours) - len(called)
        if pd.isna(use["reason"]):
            row |= _judge_calls(called, tumours["reason"], cohort.outcome)
        rows.append(row)
        if use["method"] == primary and len(called) and cohort.variables.shape[1]:
            variables = cohort.variables.iloc[called["row"]]
            parts["external_characteristics"] += [clinical.characteristics(called, variables).assign(**key)]
            parts["external_confounding"] += [clinical.confounding(called, cohort.variables).assign(**key)]
        if pd.isna(row["reason"]):
            parts["external_curves"].append(clinical.survival_curves(called, cohort.outcome).assign(**key))
            poolable[use["method"]] += _poolable(called, cohort)
            if (use["source"], use["method"]) == ("external", primary):
                for name, part in _in_depth(called, cohort):
                    parts[name].append(part.assign(**key))
    parts["external"] = [pd.DataFrame(rows)]
    parts["external_pooled"] = [_pool(method, each) for method, each in poolable.items() if each]
    parts["external_shared"] = [cohort.shared.assign(cohort=name) for (_, name), cohort in cohorts.items()]
    counts = calls.groupby([*KEY, "tissue", "subtype"], sort=False).size().rename("samples").reset_index()
    tables = {name: conform(columns, parts[name]) for name, columns in TABLES.items()}
    return tables | {"external_calls": calls, "external_subtypes": counts}


def _in_depth(called: pd.DataFrame, cohort: FollowUp) -> Iterator[tuple[str, pd.DataFrame]]:
    """Parts of the ``TABLES`` on the model's worth beside a cohort's covariates, and on its calibration."""
    rows, subtype = called["row"].to_numpy(), called["subtype"].to_numpy(int)
    risk, outcome = called["risk"].to_numpy() / (called["risk"].std(ddof=0) or 1), cohort.outcome.take(rows)
    covariates = cohort.covariates.reindex(rows).reset_index(drop=True).dropna(axis=1, how="all")
    fits, table = _cross_validated(risk, covariates, outcome), accuracy.horizons(outcome).to_dict("records")
    for horizon in (row for row in table if not row["reason"]):
        name, day = horizon["horizon"], horizon["day"]
        chances = {use: accuracy.held_out_chances(folds, outcome, day) for use, folds in fits.items()}
        horizon["auc"] = dynamic_auc(risk, outcome, outcome, day)
        omics = 1 - called.reindex(columns=[horizon_column(name)]).to_numpy(float)[:, 0]
        # The model's probabilities are of its own endpoint, which only a cohort that is pooled has.
        if cohort.is_pooled and not np.isnan(omics).any():
            chances["omics"], average = omics, event_probability(0 * omics, 0 * omics, outcome, day)
            groups = partial(accuracy.calibration_groups, omics, outcome, day)
            yield "external_calibration", groups().assign(horizon=name)
            horizon |= groups(most=1).iloc[0].to_dict()
            horizon["brier"] = brier_score(omics, outcome, outcome, day)
            horizon["brier_without_model"] = brier_score(average, outcome, outcome, day)
        yield "external_decisions", accuracy.decision_curves(chances, outcome, name, day)
    yield "external_horizons", pd.DataFrame(table)
    yield "external_hazard_ratios", fixed_hazard_ratios(subtype, risk, covariates, outcome)
    yield "external_added_value", pd.DataFrame([_added(risk, covariates, outcome, fits)])


def fixed_model_c(risk: Floats, outcome: Outcome) -> Normal:
    """The logit of Harrell's C, with an error from reweighting patients. NaN without a comparable pair."""
    draws = weighted_c(risk, outcome, patient_weights(len(outcome)))
    events = int(outcome.event.sum())
    if draws[0] in (0, 1):
        # No weighting moves a perfect order, so it is taken for a run of successes, one for each event.
        return float(np.sign(draws[0] - 0.5) * np.log(2 * events + 1)), float(np.sqrt(2 + 1 / (events + 0.5)))
    # With few events the weights understate the spread, and the estimate has heavy tails.
    widening = np.sqrt((events + 1) / events) * stdtrit(max(1, events - 1), 0.975) / Z
    return float(logit(draws[0])), float(widening * draws[1:].std() / (draws[0] * (1 - draws[0])))


def _judge_calls(called: pd.DataFrame, reasons: pd.Series, everyone: Outcome) -> Row:
    """Harrell's C, hazard ratios and the log-rank p of a fixed model's calls, or the ``reason`` for none."""
    outcome = everyone.take(called["row"].to_numpy())
    counts = {"patients": len(outcome), "events": int(outcome.event.sum())}
    if called.empty:
        return counts | {"reason": f"no patient got a call: {reasons.iloc[0]}"}
    if not _is_enough(outcome):
        patients, events = SMALLEST_EXTERNAL_COHORT
        return counts | {"reason": f"it needs {patients} patients with a call, and {events} events"}
    subtype = called["subtype"].to_numpy(dtype=int)
    row = counts | _intervals(_estimates(called, outcome))
    if (exact := harrell_c(called["risk"].to_numpy(), outcome)) in (0, 1):
        row |= {"c_index": exact, "c_upper" if exact else "c_lower": exact}
    if subtype.max() > subtype.min():
        row["contrast"] = f"{subtype.max()} against {subtype.min()}"
        row["logrank_p"] = logrank_p(subtype, outcome)
    return row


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


def _poolable(called: pd.DataFrame, cohort: FollowUp) -> list[Poolable]:
    """A patient who is in two cohorts counts in the first."""
    called = called[~called["patient"].isin(cohort.repeated)]
    outcome = cohort.outcome.take(called["row"].to_numpy())
    is_pooled = cohort.is_pooled and _is_enough(outcome)
    return [(len(outcome), int(outcome.event.sum()), _estimates(called, outcome))] if is_pooled else []


def _pool(method: str, cohorts: list[Poolable]) -> pd.DataFrame:
    (patients, events, estimates), pooled = zip(*cohorts, strict=True), np.full((len(MEASURES), 3), np.nan)
    for measure, (values, errors) in enumerate(np.transpose(estimates, (1, 2, 0))):
        # A score that is the same for everyone has a C of one half, and no error to weigh it by.
        if (usable := np.isfinite(values) & ((errors > NO_ERROR) | (errors <= NO_ERROR).all())).any():
            pooled[measure] = random_effects(values[usable], np.maximum(errors[usable], NO_ERROR))
    row = {"method": method, "cohorts": len(cohorts), "patients": sum(patients), "events": sum(events)}
    row["heterogeneity"] = pooled[0, 2] if len(cohorts) > 1 else np.nan
    return pd.DataFrame([row | _intervals(pooled[:, :2].tolist())])


def _cross_validated(risk: Floats, covariates: pd.DataFrame, outcome: Outcome) -> Strategies:
    """Everyone's score from each fold's Cox model of the risk alone, of the covariates, and of both."""
    names, fits = np.arange(len(risk)).astype(object), defaultdict(list)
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
            fits[strategy].append((split, (x * weights).sum(axis=1)))
    return fits


def _added(risk: Floats, covariates: pd.DataFrame, outcome: Outcome, fits: Strategies) -> Row:
    """The one-sided Cox score test of the risk given the covariates, and the cross-validated gain in C."""
    complete = covariates.notna().all(axis=1).to_numpy()
    if covariates.columns.empty:
        return {"conclusion": "not_tested", "reason": "the cohort names no covariates (clinical.covariates)"}
    if outcome.event[complete].sum() < SMALLEST_COHORT.events:
        reason = f"the patients who have every covariate have fewer than {SMALLEST_COHORT.events} events"
        return {"conclusion": "not_tested", "reason": reason}
    model = NullModel.fit(adjusters(covariates)[complete], outcome.take(complete))
    p = float(ndtr(-model.z(risk[complete])[0]))
    both, alone = held_out_risks(fits["both"]), held_out_risks(fits["covariates"])
    gain = gain_interval(both, alone, outcome)
    row = {"conclusion": "adds" if p < ALPHA else "not_shown", "patients": complete.sum(), "p": p}
    row |= {"covariates_c": c_interval(alone, outcome).value, "both_c": c_interval(both, outcome).value}
    return row | {"gain": gain.value, "lower": gain.lower, "upper": gain.upper}
