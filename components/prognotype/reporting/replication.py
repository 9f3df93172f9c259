"""Whether the primary method held up in other cohorts, as ``summary.json`` and the report say it."""

from prognotype.artifacts.findings import CHANCE_C
from prognotype.artifacts.results import Row, StoredResult


def summarise_replication(result: StoredResult) -> Row:
    """``replicated`` means that the 95% interval of the external cohorts' pooled C lies above chance."""
    cohorts, primary = result.rows("external"), result.plan.primary
    external = [row for row in cohorts if row["source"] == "external" and row["method"] == primary]
    overall = result.by_method("external_pooled").get(primary)
    later = next((row for row in cohorts if row["source"] == "prospective"), None)
    return {
        "external": {row["cohort"]: _figures(row) for row in external},
        "external_pooled": overall,
        "replication": conclusion(overall),
        "prospective": later and _figures(later) | {"replication": conclusion(later)},
    }


def _figures(row: Row) -> Row:
    return {key: value for key, value in row.items() if key not in ("cohort", "source")}


def conclusion(row: Row | None) -> str:
    """What a cohort's C, or the pooled one, says of replication."""
    if row is None or row["c_index"] is None:
        return "not_tested"
    return "replicated" if row["c_lower"] > CHANCE_C else "not_shown"
