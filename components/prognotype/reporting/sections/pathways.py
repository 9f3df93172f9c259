"""The gene sets that each list of genes, and each module, is rich in."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from prognotype.artifacts.findings import ALPHA
from prognotype.reporting.biology import skipped
from prognotype.reporting.drawing import SLATE
from prognotype.reporting.exports import Exports
from prognotype.reporting.results import Results, Row, records
from prognotype.reporting.wording import SMALLEST_P, shortened

TITLE = "Pathways"
ORDER = 86
LISTS_DRAWN = 9
SETS_DRAWN = 4
EASE_LIMIT = 0.1


def build(results: Results, exports: Exports) -> Row | None:
    if skipped(results, "biomarkers"):
        return None
    table = results.tables["enrichment"]
    table = table.assign(list=table["list"].str.replace("subtype", results.noun))
    enriched = table[table["q"] < ALPHA]
    novel = table[table["list"] == "novel"]
    return {
        "reason": skipped(results, "enrichment"),
        "mapping": records(results.tables["gene_mapping"]),
        "figure": exports.figure("enrichment", _bars(_leading(table, results))) if len(enriched) else None,
        "sets": len(enriched.drop_duplicates(["collection", "gene_set"])),
        "lists": len(enriched.drop_duplicates(["layer", "list"])),
        "novel": {"ease": (novel["ease"] < EASE_LIMIT).sum(), "corrected": (novel["ease_q"] < ALPHA).sum()},
    }


def _leading(table: pd.DataFrame, results: Results) -> list[pd.DataFrame]:
    """The best sets of each list. Modules come last, those closest to the subtypes first."""
    modules = results.tables["module_significance"].sort_values("gene_significance", ascending=False)
    places = {f"{module} module": place for place, module in enumerate(modules["module"], start=1)}
    lists = [
        own[own["q"] < ALPHA].nsmallest(SETS_DRAWN, "q")
        for _, own in table.groupby(["layer", "list"], sort=False)
    ]
    return sorted(filter(len, lists), key=lambda own: places.get(own["list"].iloc[0], 0))[:LISTS_DRAWN]


def _bars(lists: list[pd.DataFrame]) -> Figure:
    figure = Figure(figsize=(10, 0.6 + 0.18 * sum(len(own) + 1.5 for own in lists)))
    plot = figure.subplots()
    top = 0.0
    for own in lists:
        lines = top + 1 + np.arange(len(own))
        title = f"{shortened(own['layer'].iloc[0], 30)}: {own['list'].iloc[0]}"
        plot.annotate(title, (0, top), xytext=(4, 0), textcoords="offset points", va="center", weight="bold")
        bars = plot.barh(lines, -np.log10(own["q"].clip(lower=SMALLEST_P)), color=SLATE)
        shares = [f"{row.overlap} of {row.set_size}" for row in own.itertuples()]
        plot.bar_label(bars, shares, padding=3, fontsize=7.5)
        top = lines[-1] + 1.5
    names = [shortened(name, 68) for own in lists for name in own["gene_set"]]
    plot.set_yticks([bar.get_center()[1] for bars in plot.containers for bar in bars], names, fontsize=8)
    plot.set(xlabel="\N{MINUS SIGN}log10 q (descriptive)", ylim=(top - 0.8, -0.8))
    plot.margins(x=0.12)
    plot.tick_params(axis="y", length=0)
    return figure
