"""Whether the groups are separate, how they lie in the embedding, and how stable they are."""

import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from prognotype.artifacts.results import Row, StoredResult
from prognotype.reporting.drawing import INK, MOST_VECTOR_MARKS, legend_above, panels, zoom
from prognotype.reporting.figures import Figures
from prognotype.reporting.groups import Groups, reported_groups

TITLE = "Structure and stability"
ORDER = 70
ROUNDING = 1e-5


def build(result: StoredResult, figures: Figures) -> Row | None:
    """The valley, the embedding and the Rand indices, if any method gave groups."""
    stability = [row for row in result.rows("stability") if row["k"]]
    if not stability:
        return None
    drawn: Row = {"separation": None, "embedding": None}
    if result.findings.separation.structure != "not_tested":
        drawn["separation"] = figures.save("separation", _places(result))
    if "embedding" in result.tables:
        points = result.with_labels(result.table("embedding"))
        # Where the codes lie on one line, the second axis would magnify rounding errors.
        if points["across"].abs().max() > ROUNDING * points["between"].abs().max():
            drawn["embedding"] = figures.save("embedding", _scatter(points, reported_groups(result)))
    pairs = {(row["method"], row["other_method"]): row for row in result.rows("method_agreement")}
    return drawn | {"stability": stability, "pairs": pairs}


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
    legend_above(figure, plot, order=map(groups.name, places))
    return figure


def _scatter(points: pd.DataFrame, groups: Groups) -> Figure:
    figure, (plot,) = panels(1, (4.7, 3))
    for subtype, group in points.groupby("subtype"):
        look: Row = {"color": groups.colour(subtype), "label": groups.name(subtype), "alpha": 0.7, "mew": 0}
        dense = len(group) > MOST_VECTOR_MARKS
        plot.plot(group["between"], group["across"], "o", ms=4 * zoom(), rasterized=dense, **look)
    plot.set(xlabel="Codes, from the lowest to the highest risk (apparent)", ylabel="Leading other component")
    legend_above(figure, plot)
    return figure
