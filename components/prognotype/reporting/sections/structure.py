"""Whether the groups are separate, how they lie in the embedding, and how stable they are."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from prognotype.artifacts.folder import read_table
from prognotype.reporting.drawing import INK, MOST_VECTOR_MARKS, colour
from prognotype.reporting.exports import Exports
from prognotype.reporting.results import Results, Row
from prognotype.reporting.wording import upper_first

TITLE = "Structure and stability"
ORDER = 70
ROUNDING = 1e-5


def build(results: Results, exports: Exports) -> Row | None:
    stability = [row for row in results.rows("stability") if row["k"]]
    if not stability:
        return None
    figures: Row = {"separation": None, "embedding": None}
    if results.findings.separation.structure != "not_tested":
        figures["separation"] = exports.figure("separation", _places(results))
    if (points := _embedding(results)) is not None:
        exports.table("embedding", points)
        # Where the codes lie on one line, the second axis would magnify rounding errors.
        if points["across"].abs().max() > ROUNDING * points["between"].abs().max():
            figures["embedding"] = exports.figure("embedding", _scatter(points, results.noun))
    return figures | {"stability": stability}


def _places(results: Results) -> Figure:
    table, finding = results.tables["separation"], results.findings.separation
    figure = Figure(figsize=(4.7, 3.2))
    plot = figure.subplots()
    places = dict(list(table.groupby("subtype")["place"]))
    plot.hist(
        list(places.values()),
        bins=30,
        stacked=True,
        histtype="stepfilled",
        color=[colour(subtype) for subtype in places],
        label=[f"{upper_first(results.noun)} {subtype}" for subtype in places],
    )
    if finding.structure == "distinct" and finding.valley is not None:
        plot.axvline(finding.valley, color=INK, linestyle=":", linewidth=1)
    plot.set(xlabel="Place from the lowest to the highest risk profile (SD)", ylabel="Held-out patients")
    plot.yaxis.set_major_locator(MaxNLocator(5, integer=True))
    figure.legend(loc="outside upper center", ncols=3, reverse=True)
    return figure


def _embedding(results: Results) -> pd.DataFrame | None:
    """The primary method's codes in two dimensions, from its first seed that has any.

    The leading principal components often miss the subtypes, so the first axis joins the end subtypes' means
    and the second is the leading component of what remains.
    """
    codes, calls = (read_table(results.subtypes, name) for name in ("codes", "predictions"))
    codes = codes[codes["method"] == results.plan.primary]
    codes = codes[codes["seed"].isin(codes["seed"].dropna().nsmallest(1))]
    both = codes.merge(calls[calls["role"] == "apparent"], on=["method", "seed", "patient"])
    if both.empty or len(both["code"].iloc[0]) < 2:
        return None
    x = np.stack(both["code"].to_list()).astype(float)
    x -= x.mean(axis=0)
    means = pd.DataFrame(x).groupby(both["subtype"]).mean().to_numpy()
    if not (axis := means[-1] - means[0]).any():
        return None
    axis /= np.linalg.norm(axis)
    directions, lengths, _ = np.linalg.svd(x - np.outer(x @ axis, axis), full_matrices=False)
    return both[["patient", "seed", "subtype"]].assign(between=x @ axis, across=directions[:, 0] * lengths[0])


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
