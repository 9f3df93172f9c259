"""Each loss term per epoch, and the fits that failed."""

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FormatStrFormatter, MaxNLocator

from prognotype.artifacts.results import Row, StoredResult
from prognotype.reporting.drawing import GREY, INK, Margins, panel_grid
from prognotype.reporting.figures import Figures

TITLE = "Training"
ORDER = 100


def build(result: StoredResult, figures: Figures) -> Row | None:
    """The loss curves and failed fits, if there are any."""
    curves, failures = result.table("training_curves"), result.rows("failed_fits")
    if curves.empty and not failures:
        return None
    figure = figures.save("training_curves", _grid(curves)) if len(curves) else None
    return {"figure": figure, "failures": failures, "replicates": result.rows("replicates")}


def _grid(curves: pd.DataFrame) -> Figure:
    """A row for each method, and a panel for each term of its loss."""
    methods = curves.groupby("method", sort=False)
    columns = int(methods["term"].nunique().max())
    size = (1.8 if columns <= 4 else 1.15, 1.1)
    figure, plots = panel_grid(len(methods) * columns, columns, size, Margins(0.65, 0.15, 0.5, 0.45))
    for row, (method, terms) in enumerate(methods):
        free = plots[row * columns : (row + 1) * columns]
        for term, curve in terms.groupby("term", sort=False):
            _draw_term(free.pop(0), f"{method}\n{term}", curve)
        for unused in free:
            unused.remove()
    return figure


def _draw_term(plot: Axes, title: str, curve: pd.DataFrame) -> None:
    plot.fill_between(curve["epoch"], curve["lowest"], curve["highest"], fc=GREY, alpha=0.5)
    plot.plot(curve["epoch"], curve["median"], color=INK, linewidth=1, marker="o" * (len(curve) == 1))
    plot.set_title(title, y=1, size=9)
    plot.set_xlabel("Epoch")
    plot.xaxis.set_major_locator(MaxNLocator(4, integer=True))
    plot.yaxis.set(major_locator=MaxNLocator(3), major_formatter=FormatStrFormatter("%g"))
