"""A heatmap per layer of the leading biomarkers, under bars of clinical annotation."""

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba_array
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from prognotype.reporting.drawing import GREY, INK, colour
from prognotype.reporting.privacy import common_levels
from prognotype.reporting.wording import shortened, upper_first

LARGEST_Z = 3
SCALE = colormaps["RdBu_r"].with_extremes(bad=GREY)
MOST_BARS = 8
MOST_LEVELS = 6
# Blues and oranges would be taken for subtypes.
SHADES = ("Greens", "Purples", "Greys")
QUALITATIVE = ("#8c6bb1", "#fdb863", "#41ab5d", "#f768a1", "#7fcdbb", "#8c510a")
# The layout, in inches. Fixing it by hand keeps the columns of all panels aligned, and is quick.
WIDTH, LEFT, PANEL, LINE, GAP = 10.8, 1.8, 5.7, 0.15, 0.28
LEGEND_CHARACTERS = 54


def heatmap_figure(scores: pd.DataFrame, clinical: pd.DataFrame, noun: str) -> Figure:
    """``scores`` is in the order of drawing. ``clinical`` has a column per bar, and is indexed by patient."""
    subtypes = scores.drop_duplicates("patient").set_index("patient")["subtype"]
    columns = ((name, _as_levels(column[subtypes.index])) for name, column in clinical.items())
    bars = [(name, column) for name, column in columns if 1 < column.nunique() <= MOST_LEVELS][
        : MOST_BARS - 1
    ]
    layers = dict(list(scores.groupby("layer", sort=False)))
    height = (1.2 * (1 + len(bars)) + len(scores) / len(subtypes)) * LINE + (len(layers) + 1.5) * GAP
    figure = Figure(figsize=(WIDTH, height))
    figure.set_layout_engine("none")
    top = height - GAP / 2

    def strip(lines: float, gap: float) -> Axes:
        nonlocal top
        top -= lines * LINE + gap
        plot = figure.add_axes((LEFT / WIDTH, top / height, PANEL / WIDTH, lines * LINE / height), xticks=[])
        plot.spines[:].set_visible(False)
        plot.tick_params(length=0, labelsize=8)
        return plot

    levels = subtypes.astype("category")
    _draw_bar(strip(1, 0), upper_first(noun), levels, [colour(level) for level in levels.cat.categories])
    for number, (name, column) in enumerate(bars):
        _draw_clinical(strip(1, 0.2 * LINE), str(name), column, SHADES[number % len(SHADES)])
    for name, cells in layers.items():
        values = cells["z_score"].to_numpy().reshape(-1, len(subtypes))
        plot = strip(len(values), GAP)
        image = plot.imshow(values, SCALE, vmin=-LARGEST_Z, vmax=LARGEST_Z)
        names = [shortened(label, 22) for label in cells["label"][:: len(subtypes)]]
        plot.set_yticks(range(len(values)), names)
        plot.set_title(shortened(name, 70), loc="left", pad=3, y=1)
        plot.vlines(np.flatnonzero(np.diff(subtypes)) + 0.5, -0.5, len(values) - 0.5, color=INK, lw=0.8)
    key = figure.add_axes(((LEFT + PANEL + 0.3) / WIDTH, 0.45 / height, 1.6 / WIDTH, 0.1 / height))
    figure.colorbar(image, key, orientation="horizontal", label="z-score", ticks=[-LARGEST_Z, 0, LARGEST_Z])
    return figure


def _as_levels(column: pd.Series) -> pd.Series:
    """Categories as they are, and numbers by value or in quarters. A level of too few patients is a gap."""
    if pd.api.types.is_float_dtype(column):
        few = column.nunique() <= MOST_LEVELS
        limits = np.unique(column.dropna() if few else column.quantile([0.25, 0.5, 0.75]))
        names = [("" if few else "\N{LESS-THAN OR EQUAL TO}") + f"{limit:.4g}" for limit in limits]
        names.append("more")
        named = pd.cut(column, [-np.inf, *limits, np.inf], labels=names, ordered=False)
        column = named.cat.reorder_categories(list(dict.fromkeys(names)), ordered=True)
    return common_levels(column).cat.remove_unused_categories()


def _draw_clinical(plot: Axes, name: str, column: pd.Series, shades: str) -> None:
    """Anything ordered runs from light to dark."""
    levels = len(column.cat.categories)
    ordered = list(colormaps[shades](np.linspace(0.2, 0.95, levels)))
    _draw_bar(plot, name, column, ordered if column.cat.ordered else list(QUALITATIVE[:levels]))


def _draw_bar(plot: Axes, name: str, column: pd.Series, colours: list) -> None:
    # A gap has the code -1, and so takes the last colour.
    plot.imshow(to_rgba_array([*colours, "white"])[column.cat.codes][None])
    plot.set_yticks([0], [shortened(name, 22)])
    width = LEGEND_CHARACTERS // len(colours) - 4
    plot.legend(
        [Patch(color=shade) for shade in colours],
        [shortened(level, width) for level in column.cat.categories],
        loc="center left",
        bbox_to_anchor=(1, 0.5),
        ncols=len(colours),
        fontsize=7.5,
        handlelength=0.9,
        handletextpad=0.3,
        columnspacing=0.8,
    )
