"""Accuracy at each horizon, and predicted against observed survival."""

from itertools import cycle

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from prognotype.artifacts.results import Row, StoredResult, records
from prognotype.reporting.drawing import GREY, INK, OTHER_COLOURS, label, legend_above, panels
from prognotype.reporting.figures import Figures

TITLE = "Accuracy over time"
ORDER = 60


def horizons_without_gain(result: StoredResult) -> list[str]:
    """The horizons at which the primary method's Brier score is no better than that of no model."""
    names = {row["day"]: row["horizon"] for row in result.rows("horizons")}
    return [
        names[row["day"]]
        for row in result.rows("horizon_accuracy")
        if row["method"] == result.plan.primary
        and row["day"] in names
        and row["brier"] is not None
        and round(row["brier"], 3) >= round(row["brier_without_model"], 3)
    ]


def build(result: StoredResult, figures: Figures) -> Row | None:
    """Each horizon's accuracies and the calibration plot, if anybody was held out."""
    if result.table("c_index")["c_index"].isna().all():
        return None
    horizons, accuracy = result.table("horizons"), result.table("horizon_accuracy")
    groups = result.table("calibration").dropna(subset="observed")
    figure = None
    if len(groups):
        named = groups.merge(horizons[["day", "horizon"]])
        figure = figures.save("calibration", calibration_figure(named, result.plan.endpoint))
    curves = pd.DataFrame(result.rows("roc_curves"))
    return {
        "figure": figure,
        "roc": figures.save("roc_curves", _roc(curves.merge(accuracy).merge(horizons)))
        if len(curves)
        else None,
        "no_better": horizons_without_gain(result),
        "horizons": [
            horizon | {"methods": records(accuracy[accuracy["day"] == horizon["day"]])}
            for horizon in records(horizons)
        ],
    }


def _roc(curves: pd.DataFrame) -> Figure:
    horizons = curves.groupby("horizon", sort=False)
    shades = dict(zip(curves["method"].unique(), cycle(OTHER_COLOURS)))
    figure, plots = panels(len(horizons), (3.1, 3))
    for plot, (horizon, methods) in zip(plots, horizons, strict=True):
        plot.plot([0, 1], [0, 1], color=GREY, linestyle="--", linewidth=1)
        for line, (method, curve) in enumerate(methods.groupby("method", sort=False)):
            x, y = (np.append(0, curve[name]) for name in ("false_positive_rate", "sensitivity"))
            plot.plot(x, y, color=shades[method], linewidth=1.2, label=method)
            place = 0.02 + 0.085 * (methods["method"].nunique() - 1 - line)
            plot.text(1, place, f"AUC {curve['auc'].iloc[0]:.2f}", color=shades[method], ha="right")
        plot.set(title=f"At {horizon}", xlabel="1 \N{MINUS SIGN} specificity", ylabel="Sensitivity")
    legend_above(figure, *plots)
    return figure


def calibration_figure(groups: pd.DataFrame, endpoint: str) -> Figure:
    """Observed against predicted survival, with a panel per horizon."""
    horizons, endpoint = groups.groupby("horizon", sort=False), label(endpoint)
    figure, plots = panels(len(horizons), (3.1, 3))
    for plot, (horizon, panel) in zip(plots, horizons, strict=True):
        plot.plot([0, 1], [0, 1], color=GREY, linestyle="--", linewidth=1)
        plot.vlines(panel["predicted"], panel["lower"], panel["upper"], color=INK, linewidth=1)
        plot.plot(panel["predicted"], panel["observed"], "o", color=INK, markersize=4)
        plot.set(title=f"At {horizon}", xlabel=f"Predicted {endpoint}", ylabel=f"Observed {endpoint}")
    return figure
