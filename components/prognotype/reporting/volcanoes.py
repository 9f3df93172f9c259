"""Volcano plots of the differential features, one for each layer and subtype."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from prognotype.reporting.biology import labelled
from prognotype.reporting.drawing import GREY, INK, MOST_VECTOR_MARKS, Margins, colour, panel_grid
from prognotype.reporting.wording import SMALLEST_P, shortened, upper_first

MOST_NAMES = 6
BACKING = {"facecolor": "white", "alpha": 0.7, "linewidth": 0, "pad": 0.5}


def volcano_figure(tests: pd.DataFrame, contrasts: pd.DataFrame, noun: str) -> Figure:
    """A panel for each row of ``contrasts``, with its differential features in the subtype's colour."""
    columns = 4 if len(contrasts) == 4 else 3
    figure, plots = panel_grid(
        len(contrasts), columns, (10.8 / columns - 0.8, 2.2), Margins(0.7, 0.1, 0.5, 0.3)
    )
    by_contrast = tests.groupby(["layer", "subtype"])
    for plot, about in zip(plots, contrasts.to_dict("records"), strict=True):
        features = by_contrast.get_group((about["layer"], about["subtype"]))
        features = features.assign(height=-np.log10(features["p"].clip(lower=SMALLEST_P)))
        differential, dense = features[features["differential"]], len(features) > MOST_VECTOR_MARKS
        for shade, points in (
            (GREY, features[~features["differential"]]),
            (colour(about["subtype"]), differential),
        ):
            x, y = points["effect"], points["height"]
            plot.plot(x, y, "o", color=shade, markersize=2.5, mew=0, alpha=0.7, rasterized=dense)
        _name_points(plot, labelled(differential.head(30)))
        plot.locator_params(nbins=6, steps=[1, 2, 5, 10])
        plot.set(xlabel=upper_first(about["unit"]), ylabel="\N{MINUS SIGN}log10 p (descriptive)")
        plot.set_title(f"{shortened(about['layer'], 20)}, {noun} {about['subtype']}", y=1)
    return figure


def _name_points(plot: Axes, points: pd.DataFrame) -> None:
    """Name the highest points, passing over any whose name would cover another."""
    plot.margins(x=0.15, y=0.1)
    width, height = np.ptp(plot.get_xlim()), np.ptp(plot.get_ylim())
    named: list[tuple[float, float]] = []
    for label, x, y in points[["label", "effect", "height"]].itertuples(index=False):
        is_clear = all(abs(x - u) > 0.35 * width or abs(y - v) > 0.1 * height for u, v in named)
        if is_clear and len(named) < MOST_NAMES:
            named.append((x, y))
            plot.text(x, y + 0.025 * height, shortened(label, 16), ha="center", size=7, c=INK, bbox=BACKING)
    if named:
        plot.plot(*zip(*named, strict=True), "o", markersize=3.5, markerfacecolor="none", color=INK, mew=0.6)
