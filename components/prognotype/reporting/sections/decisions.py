"""Decision curves in held-out patients."""

import pandas as pd
from matplotlib.figure import Figure

from prognotype.artifacts.results import Row, StoredResult
from prognotype.reporting.drawing import GREY, INK, OTHER_COLOURS, legend_above, panels
from prognotype.reporting.figures import Figures

TITLE = "Decision curves"
ORDER = 62
STRATEGIES = {
    "all": ("Treat all", GREY),
    "none": ("Treat none", INK),
    "covariates": ("Covariates", OTHER_COLOURS[1]),
    "omics": ("Omics", OTHER_COLOURS[0]),
    "both": ("Both", OTHER_COLOURS[2]),
}


def build(result: StoredResult, figures: Figures) -> Row | None:
    """The net benefit at each horizon, if the follow-up supports any."""
    if (curves := result.table("decisions")).empty:
        return None
    methods = curves.dropna(subset="method").drop_duplicates("strategy")
    return {
        "figure": figures.save("decisions", decision_figure(curves)),
        "methods": dict(zip(methods["strategy"], methods["method"], strict=True)),
    }


def decision_figure(curves: pd.DataFrame) -> Figure:
    """A panel per horizon, up to a little past the last threshold at which any strategy is of use."""
    horizons = curves.groupby("horizon", sort=False)
    figure, plots = panels(len(horizons), (3.1, 2.8))
    for plot, (horizon, panel) in zip(plots, horizons, strict=True):
        for strategy, curve in panel.groupby("strategy", sort=False):
            name, shade = STRATEGIES[strategy]
            plot.plot(curve["threshold"], curve["net_benefit"], color=shade, linewidth=1.2, label=name)
        top = max(panel["net_benefit"].max(), 0.01)
        useful = panel.loc[panel["net_benefit"] >= 0.05 * top, "threshold"]
        plot.set(xlim=(0, min(1, 1.2 * max([0.05, *useful]))), ylim=(-0.15 * top, 1.08 * top))
        plot.set(title=f"At {horizon}", xlabel="Threshold probability", ylabel="Net benefit")
    legend_above(figure, *plots)
    return figure
