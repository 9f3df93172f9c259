"""A fixed model in each new cohort: adjusted hazard ratios, added value, calibration and net benefit."""

import pandas as pd

from prognotype.artifacts.publishing import RESULT, VALIDATION
from prognotype.artifacts.results import Row, StoredResult
from prognotype.reporting.figures import Figures
from prognotype.reporting.groups import model_groups
from prognotype.reporting.privacy import rare_levels
from prognotype.reporting.sections.calibration import calibration_figure
from prognotype.reporting.sections.decisions import decision_figure
from prognotype.reporting.sections.hazards import with_terms
from prognotype.reporting.validation import no_call_reasons

TITLE = "Adjusted estimates and calibration in new cohorts"
ORDER = 76
SHOWN_IN = (RESULT, VALIDATION)


def build(result: StoredResult, figures: Figures) -> Row | None:
    """The primary method's tables, cohort by cohort, and two figures for them all."""
    added, groups = result.table("external_added_value"), result.table("external_calibration")
    curves, rare = result.table("external_decisions"), rare_levels(result, "external_characteristics")
    calls = [call for call in result.rows("external_calls") if call["method"] == result.plan.primary]
    tables = {
        "ratios": with_terms(result.rows("external_hazard_ratios"), rare, model_groups(result)),
        "added": result.rows("external_added_value"),
        "horizons": result.rows("external_horizons"),
        "calls": [call for call in calls if (call["source"], call["tissue"]) == ("external", "tumour")],
    }
    cohorts = {}
    for name in dict.fromkeys(call["cohort"] for call in tables["calls"]):
        theirs = {key: [row for row in rows if row["cohort"] == name] for key, rows in tables.items()}
        cohorts[name] = theirs | {"reasons": no_call_reasons(theirs["calls"])}

    def titled(table: pd.DataFrame) -> pd.DataFrame:
        return table.assign(horizon=table["horizon"] + " in " + table["cohort"]) if len(added) > 1 else table

    context: Row = {"cohorts": cohorts, "calibration": None, "decisions": None}
    if len(groups := groups.dropna(subset="observed")):
        drawn = calibration_figure(titled(groups), result.plan.endpoint)
        context["calibration"] = figures.save("external_calibration", drawn)
    if len(curves):
        context["decisions"] = figures.save("external_decisions", decision_figure(titled(curves)))
    return context if cohorts else None
