"""The gene sets that each list of genes, and each module, is rich in."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from prognotype.artifacts.findings import ALPHA
from prognotype.artifacts.results import Row, StoredResult
from prognotype.reporting import drawing
from prognotype.reporting.biology import skipped
from prognotype.reporting.drawing import LINE, SLATE, SMALL, label, line_count, text_width, wrapped
from prognotype.reporting.figures import Figures
from prognotype.reporting.groups import model_groups
from prognotype.reporting.wording import SMALLEST_P

TITLE = "Pathways"
ORDER = 86
LISTS_DRAWN = 9
SETS_DRAWN = 4
EASE_LIMIT = 0.1
WIDTH = 9


def build(result: StoredResult, figures: Figures) -> Row | None:
    """The enriched gene sets, or the reason why none were tested."""
    if skipped(result, "biomarkers"):
        return None
    table, groups = result.table("enrichment"), model_groups(result)
    table["list"] = table["list"].str.replace(r"subtype (\d+)", lambda n: groups.name(int(n[1])), regex=True)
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
    """Each set's name lies left of its bar, in as many lines as it needs."""
    width = drawing.figure_width(WIDTH)
    names = {name: wrapped(label(name), 0.58 * width, SMALL) for sets in lists for name in sets["gene_set"]}
    left, top, lines = max(text_width(name, SMALL) for name in names.values()) + 0.12, 0.0, []
    for sets in lists:
        title = wrapped(f"{label(sets['layer'].iloc[0])}: {sets['list'].iloc[0]}", width / 1.15 - 0.1)
        for text, row in [(title, None), *((names[row.gene_set], row) for row in sets.itertuples())]:
            height = 0.135 * line_count([text]) + (0.045 if row else 0.14)
            lines.append((top + height / 2, text, row))
            top += height
    axis = wrapped("\N{MINUS SIGN}log10 q (descriptive)", width - left - 0.1)
    height = top + 0.35 + LINE * line_count([axis])
    figure = drawing.blank_figure(width, height)
    plot = drawing.add_plot(figure, left, 0, width - left - 0.12, top)
    for place, text, row in lines:
        look: Row = {"ha": "right", "size": "small"} if row else {"weight": "bold"}
        figure.text((left - 0.06 if row else 0.06) / width, 1 - place / height, text, va="center", **look)
    places, rows = zip(*((place, row) for place, _, row in lines if row), strict=True)
    lengths = -np.log10(np.maximum([row.q for row in rows], SMALLEST_P))
    shares = [f"{row.overlap} of {row.set_size}" for row in rows]
    plot.bar_label(plot.barh(places, lengths, 0.13, color=SLATE), shares, padding=2, size="small")
    for_bars = 1 - (text_width("\n".join(shares), SMALL) + 0.05) / (width - left - 0.12)
    plot.set(xlabel=axis, xlim=(0, lengths.max() / for_bars), ylim=(top, 0), yticks=[])
    plot.locator_params(axis="x", nbins=4)
    plot.spines["left"].set_visible(False)
    return figure
