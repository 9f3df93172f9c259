"""The gaps that were found without survival, and the survival and markers of the groups between them."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from prognotype.artifacts.findings import ALPHA, MOLECULAR
from prognotype.artifacts.results import Row, StoredResult
from prognotype.reporting.biology import labelled
from prognotype.reporting.curves import survival_figure
from prognotype.reporting.drawing import GREY, INK, panels
from prognotype.reporting.figures import Figures
from prognotype.reporting.groups import method_groups
from prognotype.reporting.wording import p_is

TITLE = "Molecular subtypes"
ORDER = 5
MARKERS_SHOWN, SETS_SHOWN = 8, 3


def build(result: StoredResult, figures: Figures) -> Row | None:
    """Each gap with its valley, then the groups, if there are any."""
    finding, gaps = result.findings.molecular_subtypes, result.rows("molecular_gaps")
    if finding.structure == "not_tested" or not (gaps or finding.sizes):
        return None
    groups = method_groups(result, MOLECULAR, len(finding.sizes))
    context: Row = {"groups": groups, "gaps": gaps, "valleys": None, "curves": None, "markers": []}
    if gaps:
        context["valleys"] = figures.save("molecular_places", _valleys(result.table("molecular_places")))
    if finding.survival_test and finding.sizes:
        panel = {f"Held-out patients\n{p_is(finding.survival_test.p)}": result.table("molecular_curves")}
        curves = survival_figure(panel, result.plan.endpoint, groups)
        context["curves"] = figures.save("molecular_curves", curves)
    return context | {"markers": _markers(result)} if finding.structure == "distinct" else context


def _valleys(places: pd.DataFrame) -> Figure:
    count = places["gap"].nunique()
    figure, plots = panels(count, (4.4, 2.1), 1 + count // 4)
    for plot, (gap, patients) in zip(plots, places.dropna(subset="place").groupby("gap"), strict=True):
        sides = [patients.loc[patients["side"] == side, "place"] for side in (False, True)]
        plot.hist(sides, bins=40, stacked=True, histtype="stepfilled", color=[GREY, INK])
        plot.set(title=f"Gap {gap}", xlabel="Place on the gap's axis (SD)", ylabel="Patients")
    return figure


def _markers(result: StoredResult) -> list[Row]:
    """A row per subtype, layer and direction: the count of markers, the leading ones and their gene sets."""
    markers, sets = labelled(result.table("molecular_markers")), result.table("molecular_pathways")
    markers = markers.assign(way=np.where(markers["effect"] > 0, "up", "down"))[markers["differential"]]
    rows = []
    for (subtype, layer, way), features in markers.groupby(["subtype", "layer", "way"]):
        enriched = sets[(sets["layer"] == layer) & (sets["list"] == f"{way} in subtype {subtype}")]
        names = enriched.loc[enriched["q"] < ALPHA].nsmallest(SETS_SHOWN, "q")["gene_set"]
        about = {"subtype": subtype, "layer": layer, "way": way, "count": len(features)}
        leading = features["label"].head(MARKERS_SHOWN).tolist()
        rows.append(about | {"features": leading, "sets": names.tolist()})
    return rows
