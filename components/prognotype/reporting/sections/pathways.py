"""The gene sets that each list of genes, and each module, is rich in."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from prognotype.artifacts.findings import ALPHA
from prognotype.artifacts.results import Row, StoredResult
from prognotype.reporting.biology import skipped
from prognotype.reporting.drawing import SLATE
from prognotype.reporting.figures import Figures
from prognotype.reporting.wording import SMALLEST_P, shortened

TITLE = "Pathways"
ORDER = 86
LISTS_DRAWN = 9
SETS_DRAWN = 4
EASE_LIMIT = 0.1


def build(result: StoredResult, figures: Figures) -> Row | None:
    """The enriched gene sets, or the reason why none were tested."""
    if skipped(result, "biomarkers"):
        return None
    table = result.table("enrichment")
    table = table.assign(list=table["list"].str.replace("subtype", result.noun))
    enriched = table[table["q"] < ALPHA]
    novel = table[table["list"] == "novel"]
    return {
        "reason": skipped(result, "enrichment"),
        "mapping": result.rows("gene_mapping"),
        "figure": figures.save("enrichment", _bars(_leading(table, result))) if len(enriched) else None,
        "sets": len(enriched.drop_duplicates(["collection", "gene_set"])),
        "lists": len(enriched.drop_duplicates(["layer", "list"])),
        "novel": {"ease": (novel["ease"] < EASE_LIMIT).sum(), "corrected": (novel["ease_q"] < ALPHA).sum()},
    }


def _leading(table: pd.DataFrame, result: StoredResult) -> list[pd.DataFrame]:
    """The best sets of each list. Modules come last, those closest to the subtypes first."""
    modules = result.table("module_significance").sort_values("gene_significance", ascending=False)
    places = {f"{module} module": place for place, module in enumerate(modules["module"], start=1)}
    lists = [
        sets[sets["q"] < ALPHA].nsmallest(SETS_DRAWN, "q")
        for _, sets in table.groupby(["layer", "list"], sort=False)
    ]
    return sorted(filter(len, lists), key=lambda sets: places.get(sets["list"].iloc[0], 0))[:LISTS_DRAWN]


def _bars(lists: list[pd.DataFrame]) -> Figure:
    figure = Figure(figsize=(10, 0.6 + 0.18 * sum(len(sets) + 1.5 for sets in lists)))
    plot = figure.subplots()
    top = 0.0
    for sets in lists:
        lines = top + 1 + np.arange(len(sets))
        title = f"{shortened(sets['layer'].iloc[0], 30)}: {sets['list'].iloc[0]}"
        plot.annotate(title, (0, top), xytext=(4, 0), textcoords="offset points", va="center", weight="bold")
        bars = plot.barh(lines, -np.log10(sets["q"].clip(lower=SMALLEST_P)), color=SLATE)
        shares = [f"{row.overlap} of {row.set_size}" for row in sets.itertuples()]
        plot.bar_label(bars, shares, padding=3, fontsize=7.5)
        top = lines[-1] + 1.5
    names = [shortened(name, 68) for sets in lists for name in sets["gene_set"]]
    plot.set_yticks([bar.get_center()[1] for bars in plot.containers for bar in bars], names, fontsize=8)
    plot.set(xlabel="\N{MINUS SIGN}log10 q (descriptive)", ylim=(top - 0.8, -0.8))
    plot.margins(x=0.12)
    plot.tick_params(axis="y", length=0)
    return figure
