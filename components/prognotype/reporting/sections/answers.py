"""The first screen: the findings of a run or a validation in plain words, and what changed since the last."""

from prognotype.artifacts.findings import CHANCE_C
from prognotype.artifacts.publishing import VALIDATION
from prognotype.artifacts.results import Row, StoredResult
from prognotype.reporting.curves import logrank_figure, survival_figure
from prognotype.reporting.groups import cohort_groups, reported_groups
from prognotype.reporting.sections import Figures, section
from prognotype.reporting.sections.accuracy import horizons_without_gain
from prognotype.reporting.summary import headline, run_record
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


@section(0, "Findings", shown_in=(VALIDATION,))
def validation_section(result: StoredResult, figures: Figures) -> Row:
    """How a saved model did in a new cohort: the curves, who was counted, and the size of each group."""
    curves, cohort = result.table("external_curves"), result.summary | {"cohort": result.plan.study_name}
    names = cohort_groups(result, result.plan.study_name)
    figure = figures.draw("external_curves", logrank_figure, curves, cohort, names)
    return {
        "figure": figure,
        "flow": result.rows("flow"),
        "sizes": result.rows("external_subtypes"),
        "names": names,
    }


@section(10, "Since the last run", is_open=True)
def changes_section(result: StoredResult, figures: Figures) -> Row | None:
    """The earlier runs that a pipeline published to the same output, and this one. A local run has none."""
    summary = result.summary
    return {"earlier": summary["earlier_runs"], "now": run_record(summary)} if summary["run_number"] else None
