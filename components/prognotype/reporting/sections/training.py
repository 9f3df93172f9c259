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
    """A panel for each method and term of its loss."""
    terms = curves.groupby(["method", "term"], sort=False)
    columns = int(curves.groupby("method")["term"].nunique().max())
    figure, plots = panel_grid(len(terms), columns, (1.6, 1.1), Margins(0.65, 0.15, 0.5, 0.45))
    for plot, ((method, term), curve) in zip(plots, terms, strict=True):
        _draw_term(plot, f"{method}\n{term}", curve)
    return figure


def _draw_term(plot: Axes, title: str, curve: pd.DataFrame) -> None:
    plot.fill_between(curve["epoch"], curve["lowest"], curve["highest"], fc=GREY, alpha=0.5)
    plot.plot(curve["epoch"], curve["median"], color=INK, linewidth=1, marker="o" * (len(curve) == 1))
    plot.set(title=title, xlabel="Epoch")
    plot.xaxis.set_major_locator(MaxNLocator(3, integer=True))
    plot.yaxis.set(major_locator=MaxNLocator(3), major_formatter=FormatStrFormatter("%g"))
