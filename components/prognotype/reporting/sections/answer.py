"""The first screen: the findings in plain words, beside the held-out survival curves."""

from prognotype.artifacts.findings import CHANCE_C
from prognotype.artifacts.results import Row, StoredResult
from prognotype.reporting.curves import curves_title, survival_figure
from prognotype.reporting.figures import Figures
from prognotype.reporting.groups import reported_groups
from prognotype.reporting.headline import headline
from prognotype.reporting.sections.calibration import horizons_without_gain

TITLE = "Findings"
ORDER = 0


def build(result: StoredResult, figures: Figures) -> Row:
    """The survival curves, and the numbers behind each answer."""
    plan, curves = result.plan, result.table("survival_curves")
    figure = None
    if len(curves):
        drawn = survival_figure({curves_title(result): curves}, plan.endpoint, reported_groups(result))
        figure = figures.save("survival_curves", drawn)
    apparent = result.by_method("apparent")[plan.primary]
    external = [row["c_lower"] for row in result.summary["external"].values() if row["c_index"] is not None]
    methods = result.by_method("c_index")
    return {
        "figure": figure,
        "groups": curves["subtype"].nunique(),
        "primary": methods[plan.primary],
        "methods": methods,
        "ahead": [row for row in methods.values() if round(row["difference"] or 0, 3) > 0],
        "apparent": apparent,
        "headline": headline(result, result.findings),
        "cohorts_beating_chance": sum(lower > CHANCE_C for lower in external),
        "associations": [row for row in result.rows("confounding") if row["strong"]],
        "whole_sites": result.rows("site_c_index"),
        "no_better": horizons_without_gain(result),
        "replicates": result.rows("replicates"),
    }
