"""Volcano plots of the differential features, one for each layer and subtype."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from prognotype.reporting import drawing
from prognotype.reporting.biology import labelled
from prognotype.reporting.drawing import GREY, INK, LINE, SMALL, Margins, line_count, text_width, wrapped
from prognotype.reporting.groups import Groups
from prognotype.reporting.wording import SMALLEST_P, upper_first

MOST_NAMES = 6
WIDTH, HEIGHT, SIDES = 2.7, 2.0, 0.75
BACKING = {"facecolor": "white", "alpha": 0.7, "linewidth": 0, "pad": 0.5}


def volcano_figure(tests: pd.DataFrame, contrasts: pd.DataFrame, groups: Groups) -> Figure:
    """A panel for each row of ``contrasts``, with its differential features in the subtype's colour."""
    rows, columns = contrasts.to_dict("records"), 4 if len(contrasts) % 3 else 3
    width = drawing.panel_width(len(rows), columns, WIDTH) - SIDES
    titles = [wrapped(f"{drawing.label(row['layer'])}, {groups.name(row['subtype'])}", width) for row in rows]
    units = [wrapped(upper_first(row["unit"]), width + 0.1) for row in rows]
    margins = Margins(SIDES - 0.12, 0.12, 0.35 + LINE * line_count(units), 0.15 + LINE * line_count(titles))
    figure, plots = drawing.panel_grid(len(rows), columns, (WIDTH - SIDES, HEIGHT), margins)
    by_contrast = tests.groupby(["layer", "subtype"])
    for plot, about, title, unit in zip(plots, rows, titles, units, strict=True):
        features = by_contrast.get_group((about["layer"], about["subtype"]))
        features = features.assign(height=-np.log10(features["p"].clip(lower=SMALLEST_P)))
        differential, dense = features[features["differential"]], len(features) > drawing.MOST_VECTOR_MARKS
        rest = features[~features["differential"]]
        for shade, points in ((GREY, rest), (groups.colour(about["subtype"]), differential)):
            x, y = points["effect"], points["height"]
            plot.plot(x, y, "o", color=shade, ms=2.5 * drawing.zoom(), mew=0, alpha=0.7, rasterized=dense)
        _name_points(plot, labelled(differential.head(30)), width)
        plot.locator_params("x", nbins=3 if width < 1.8 else 5, steps=[1, 2, 3, 4, 5, 10])
        plot.locator_params("y", nbins=5, steps=[1, 2, 5, 10])
        plot.set(title=title, xlabel=unit, ylabel="\N{MINUS SIGN}log10 p (descriptive)")
    return figure


def _name_points(plot: Axes, points: pd.DataFrame, width: float) -> None:
    """Name the highest points, passing over any whose name would cover another or outgrow the panel."""
    plot.margins(x=0.15, y=0.12)
    (left, right), line = plot.get_xlim(), np.ptp(plot.get_ylim()) * 0.19 / HEIGHT
    named: list[tuple[float, float, float]] = []
    for name, x, y in points[["label", "effect", "height"]].itertuples(index=False):
        half = (text_width(name, SMALL) + 0.06) / width * (right - left) / 2
        centre = float(np.clip(x, left + half, right - half))
        is_clear = all(abs(centre - u) > half + reach or abs(y - v) > line for u, v, reach in named)
        if is_clear and len(named) < MOST_NAMES and 2 * half < right - left:
            named.append((centre, y, half))
            plot.text(centre, y + 0.3 * line, name, ha="center", size="small", c=INK, bbox=BACKING)
            plot.plot(x, y, "o", ms=3.5 * drawing.zoom(), markerfacecolor="none", color=INK, mew=0.6)
