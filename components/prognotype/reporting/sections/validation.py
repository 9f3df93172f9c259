"""The first screen of ``prognotype validate``: how a saved model did in a new cohort."""

from prognotype.artifacts.publishing import VALIDATION
from prognotype.artifacts.results import Row, StoredResult
from prognotype.reporting.curves import survival_figure
from prognotype.reporting.figures import Figures
from prognotype.reporting.groups import reported_groups
from prognotype.reporting.wording import p_is

TITLE = "Findings"
ORDER = 0
SHOWN_IN = (VALIDATION,)


def build(result: StoredResult, figures: Figures) -> Row:
    """The curves by group, who was counted, and how many fell into each group."""
    curves, p, figure = result.table("external_curves"), result.summary["logrank_p"], None
    if len(curves):
        panel = {result.plan.study_name + ("" if p is None else f"\nLog-rank {p_is(p)}"): curves}
        drawn = survival_figure(panel, result.plan.endpoint, reported_groups(result))
        figure = figures.save("external_curves", drawn)
    return {"figure": figure, "flow": result.rows("flow"), "sizes": result.rows("external_subtypes")}
