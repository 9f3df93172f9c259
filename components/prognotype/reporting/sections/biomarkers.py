"""The ranked biomarkers of the primary method's subtypes, with the evidence for each."""

from html import unescape

import pandas as pd
from matplotlib.figure import Figure

from prognotype.artifacts.findings import ALPHA
from prognotype.artifacts.results import Row, StoredResult, records
from prognotype.core.kinds import KINDS
from prognotype.reporting.biology import labelled, skipped
from prognotype.reporting.curves import halves_figure
from prognotype.reporting.drawing import label
from prognotype.reporting.figures import Figures, SavedFigure
from prognotype.reporting.groups import model_groups, reported_groups
from prognotype.reporting.heatmap import annotations, heatmap_figure
from prognotype.reporting.privacy import rare_levels
from prognotype.reporting.volcanoes import volcano_figure
from prognotype.reporting.wording import number, shortened

TITLE = "Biomarkers"
ORDER = 80
SHOWN_IN_ALL = 40
MOST_VOLCANOES = 12


def build(result: StoredResult, figures: Figures) -> Row:
    """The shortlist and its figures, or the reason why there is none."""
    if reason := skipped(result, "biomarkers"):
        return {"reason": reason}
    biomarkers, counts = labelled(result.table("biomarkers")), result.table("differential_counts")
    shortlist = biomarkers[biomarkers["shortlist"]]
    each = min(10, max(3, SHOWN_IN_ALL // max(shortlist["layer"].nunique(), 1)))
    is_carried = not figures.is_styled and _carries_heatmap(result)
    heatmap = figures.carry_over("heatmap") if is_carried else _heatmap(result, figures)
    drawn: Row = {"heatmap": heatmap, "is_carried": is_carried, "curves": None}
    if len(result.table("feature_curves")):
        drawn["curves"] = figures.save("feature_curves", _curves(result, shortlist))
    volcanoes = volcano_figure(
        result.table("differential"), counts.head(MOST_VOLCANOES), model_groups(result)
    )
    return drawn | {
        "reason": None,
        "volcano": figures.save("differential", volcanoes),
        "most_volcanoes": MOST_VOLCANOES,
        "total": len(biomarkers),
        "layers": {layer: records(rows.head(each)) for layer, rows in shortlist.groupby("layer", sort=False)},
        "counts": records(counts),
        "subtypes": counts["subtype"].unique().tolist(),
        "has": {
            name: biomarkers[name].notna().any() for name in ("module", "shuffled_frequency", "replicated")
        }
        | {"odds_ratio": (counts["unit"] == "log2 odds ratio").any()}
        | {"copy_number": any(KINDS[kind].in_segments for kind in result.table("layers")["kind"])},
        "replication": _replication(result, biomarkers),
    }


def _heatmap(result: StoredResult, figures: Figures) -> SavedFigure | None:
    if (scores := labelled(result.table("heatmap"))).empty:
        return None
    # An earlier release's table is in the order of other labels.
    scores["line"] = scores.groupby(["layer", "feature"], sort=False).ngroup()
    scores = result.with_labels(scores).sort_values(["line", "subtype"])
    return figures.save("heatmap", heatmap_figure(scores, annotations(result), reported_groups(result)))


def _carries_heatmap(result: StoredResult) -> bool:
    """Whether the heatmap's bars were never stored, and none of them can name a value of too few patients."""
    if "clinical" in result.tables or not (stored := result.read("figures/heatmap.svg")):
        return False
    svg, cohort = unescape(stored.decode()), result.table("characteristics").query("subtype.isna()")
    drawn = cohort.loc[[f">{shortened(name, 22)}<" in svg for name in cohort["variable"]]]
    # A number is drawn in quarters, unless it has only a few values, whose counts were not stored.
    in_quarters = svg.count("\N{LESS-THAN OR EQUAL TO}") >= 4 * drawn["level"].isna().sum()
    return in_quarters and set(drawn["variable"]).isdisjoint(name for name, _ in rare_levels(result))


def _replication(result: StoredResult, biomarkers: pd.DataFrame) -> Row:
    tests = result.table("replication")
    candidates = tests["candidate"]
    cohorts = tests.assign(agreeing=candidates & tests["same_direction"]).groupby("cohort", sort=False)
    totals = cohorts[["candidate", "agreeing", "nominal", "replicated"]].sum().assign(measured=cohorts.size())
    replicated = biomarkers[biomarkers["replicated"].fillna(False)]
    return {
        "reason": skipped(result, "replication"),
        "cohorts": records(totals.assign(by_chance=totals["candidate"] * ALPHA / 2).reset_index()),
        "names": replicated["label"].tolist(),
    }


def _curves(result: StoredResult, shortlist: pd.DataFrame) -> Figure:
    about = shortlist.set_index(["layer", "feature"])
    panels = []
    for (layer, feature), halves in result.table("feature_curves").groupby(["layer", "feature"], sort=False):
        name, ratio = about.loc[(layer, feature), ["label", "hazard_ratio"]]
        panels.append((f"{name} ({label(layer)})\nHR {number(ratio)}", halves))
    return halves_figure(panels, result.plan.endpoint)
