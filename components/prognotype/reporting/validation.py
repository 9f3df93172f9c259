"""The ``summary.json`` of ``prognotype validate``, and its findings in words."""

from prognotype.artifacts.findings import MOLECULAR
from prognotype.artifacts.results import Row, StoredResult
from prognotype.methods.registry import method_types
from prognotype.prediction.saved import Card
from prognotype.prediction.scorer import ways_forward
from prognotype.reporting.summary import no_call_reasons, opening_keys
from prognotype.reporting.wording import counted, estimate

SCALING_NOTES = {
    "as_measured": "Values were used as measured.",
    "reference": "Each sample was scaled against the reference set, whoever else is in the cohort.",
    "within_cohort": "Values were scaled within the cohort, so a call depends on the other patients. "
    "With --reference it does not.",
}
_NOT_ESTIMATES = ("cohort", "source", "model", "endpoint", "patients", "events", "k", "agreement")


def summarise_validation(result: StoredResult, card: Card, about: Row) -> Row:
    """``about`` says how training patients were looked for."""
    (row,), kind = result.rows("external"), method_types()[card.method]
    added = next(iter(result.rows("external_added_value")), None)
    by_risk = kind.trains_on_survival or kind.clusters_on_survival
    return {
        **opening_keys(result),
        "called": row["patients"],
        "called_events": row["events"],
        "headline": _headline(row, len(result.table("outcomes"))),
        **{key: value for key, value in row.items() if key not in _NOT_ESTIMATES},
        "hazard_ratios": result.rows("external_hazard_ratios"),
        "added_value": added,
        "horizons": {horizon["horizon"]: horizon for horizon in result.rows("external_horizons")},
        "no_call_reasons": no_call_reasons(result.rows("external_calls")),
        "advice": ways_forward(result.table("external_calls")["reason"]),
        "model": card.model_dump(mode="json", exclude={"layout"}),
        "group_noun": "risk group" if by_risk else "subtype" if card.method == MOLECULAR else "group",
        "scaling_note": SCALING_NOTES[row["scaling"]],
        **about,
    }


def _headline(row: Row, patients: int) -> str:
    called = f"{row['patients']:,} of {counted(patients, 'patient')} got a call"
    if row["c_index"] is None:
        return f"The model could not be judged: {called}."
    finding = "predicts" if row["replication"] == "replicated" else "was not shown to predict"
    c = estimate(row, "c_index", prefix="c_")
    return f"The model {finding} {row['endpoint']} in this cohort: C = {c}; {called}."
