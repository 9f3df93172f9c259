"""Figures with a column for each patient, under bars of their group and clinical annotation."""

from dataclasses import dataclass
from itertools import cycle

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import to_hex, to_rgba_array
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from prognotype.artifacts.results import Row, StoredResult
from prognotype.reporting import drawing
from prognotype.reporting.drawing import SMALL, add_plot, label, line_count, text_width, wrapped
from prognotype.reporting.groups import Groups, reported_groups
from prognotype.reporting.privacy import common_levels
from prognotype.reporting.wording import upper_first

LARGEST_Z = 3
SCALE = colormaps["RdBu_r"].with_extremes(bad=drawing.GREY)
USUAL_BARS = 5
MOST_LEVELS = 6
EVENT = "Event"
# Blues and oranges would be taken for subtypes.
SHADES = ("Greens", "Purples", "Greys", "RdPu", "YlOrBr")
QUALITATIVE = (
    ("#8c6bb1", "#fdb863", "#41ab5d", "#f768a1", "#7fcdbb", "#8c510a"),
    ("#01665e", "#dfc27d", "#c51b7d", "#b8e186", "#4d4d4d", "#cab2d6"),
)
# The layout is fixed by hand, which keeps the columns of all strips aligned, and is quick.
WIDTH, ROW, GAP, EDGE = 9.0, 0.135, 0.1, 0.06

Keys = dict[str, dict[str, str]]
"""For each legend, by its title: the colour of each level."""


@dataclass(frozen=True, eq=False)
class Strip:
    """Rows of coloured ``cells``, (rows, patients, 4), with ``notes`` to their right.

    In place of cells, it can have ``heights`` (patients,), which are drawn as bars.
    """

    names: list[str]
    cells: np.ndarray | None = None
    title: str = ""
    notes: tuple[str, ...] = ()
    heights: np.ndarray | None = None


def annotations(result: StoredResult) -> pd.DataFrame:
    """The bars, by patient: the style's, or the event and the variables most associated with the groups."""
    outcomes = result.table("outcomes")
    clinical = result.table("clinical") if "clinical" in result.tables else outcomes[["patient"]]
    clinical = clinical.set_index("patient")
    if EVENT not in clinical:
        clinical[EVENT] = pd.Categorical.from_codes(outcomes["event"] * 1, ["no", "yes"], ordered=True)
    if (chosen := drawing.current_style().annotations) is not None:
        return clinical[list(dict.fromkeys(chosen))].apply(_as_levels)
    ranked = result.table("confounding").sort_values(["p", "effect"], ascending=[True, False])["variable"]
    bars = {name: _as_levels(clinical[name]) for name in [EVENT, *ranked] if name in clinical}
    informative = [name for name, levels in bars.items() if levels.nunique() > 1]
    return pd.DataFrame({name: bars[name] for name in informative[: 1 + USUAL_BARS]}, index=clinical.index)


def heatmap_figure(scores: pd.DataFrame, result: StoredResult) -> Figure:
    """``scores`` has each cell's layer, label, patient, subtype and z_score, in the order of drawing."""
    subtypes, strips = scores.drop_duplicates("patient").set_index("patient")["subtype"], []
    for name, rows in scores.groupby("layer", sort=False):
        values = rows["z_score"].to_numpy().reshape(-1, len(subtypes))
        cells = SCALE((values + LARGEST_Z) / (2 * LARGEST_Z))
        strips.append(Strip(rows["label"][:: len(subtypes)].tolist(), cells, label(name)))
    return patient_figure(subtypes, reported_groups(result), annotations(result), strips, {})


def patient_figure(
    subtypes: pd.Series, groups: Groups, bars: pd.DataFrame, strips: list[Strip], keys: Keys
) -> Figure:
    """The ``strips`` under the bars, and the legends below. Without ``keys``, the cells are z-scores.

    ``subtypes`` is indexed by patient, in the order of the columns.
    """
    annotation, bar_keys = _bars(subtypes, groups, bars.loc[subtypes.index])
    width, legends = drawing.figure_width(WIDTH), bar_keys | keys
    every_name = [*legends, *(name for strip in strips for name in strip.names)]
    names = {name: wrapped(name, 0.45 * width, SMALL) for name in every_name}
    left = max(text_width(name, SMALL) for name in names.values()) + 2 * EDGE
    across = width - left - 2 * EDGE - max(text_width("\n".join(strip.notes), SMALL) for strip in strips)
    # Blocks are placed from the top before the figure's height is known.
    top, placed = EDGE, []
    for strip in [*annotation, *strips]:
        title = wrapped(strip.title, across)
        top += GAP + drawing.LINE * line_count([title]) if title else GAP * (strip not in annotation) + 0.02
        rows = 3.5 if strip.cells is None else len(strip.names) * line_count(names[n] for n in strip.names)
        placed.append((strip, title, top, rows * ROW))
        top += rows * ROW
    entries, bottom = _flow({names[name]: key for name, key in legends.items()}, left, width, top + 1.5 * GAP)
    figure = drawing.blank_figure(width, bottom + (EDGE if keys else 0.36))
    for strip, title, above, height in placed:
        plot = add_plot(figure, left, above, across, height)
        _draw_strip(plot, strip, [names[name] for name in strip.names], subtypes.to_numpy())
        plot.set_title(title, loc="left", pad=3 * drawing.zoom())
    _draw_legends(figure, entries)
    if not keys:
        key = add_plot(figure, left, bottom + 0.02, 1.5, 0.1)
        key.imshow(np.linspace(0, 1, 64)[None], SCALE, extent=(-LARGEST_Z, LARGEST_Z, 0, 1))
        key.set(xticks=[-LARGEST_Z, 0, LARGEST_Z], yticks=[0.5], yticklabels=["z-score"], frame_on=False)
        key.tick_params(length=0, labelsize="small")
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
    column = common_levels(column).cat.remove_unused_categories()
    if len(column.cat.categories) > MOST_LEVELS and not column.cat.ordered:
        commonest = list(column.value_counts().index[: MOST_LEVELS - 1])
        pooled = column.astype(object).where(column.isin(commonest) | column.isna(), "other")
        return pooled.astype(pd.CategoricalDtype(list(dict.fromkeys([*commonest, "other"]))))
    return column


def _bars(subtypes: pd.Series, groups: Groups, bars: pd.DataFrame) -> tuple[list[Strip], Keys]:
    """A strip and a legend for the groups and each annotation. Anything ordered runs from light to dark."""
    title, ramps, palettes = upper_first(groups.noun), cycle(SHADES), cycle(QUALITATIVE)
    strips = [Strip([title], to_rgba_array(subtypes.map(groups.colour).tolist())[None])]
    keys = {title: {groups.name(subtype): groups.colour(subtype) for subtype in subtypes.unique()}}
    for name, column in bars.items():
        levels = column.cat.categories
        ramp = colormaps[next(ramps)](np.linspace(0.25, 0.95, len(levels))) if column.cat.ordered else ()
        colours = list(map(to_hex, ramp)) or list(next(palettes)[: len(levels)])
        # A gap has the code -1, and so takes the last colour.
        strips.append(Strip([label(name)], to_rgba_array([*colours, "white"])[column.cat.codes][None]))
        keys[label(name)] = dict(zip(map(label, levels), colours, strict=True))
    return strips, keys


def _draw_strip(plot: Axes, strip: Strip, names: list[str], subtypes: np.ndarray) -> None:
    plot.set(xticks=[], yticks=[], frame_on=False)
    if strip.cells is not None:
        plot.imshow(strip.cells)
    elif strip.heights is not None:
        plot.stairs(strip.heights, np.arange(len(subtypes) + 1) - 0.5, fill=True, color=drawing.SLATE)
        # One hypermutated tumour would flatten all the other bars.
        top = np.ceil(max(min(strip.heights.max(), 2 * np.quantile(strip.heights, 0.95)), 1))
        plot.set(xlim=(-0.5, len(subtypes) - 0.5), ylim=(0, top))
        for share, text in ((0, "0"), (1, f"{top:,.0f}{'+' * int(strip.heights.max() > top)}")):
            plot.text(
                1.01, share, text, transform=plot.transAxes, va="top" if share else "bottom", size="small"
            )
    # Plain text is drawn much more quickly than ticks are.
    for side, align, shift, texts in ((0, "right", -3, names), (1, "left", 3, strip.notes)):
        for row, text in enumerate(texts):
            place = (side, 1 - (row + 0.5) / len(texts))
            look: Row = {"ha": align, "va": "center", "size": "small"}
            plot.annotate(text, place, (shift * drawing.zoom(), 0), "axes fraction", "offset points", **look)
    for boundary in np.flatnonzero(np.diff(subtypes)):
        plot.axvline(boundary + 0.5, color="white", linewidth=1.2)


Entry = tuple[float, float, str, str | None]
"""A legend's title or level: its distance from the left and the top, its text, and a level's colour."""


def _flow(keys: Keys, left: float, width: float, top: float) -> tuple[list[Entry], float]:
    """The legends' entries, which run on like words, and the place at which they end."""
    entries: list[Entry] = []
    for title, levels in keys.items():
        entries.append((left - 0.04, top, title, None))
        texts = [wrapped(level, width - left - 0.25, SMALL) for level in levels]
        start, x = top, left
        for text, colour in zip(texts, levels.values(), strict=True):
            if x > left and x + text_width(text, SMALL) + 0.2 > width:
                x, top = left, top + ROW * line_count(texts)
            entries.append((x, top, text, colour))
            x += text_width(text, SMALL) + 0.25
        top = max(top + ROW * line_count(texts), start + ROW * line_count([title])) + 0.03
    return entries, top


def _draw_legends(figure: Figure, entries: list[Entry]) -> None:
    width, height = figure.get_size_inches() / drawing.zoom()
    for x, top, text, colour in entries:
        if colour:
            corner = (x / width, 1 - (top + 0.11) / height)
            figure.add_artist(
                Rectangle(corner, 0.1 / width, 0.1 / height, fc=colour, ec=drawing.GREY, lw=0.3)
            )
        look: Row = {"ha": "left" if colour else "right", "va": "top", "size": "small"}
        figure.text((x + 0.14 * bool(colour)) / width, 1 - top / height, text, **look)
