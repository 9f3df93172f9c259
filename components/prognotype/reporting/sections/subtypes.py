"""Whether the groups are real: gaps between them, their stability, and how they match published labels."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from prognotype.artifacts.findings import ALPHA, CONSENSUS, MOLECULAR
from prognotype.artifacts.results import Row, StoredResult
from prognotype.reporting.curves import survival_figure
from prognotype.reporting.drawing import GREY, INK, MOST_VECTOR_MARKS, panels, with_legend, zoom
from prognotype.reporting.groups import Groups, method_groups, reported_groups
from prognotype.reporting.privacy import SMALLEST_SHOWN_LEVEL
from prognotype.reporting.sections import Figures, section
from prognotype.reporting.sections.biomarkers import labelled
from prognotype.reporting.wording import p_is

MARKERS_SHOWN, SETS_SHOWN = 8, 3
ROUNDING = 1e-5
MOST_PIXELS = 500


@section(5, "Molecular subtypes", is_open=True)
def molecular_section(result: StoredResult, figures: Figures) -> Row | None:
    """Each gap that was found without survival, then the survival and markers of the groups, if any."""
    finding, gaps = result.findings.molecular_subtypes, result.rows("molecular_gaps")
    if finding.structure == "not_tested" or not (gaps or finding.sizes):
        return None
    groups, panel = method_groups(result, MOLECULAR, len(finding.sizes)), {}
    if finding.survival_test and finding.sizes:
        panel = {f"Held-out patients\n{p_is(finding.survival_test.p)}": result.table("molecular_curves")}
    return {
        "groups": groups,
        "gaps": gaps,
        "valleys": gaps and figures.save("molecular_places", _valleys(result.table("molecular_places"))),
        "curves": figures.draw("molecular_curves", survival_figure, panel, result.plan.endpoint, groups),
        "markers": _markers(result) if finding.structure == "distinct" else [],
    }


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
    markers, sets = result.table("molecular_markers"), result.table("molecular_pathways")
    markers, sets = markers[markers["differential"]], sets[sets["q"] < ALPHA]
    markers, rows = markers.assign(way=np.where(markers["effect"] > 0, "up", "down")), []
    for (subtype, layer, way), features in markers.groupby(["subtype", "layer", "way"]):
        enriched = sets[(sets["layer"] == layer) & (sets["list"] == f"{way} in subtype {subtype}")]
        about = {"subtype": subtype, "layer": layer, "way": way, "count": len(features)}
        leading = labelled(features.head(MARKERS_SHOWN))["label"]
        rows.append(about | {"features": leading, "sets": enriched.nsmallest(SETS_SHOWN, "q")["gene_set"]})
    return rows


@section(55, "Published labels", only_with="published_counts")
def published_section(result: StoredResult, figures: Figures) -> Row:
    """Each label's figures, and its cross-table with each method's groups, less the rare levels."""
    pairs, counts = result.rows("published_agreement"), result.table("published_counts")
    for pair in pairs:
        cells = counts[(counts["label"] == pair["label"]) & (counts["method"] == pair["method"])]
        table = cells.pivot(index="level", columns="subtype", values="patients").fillna(0).astype(int)
        shown = table[table.sum(axis=1) >= SMALLEST_SHOWN_LEVEL]
        groups = method_groups(result, pair["method"], int(table.columns.max()) + 1)
        pair["names"] = [groups.name(subtype) for subtype in table.columns]
        pair["lines"] = shown.reset_index().to_numpy(object).tolist()
        pair["has_rare_levels"] = len(shown) < len(table)
    return {"labels": result.rows("published_labels"), "pairs": pairs}


@section(70, "Structure and stability")
def structure_section(result: StoredResult, figures: Figures) -> Row | None:
    """The valley, the embedding and the Rand indices, if any method gave groups."""
    if not (stability := [row for row in result.rows("stability") if row["k"]]):
        return None
    is_tested, embedding = result.findings.separation.structure != "not_tested", None
    separation = figures.save("separation", _places(result)) if is_tested else None
    if "embedding" in result.tables:
        points = result.with_labels(result.table("embedding"))
        # Where the codes lie on one line, the second axis would magnify rounding errors.
        if points["across"].abs().max() > ROUNDING * points["between"].abs().max():
            embedding = figures.save("embedding", _scatter(points, reported_groups(result)))
    pairs = {(row["method"], row["other_method"]): row for row in result.rows("method_agreement")}
    return {"separation": separation, "embedding": embedding, "stability": stability, "pairs": pairs}


def _places(result: StoredResult) -> Figure:
    table, finding = result.table("separation"), result.findings.separation
    figure, (plot,) = panels(1, (4.7, 3))
    places, groups = dict(list(table.groupby("subtype")["place"])), reported_groups(result)
    looks: Row = {"color": list(map(groups.colour, places)), "label": list(map(groups.name, places))}
    plot.hist(list(places.values()), bins=30, stacked=True, histtype="stepfilled", **looks)
    if finding.structure == "distinct" and finding.valley is not None:
        plot.axvline(finding.valley, color=INK, linestyle=":", linewidth=1)
    plot.set(xlabel="Place from the lowest to the highest risk profile (SD)", ylabel="Held-out patients")
    plot.yaxis.set_major_locator(MaxNLocator(5, integer=True))
    return with_legend(figure, order=map(groups.name, places))


def _scatter(points: pd.DataFrame, groups: Groups) -> Figure:
    figure, (plot,) = panels(1, (4.7, 3))
    for subtype, group in points.groupby("subtype"):
        look: Row = {"color": groups.colour(subtype), "label": groups.name(subtype), "alpha": 0.7, "mew": 0}
        dense = len(group) > MOST_VECTOR_MARKS
        plot.plot(group["between"], group["across"], "o", ms=4 * zoom(), rasterized=dense, **look)
    plot.set(xlabel="Codes, from the lowest to the highest risk (apparent)", ylabel="Leading other component")
    return with_legend(figure)


@section(72, "Consensus clustering")
def consensus_section(result: StoredResult, figures: Figures) -> Row | None:
    """How often each pair of patients stays together, and the ambiguity at each k, if the method ran."""
    if "consensus_matrix" not in result.tables:
        return None
    matrix = np.stack(result.table("consensus_matrix")["consensus"])
    step, (figure, (plot,)) = 1 + len(matrix) // MOST_PIXELS, panels(1, (4.4, 3.6))
    figure.colorbar(plot.imshow(matrix[::step, ::step], cmap="Blues", vmin=0, vmax=1), label="Consensus")
    plot.set(xticks=[], yticks=[], xlabel="Patients, by cluster")
    scores = [row for row in result.rows("scores_by_k") if row["method"] == CONSENSUS]
    return {"figure": figures.save("consensus_matrix", figure), "scores": scores}
