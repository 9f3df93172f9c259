"""The in-sample results that papers report, each beside the same fit to shuffled outcomes."""

from dataclasses import replace

from prognotype.artifacts.results import Row, StoredResult, records
from prognotype.reporting.curves import survival_figure
from prognotype.reporting.figures import Figures
from prognotype.reporting.groups import model_groups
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
        # The author's names are for the real groups, and not for those of shuffled outcomes.
        groups = model_groups(result)
        shuffled = [replace(groups, k=rows["subtype"].max() + 1, chosen={}) for rows in panels.values()]
        drawn = survival_figure(panels, plan.endpoint, groups, *shuffled[1:])
        figure = figures.save("apparent_curves", drawn)
    scan = result.table("k_scan").groupby(["method", "k"], as_index=False)["silhouette"]
    return {
        "figure": figure,
        "methods": methods,
        "memorising": [row for row in methods if row["method"] != plan.primary and rivals(row["shuffled_p"])],
        "held_out": result.by_method("c_index"),
        "scan": records(scan.agg(["mean", "min", "max"])),
    }
