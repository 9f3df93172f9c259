"""The model beyond the study: in external cohorts, in patients who joined later, and as a small panel."""

import pandas as pd
from matplotlib.figure import Figure

from prognotype.artifacts.findings import CHANCE_C
from prognotype.artifacts.publishing import RESULT, VALIDATION
from prognotype.artifacts.results import Row, StoredResult, records
from prognotype.reporting.cohort_forest import cohort_forest
from prognotype.reporting.curves import logrank_figure
from prognotype.reporting.drawing import GREY, INK, OTHER_COLOURS, panels, with_legend
from prognotype.reporting.groups import cohort_groups
from prognotype.reporting.privacy import rare_levels
from prognotype.reporting.sections import Figures, section
from prognotype.reporting.sections.accuracy import calibration_figure, decision_figure
from prognotype.reporting.sections.patients import with_terms
from prognotype.reporting.summary import no_call_reasons


@section(75, "Other cohorts", is_open=True, shown_in=(RESULT, VALIDATION), only_with="external_pooled")
def external_section(result: StoredResult, figures: Figures) -> Row:
    """Each cohort's estimates and curves, and the pooled ones."""
    primary = result.plan.primary
    rows = result.rows("external")
    cohorts = [row for row in rows if row["method"] == primary or row["source"] == "prospective"]
    judged = [row for row in cohorts if row["c_index"] is not None]
    curves = []
    for number, row in enumerate(judged, start=1):
        name = f"external_curves_{number}"
        figure = logrank_figure(result.table(name), row, cohort_groups(result, row["cohort"]))
        curves.append((row, figures.save(name, figure)))
    pooled = result.by_method("external_pooled")
    overall = pooled[primary] if primary in pooled and pooled[primary]["cohorts"] > 1 else None
    external = [row for row in judged if row["source"] == "external"]
    later = [row for row in judged if row["source"] == "prospective"]
    pooled_line = [overall | {"cohort": "Pooled", "source": "pooled"}] if overall else []

    counts = result.table("external_subtypes")
    counts = counts[(counts["method"] == primary) & (counts["source"] == "external")]
    shared = result.table("external_shared").groupby(["cohort", "evidence"], sort=False, as_index=False)
    # A validation has its forest plot on the first screen.
    has_forest = judged and not result.is_validation
    return {
        "cohorts": cohorts,
        "lines": [*external, *pooled_line, *later],
        "forest": figures.save("external", cohort_forest(external, overall, later)) if has_forest else None,
        "curves": curves,
        "external": [row for row in rows if row["source"] == "external"],
        "pooled": pooled,
        "overall": overall,
        "shared": records(shared.size()),
        "tissues": records(counts) if (counts["tissue"] == "normal").any() else [],
    }


@section(
    76,
    "Adjusted estimates and calibration in new cohorts",
    shown_in=(RESULT, VALIDATION),
    only_with="external",
)
def estimates_section(result: StoredResult, figures: Figures) -> Row | None:
    """The primary method's ratios, added value and horizons, cohort by cohort, and two figures for all."""
    calls = [call for call in result.rows("external_calls") if call["method"] == result.plan.primary]
    tables = {
        "ratios": result.rows("external_hazard_ratios"),
        "added": records(result.table("external_added_value")),
        "horizons": result.rows("external_horizons"),
        "calls": [call for call in calls if (call["source"], call["tissue"]) == ("external", "tumour")],
    }
    rare = rare_levels(result, "external_characteristics")
    cohorts = {}
    for name in dict.fromkeys(call["cohort"] for call in tables["calls"]):
        theirs = {key: [row for row in rows if row["cohort"] == name] for key, rows in tables.items()}
        names = cohort_groups(result, name)
        cohorts[name] = theirs | {
            "ratios": with_terms(theirs["ratios"], rare, names),
            "reasons": no_call_reasons(theirs["calls"]),
            "noun": names.noun,
        }
    groups = result.table("external_calibration")
    curves = result.table("external_decisions")
    if len(tables["added"]) > 1:
        for table in (groups, curves):
            table["horizon"] += " in " + table["cohort"]
    groups = groups.dropna(subset="observed")
    calibration = figures.draw("external_calibration", calibration_figure, groups, result.plan.endpoint)
    decisions = figures.draw("external_decisions", decision_figure, curves)
    return {"cohorts": cohorts, "calibration": calibration, "decisions": decisions} if cohorts else None


@section(77, "A small panel", shown_in=(RESULT, VALIDATION))
def panel_section(result: StoredResult, figures: Figures) -> Row | None:
    """Each saved panel's features, and for the panel of risk its held-out figures by size."""
    saved = {name: _described(result, name) for name in ("panel", "subtype_panel") if result.rows(name)}
    sizes = [row for row in result.rows("panel_sizes") if row["c_index"] is not None]
    figure = figures.draw("panel_sizes", _by_size, pd.DataFrame(sizes))
    return {"panels": saved, "sizes": sizes, "figure": figure} if saved or sizes else None


def _described(result: StoredResult, name: str) -> Row:
    rows, about = result.rows(name), {row["model"].replace("-", "_"): row for row in result.rows("panels")}
    shares: dict[str, dict[str, float]] = {}
    for row in result.rows("panel_features") if name == "panel" else ():
        shares.setdefault(f"Chosen at {row['size']}", {})[row["feature"]] = row["chosen"] / row["folds"]
    return about.get(name, {"model": None, "agreement": None}) | {
        "rows": rows,
        "weights": [column for column in rows[0] if column.startswith("weight")],
        "cuts": [value for column, value in rows[0].items() if column.startswith("cut_")],
        "shares": shares,
    }


def _by_size(sizes: pd.DataFrame) -> Figure:
    figure, (accuracy, agreement) = panels(2, (3.8, 2.6))
    places = range(len(sizes))
    accuracy.axhline(CHANCE_C, color=GREY, linestyle="--", linewidth=1)
    accuracy.vlines(places, sizes["lower"], sizes["upper"], color=INK, linewidth=1)
    accuracy.plot(places, sizes["c_index"], "o-", color=INK, markersize=4, label="Panel")
    accuracy.plot(places, sizes["full_c_index"], color=OTHER_COLOURS[1], label="Full model")
    agreement.plot(places, sizes["correlation"], "o-", color=INK, markersize=4)
    accuracy.set(ylabel="Held-out C")
    agreement.set(ylabel="Correlation with the full model", ylim=(0, 1))
    for plot in (accuracy, agreement):
        plot.set(xticks=places, xticklabels=sizes["size"], xlabel="Features")
    return with_legend(figure)
