"""The in-sample results that papers report, each beside the same fit to shuffled outcomes."""

from prognotype.artifacts.results import Row, StoredResult, records
from prognotype.reporting.curves import survival_figure
from prognotype.reporting.figures import Figures
from prognotype.reporting.judgements import rivals

TITLE = "Apparent results"
ORDER = 90


def build(result: StoredResult, figures: Figures) -> Row | None:
    """Each method's in-sample results, if any fit to the whole cohort succeeded."""
    methods = result.rows("apparent")
    if not any(row["runs"] for row in methods):
        return None
    plan, figure = result.plan, None
    panels = {
        f"Apparent, {plan.primary}: {outcomes} outcomes": curves
        for outcomes, curves in result.table("apparent_curves").groupby("outcomes")
    }
    if panels:
        figure = figures.save("apparent_curves", survival_figure(panels, plan.endpoint, result.noun))
    scan = result.table("k_scan").groupby(["method", "k"], as_index=False)["silhouette"]
    return {
        "figure": figure,
        "methods": methods,
        "memorising": [row for row in methods if row["method"] != plan.primary and rivals(row["shuffled_p"])],
        "held_out": result.by_method("c_index"),
        "scan": records(scan.agg(["mean", "min", "max"])),
    }
