"""The first screen: the findings of a run in plain words."""

from prognotype.artifacts.findings import CHANCE_C
from prognotype.artifacts.results import Row, StoredResult
from prognotype.reporting.curves import survival_figure
from prognotype.reporting.groups import reported_groups
from prognotype.reporting.sections import Figures, section
from prognotype.reporting.sections.accuracy import horizons_without_gain
from prognotype.reporting.sections.cohorts import cohorts_answer
from prognotype.reporting.summary import headline
from prognotype.reporting.wording import estimate, p_is


@section(0, "Findings")
def answer_section(result: StoredResult, figures: Figures) -> Row:
    """The survival curves, and the numbers behind each answer."""
    plan, curves, methods = result.plan, result.table("survival_curves"), result.by_method("c_index")
    panel = {_curves_title(result): curves} if len(curves) else {}
    external = [row["c_lower"] for row in result.summary["external"].values() if row["c_index"] is not None]
    return {
        "figure": figures.draw(
            "survival_curves", survival_figure, panel, plan.endpoint, reported_groups(result)
        ),
        "cohorts": cohorts_answer(result, figures),
        "primary": methods[plan.primary],
        "methods": methods,
        "ahead": [row for row in methods.values() if round(row["difference"] or 0, 3) > 0],
        "apparent": result.by_method("apparent")[plan.primary],
        "headline": headline(result, result.findings),
        "cohorts_beating_chance": sum(lower > CHANCE_C for lower in external),
        "associations": [row for row in result.rows("confounding") if row["strong"]],
        "whole_sites": result.rows("site_c_index"),
        "no_better": horizons_without_gain(result),
        "replicates": result.rows("replicates"),
    }


def _curves_title(result: StoredResult) -> str:
    """Whose curves the main figure shows, with the verdict's p and the hazard ratio of the two end groups."""
    if result.label_role != "held_out":
        return f"Apparent (in sample), {result.plan.primary}"
    lines, verdict = [f"Held-out patients, {result.plan.primary}"], result.findings.verdict
    if verdict.p is not None:
        lines.append(f"{'Adjusted permutation' if verdict.artefact else 'Permutation'} {p_is(verdict.p)}")
    if ratios := [row for row in result.rows("hazard_ratios") if row["model"] == "unadjusted"]:
        contrast = reported_groups(result).contrast(ratios[-1]["contrast"])
        lines.append(f"HR {estimate(ratios[-1], 'hazard_ratio')}, {contrast}")
    return "\n".join(lines)
