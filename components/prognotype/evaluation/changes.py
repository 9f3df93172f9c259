"""Compares two results: for ``prognotype diff``, and for a pipeline's run and the one before it.

It reads only what every release has stored.
"""

import numpy as np
import pandas as pd
from scipy.optimize import linear_sum_assignment

from prognotype.artifacts.changes import DRIFT, PANEL_CHANGES, PATIENT_CHANGES, Changes, RunFacts
from prognotype.artifacts.findings import ALPHA
from prognotype.artifacts.folder import Tables
from prognotype.artifacts.results import StoredResult
from prognotype.evaluation.drift import drift_tests

ADDED = "added"
REMOVED = "removed"
UNCHANGED = "unchanged"
FOLLOWED_LONGER = "followed longer"
NEW_EVENT = "new event"
CORRECTED = "corrected"
# Times in months or years become days with a fraction, which another export may round.
SAME_DAY = 1


def compare_results(old: StoredResult, new: StoredResult) -> tuple[Changes, Tables]:
    """The changes in figures, and the tables that name the patients, genes and variables behind them."""
    patients = _patients(old).merge(_patients(new), on="patient", how="outer", suffixes=("_before", "_after"))
    patients.insert(1, "change", _outcome_changes(patients))
    changes = patients["change"]

    before = _facts(old)
    after = _facts(new)
    in_order = before.by_risk and after.by_risk
    labels = patients[["subtype_before", "subtype_after"]].dropna()
    successors = _successors(labels, in_order=in_order)
    patients["call_changed"] = _moved(labels, successors)
    model_calls = patients[["model_subtype_before", "model_subtype_after"]].dropna()
    patients["model_call_changed"] = _moved(model_calls, _successors(model_calls, in_order=in_order))

    panel = _panel_changes(old, new)
    has_panels = "panel" in old.tables and "panel" in new.tables
    drift = drift_tests(new, set(patients.loc[changes == ADDED, "patient"]))
    summary = Changes(
        before=before,
        after=after,
        settings_changed=_settings(old) != _settings(new),
        patients_added=(changes == ADDED).sum(),
        patients_removed=(changes == REMOVED).sum(),
        followed_longer=(changes == FOLLOWED_LONGER).sum(),
        new_events=(changes == NEW_EVENT).sum(),
        outcomes_corrected=(changes == CORRECTED).sum(),
        calls_compared=len(labels),
        calls_changed=patients["call_changed"].sum(),
        model_calls_changed=patients["model_call_changed"].sum() if len(model_calls) else None,
        folds_changed=(patients["fold_before"] != patients["fold_after"]).sum(),
        groups_renumbered=before.groups == after.groups and any(a != b for a, b in successors.items()),
        panel_added=tuple(panel.loc[panel["change"] == ADDED, "gene"]) if has_panels else None,
        panel_dropped=tuple(panel.loc[panel["change"] == REMOVED, "gene"]) if has_panels else None,
        drifted=tuple(drift.loc[drift["adjusted_p"] < ALPHA, "variable"]) if len(drift) else None,
    )
    return summary, {PATIENT_CHANGES: patients, PANEL_CHANGES: panel, DRIFT: drift}


def _facts(result: StoredResult) -> RunFacts:
    summary = result.summary
    primary = summary["methods"][summary["primary_method"]]
    labels = result.table("patient_subtypes")["subtype"]
    return RunFacts(
        study=summary["study"],
        endpoint=summary["endpoint"],
        prognotype_version=summary["prognotype_version"],
        primary_method=summary["primary_method"],
        patients=summary["patients"],
        events=summary["events"],
        groups=labels.max() + 1 if len(labels) else 0,
        group_noun=result.noun,
        by_risk=result.plan.method(result.plan.primary).sees_survival,
        held_out_c_index=primary["held_out_c_index"],
        held_out_c_lower=primary["held_out_c_lower"],
        held_out_c_upper=primary["held_out_c_upper"],
        permutation_p=summary["permutation_p"],
        verdict=summary["verdict"],
        is_artefact=bool(result.findings.verdict.artefact),
    )


def _settings(result: StoredResult) -> tuple[object, ...]:
    """The choices behind the primary method's calls, C and verdict."""
    plan = result.plan
    primary = plan.method(plan.primary)
    return primary.name, primary.settings, primary.seeds, plan.repeats, plan.permutations


def _patients(result: StoredResult) -> pd.DataFrame:
    """Each patient's outcome, label, the fold that gave it, and the call of the fit to the whole cohort."""
    labels = result.table("patient_subtypes")[["patient", "fold", "subtype"]]
    calls = result.table("predictions")
    of_primary = calls["method"] == result.plan.primary
    of_saved_model = calls[of_primary & (calls["role"] == "apparent") & calls["seed"].isna()]
    model_calls = of_saved_model[["patient", "subtype"]].rename(columns={"subtype": "model_subtype"})

    table = result.table("outcomes")[["patient", "day", "event"]]
    table = table.merge(labels, on="patient", how="left").merge(model_calls, on="patient", how="left")
    return table.astype({"event": "boolean", "fold": "Int64", "subtype": "Int64", "model_subtype": "Int64"})


def _outcome_changes(patients: pd.DataFrame) -> np.ndarray:
    """Follow-up can only grow, and an event stays on its day. Anything else is a correction."""
    gained = patients["day_after"] - patients["day_before"]
    had_event = patients["event_before"].fillna(False).astype(bool)
    has_event = patients["event_after"].fillna(False).astype(bool)
    still_followed = ~had_event & (gained > -SAME_DAY)
    cases = {
        ADDED: patients["day_before"].isna(),
        REMOVED: patients["day_after"].isna(),
        UNCHANGED: (had_event == has_event) & (gained.abs() < SAME_DAY),
        NEW_EVENT: still_followed & has_event,
        FOLLOWED_LONGER: still_followed,
    }
    # The first case that holds decides.
    return np.select(list(cases.values()), list(cases), default=CORRECTED).astype(object)


def _successors(calls: pd.DataFrame, *, in_order: bool) -> dict[int, int]:
    """The new number of each old group, from a column of old calls and one of new. A group may have none.

    Groups in order of risk keep their numbers if there are as many as before. Other numbers mean little
    between fits, so groups are paired in the way that keeps the most patients.
    """
    if calls.empty:
        return {}
    before, after = calls.to_numpy(dtype=int).T
    if in_order and before.max() == after.max():
        return {group: group for group in range(before.max() + 1)}
    shared = pd.crosstab(before, after)
    rows, columns = linear_sum_assignment(shared, maximize=True)
    return dict(zip(shared.index[rows], shared.columns[columns], strict=True))


def _moved(calls: pd.DataFrame, successors: dict[int, int]) -> pd.Series:
    """Whether each patient is now outside the successor of their old group."""
    before, after = calls.to_numpy(dtype=int).T
    expected = [successors.get(group) for group in before]
    return pd.Series(after != np.array(expected), index=calls.index, dtype="boolean")


def _panel_changes(old: StoredResult, new: StoredResult) -> pd.DataFrame:
    """Each gene that scores in either panel, with its weight in both."""
    genes = _panel(old).merge(_panel(new), on="gene", how="outer", suffixes=("_before", "_after"))
    cases = {ADDED: genes["weight_before"].isna(), REMOVED: genes["weight_after"].isna()}
    genes.insert(1, "change", np.select(list(cases.values()), list(cases), default="kept").astype(object))
    return genes


def _panel(result: StoredResult) -> pd.DataFrame:
    scoring = [row for row in result.rows("panel") if row["role"] == "score"]
    table = pd.DataFrame(scoring, columns=["gene", "weight"]).astype({"gene": object, "weight": float})
    # Two features may measure one gene.
    return table.groupby("gene", as_index=False).sum()
