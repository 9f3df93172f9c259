"""Whether the groups are separate, how they lie in the embedding, and how stable they are."""

import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from prognotype.artifacts.results import Row, StoredResult
from prognotype.reporting.drawing import INK, MOST_VECTOR_MARKS, colour
from prognotype.reporting.figures import Figures
from prognotype.reporting.wording import upper_first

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
            drawn["embedding"] = figures.save("embedding", _scatter(points, result.noun))
    return drawn | {"stability": stability}


def _places(result: StoredResult) -> Figure:
    table, finding = result.table("separation"), result.findings.separation
    figure = Figure(figsize=(4.7, 3.2))
    plot = figure.subplots()
    places = dict(list(table.groupby("subtype")["place"]))
    plot.hist(
        list(places.values()),
        bins=30,
        stacked=True,
        histtype="stepfilled",
        color=[colour(subtype) for subtype in places],
        label=[f"{upper_first(result.noun)} {subtype}" for subtype in places],
    )
    if finding.structure == "distinct" and finding.valley is not None:
        plot.axvline(finding.valley, color=INK, linestyle=":", linewidth=1)
    plot.set(xlabel="Place from the lowest to the highest risk profile (SD)", ylabel="Held-out patients")
    plot.yaxis.set_major_locator(MaxNLocator(5, integer=True))
    figure.legend(loc="outside upper center", ncols=3, reverse=True)
    return figure


def _scatter(points: pd.DataFrame, noun: str) -> Figure:
    figure = Figure(figsize=(4.7, 3.2))
    plot = figure.subplots()
    for subtype, group in points.groupby("subtype"):
        x, y, name = group["between"], group["across"], f"{upper_first(noun)} {subtype}"
        dense = len(group) > MOST_VECTOR_MARKS
        plot.plot(x, y, "o", color=colour(subtype), alpha=0.7, ms=4, mew=0, label=name, rasterized=dense)
    plot.set(xlabel="Codes, from the lowest to the highest risk (apparent)", ylabel="Leading other component")
    figure.legend(loc="outside upper center", ncols=3)
    return figure
