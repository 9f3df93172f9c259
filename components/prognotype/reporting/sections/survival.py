"""Median survival, the rates at each horizon and the follow-up, by group."""

from prognotype.artifacts.findings import MOLECULAR
from prognotype.artifacts.results import Row, StoredResult
from prognotype.core.study import DAYS_IN, TimeUnit
from prognotype.reporting.curves import time_unit
from prognotype.reporting.figures import Figures
from prognotype.reporting.groups import method_groups, model_groups, reported_groups
from prognotype.reporting.wording import ABSENT, number, percent, upper_first

TITLE = "Survival"
ORDER = 25


def build(result: StoredResult, figures: Figures) -> Row:
    """A block of lines for the study's groups, its molecular subtypes and each external cohort."""
    unit = time_unit(result.table("outcomes")["day"].max()).unit
    horizons = result.table("survival_rates")["horizon"].unique()
    headings = ["", "Patients", "Events", f"Median, {unit}", *(f"At {name}" for name in horizons)]
    sources = {
        "study": (f"{result.label_role or ''} {result.noun}s".replace("_", "-"), reported_groups(result)),
        "molecular": ("found without survival", method_groups(result, MOLECULAR, 0)),
        "external": ("", model_groups(result)),
    }
    rates: dict[tuple[object, ...], list[str]] = {}
    for row in result.rows("survival_rates"):
        share, lower, upper = (percent(row[key]) for key in ("survival", "lower", "upper"))
        cell = ABSENT if share == ABSENT else f"{share} ({lower[:-1]} to {upper[:-1]})"
        rates.setdefault((row["source"], row["cohort"], row["subtype"]), []).append(cell)
    blocks: dict[str, list[list[object]]] = {}
    for row in result.rows("survival_summary"):
        title, groups = sources[row["source"]]
        name = "All" if row["subtype"] is None else groups.name(row["subtype"])
        median, follow_up = _time(row, "median", "", unit), _time(row, "follow_up", "follow_up_", unit)
        at_horizons = rates[row["source"], row["cohort"], row["subtype"]]
        line = [name, row["patients"], row["events"], median, *at_horizons, follow_up]
        blocks.setdefault(row["cohort"] or upper_first(title.strip()), []).append(line)
    return {"headings": [*headings, f"Follow-up, {unit}"], "blocks": blocks}


def _time(row: Row, key: str, prefix: str, unit: TimeUnit) -> str:
    days, digits = (row[name] for name in (key, f"{prefix}lower", f"{prefix}upper")), int(unit != "days")
    median, lower, upper = ("NR" if day is None else number(day / DAYS_IN[unit], digits) for day in days)
    return f"{median} ({lower} to {upper})"
