"""Modules of co-expressed genes, their links to the subtypes, and their hubs."""

import numpy as np
import pandas as pd
from matplotlib.colors import is_color_like, to_rgba_array
from matplotlib.figure import Figure

from prognotype.artifacts.findings import ALPHA
from prognotype.artifacts.results import Row, StoredResult, records
from prognotype.reporting.biology import labelled, skipped
from prognotype.reporting.drawing import INK, PAGE, SLATE, figure_width, panels, text_width, wrapped
from prognotype.reporting.figures import Figures
from prognotype.reporting.groups import model_groups
from prognotype.reporting.wording import number, p_value

TITLE = "Co-expression modules"
ORDER = 84
MODULES_SHOWN = 25
GENES_SHOWN = 5


def build(result: StoredResult, figures: Figures) -> Row | None:
    """The modules closest to the subtypes, or the reason why there are none."""
    if skipped(result, "biomarkers"):
        return None
    if reason := skipped(result, "modules"):
        return {"reason": reason}
    genes, modules = labelled(result.table("modules")), result.table("module_significance")
    modules, enrichment = modules[modules["module"] != "grey"], result.table("enrichment")
    shown = modules.sort_values("gene_significance", ascending=False, kind="stable").head(MODULES_SHOWN)
    drawn: Row = {"correlations": None, "significance": None}
    if len(shown):
        drawn["correlations"] = figures.save("module_correlations", _correlations(result, shown))
        drawn["significance"] = figures.save("module_significance", _significance(shown))
    return drawn | {
        "reason": None,
        "dendrogram": figures.save("dendrogram", _dendrogram(result.table("dendrogram"), genes)),
        "layer": genes["layer"].iloc[0],
        "genes": len(genes),
        "unassigned": (genes["module"] == "grey").sum(),
        "count": len(modules),
        "power": records(result.table("soft_power").query("chosen"))[0],
        "hubs": genes["hub"].sum(),
        "both": genes.query("hub and differential").sort_values("gene_significance")["label"].tolist()[::-1],
        "modules": [row | _portrait(row["module"], genes, enrichment) for row in records(shown)],
    }


def _portrait(module: str, genes: pd.DataFrame, enrichment: pd.DataFrame) -> Row:
    members = genes[genes["module"] == module]
    enriched = enrichment[(enrichment["list"] == f"{module} module") & (enrichment["q"] < ALPHA)]
    return {
        "colour": _colour(module),
        "central": members["label"][members["membership"].abs().nlargest(GENES_SHOWN).index].tolist(),
        "pathway": next(iter(enriched.sort_values("p")["gene_set"]), None),
    }


def _colour(module: str) -> str:
    """The smallest of very many modules have numbers for names."""
    return "#c8c8c8" if module == "grey" else module if is_color_like(module) else "slategrey"


def _dendrogram(joins: pd.DataFrame, genes: pd.DataFrame) -> Figure:
    figure, (tree,) = panels(1, (PAGE, 3))
    bar = tree.inset_axes((0, -0.11, 1, 0.1), sharex=tree)
    # A gene hangs a little below its join, as is usual, and not all the way down to zero.
    hanging = joins["height"] - 0.04 * max(np.ptp(joins["height"]), 1e-3)
    x = joins[["left", "left", "right", "right"]].to_numpy()
    y = [joins["left_height"].fillna(hanging), *[joins["height"]] * 2, joins["right_height"].fillna(hanging)]
    # One line with a gap after each join is far smaller and quicker than a line for each.
    gaps = np.full(len(joins), np.nan)
    tree.plot(np.column_stack([x, gaps]).ravel(), np.column_stack([*y, gaps]).ravel(), color=INK, lw=0.3)
    tree.set(ylabel="1 \N{MINUS SIGN} topological overlap")
    colours = to_rgba_array([_colour(module) for module in genes.sort_values("leaf")["module"]])
    bar.imshow(colours[None])
    bar.set(xticks=[], yticks=[0], yticklabels=["Module"], xlabel="Genes")
    bar.spines[:].set_visible(False)
    tree.spines["bottom"].set_visible(False)
    tree.xaxis.set_visible(False)
    return figure


def _correlations(result: StoredResult, shown: pd.DataFrame) -> Figure:
    table = result.table("module_correlations")
    wide = table.pivot(index="module", columns="subtype").loc[shown["module"]]
    r, p = wide["correlation"], wide["p"]
    wanted, groups = max(4.9, 1.2 + 1.2 * r.shape[1]), model_groups(result)
    cell = (figure_width(wanted) - 0.2 - max(map(text_width, r.index))) / r.shape[1]
    separator = " " if cell > 1.1 else "\n"
    figure, (plot,) = panels(1, (wanted, 0.7 + (0.24 if cell > 1.1 else 0.34) * len(r)))
    plot.imshow(r, cmap="RdBu_r", vmin=-1, vmax=1)
    for (line, column), value in np.ndenumerate(r):
        text = f"{number(value)}{separator}({p_value(p.iat[line, column])})"
        shade = "white" if abs(value) > 0.6 else INK
        plot.text(column, line, text, ha="center", va="center", color=shade, size="small")
    plot.set_xticks(range(r.shape[1]), [wrapped(groups.name(subtype), cell - 0.05) for subtype in r.columns])
    plot.set_yticks(range(len(r)), r.index)
    plot.tick_params(length=0)
    plot.spines[:].set_visible(False)
    return figure


def _significance(shown: pd.DataFrame) -> Figure:
    figure, (plot,) = panels(1, (4.9, 0.7 + 0.24 * len(shown)))
    look: Row = {"edgecolor": INK, "linewidth": 0.4, "error_kw": {"ecolor": SLATE, "linewidth": 1}}
    look["color"] = [_colour(module) for module in shown["module"]]
    plot.barh(shown["module"], shown["gene_significance"], xerr=shown["standard_error"], **look)
    plot.locator_params(axis="x", nbins=6, steps=[1, 2, 5, 10])
    plot.set(xlabel="Mean gene significance", ylim=(len(shown) - 0.5, -0.5))
    return figure
