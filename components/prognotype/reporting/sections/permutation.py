"""The verdict's statistic among those of the fits to shuffled outcomes."""

import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from prognotype.artifacts.results import Row, StoredResult
from prognotype.reporting.drawing import GREY, INK, label, legend_above, panels
from prognotype.reporting.figures import Figures
from prognotype.reporting.wording import p_is, upper_first

TITLE = "Permutation test"
ORDER = 40


def build(result: StoredResult, figures: Figures) -> Row | None:
    """The null distributions, if there was a test."""
    verdict = result.findings.verdict
    if verdict.p is None or verdict.risk_p is None:
        return None
    titles = {
        "subtype_z": f"{upper_first(result.noun)}s, which decide the verdict: {p_is(verdict.p)}",
        "risk_z": f"Risk score: {p_is(verdict.risk_p)}",
    }
    figure = _histograms(result.table("permutations"), titles, result.plan.endpoint)
    return {"figure": figures.save("permutations", figure), "smallest_p": 1 / (verdict.permutations + 1)}


def _histograms(statistics: pd.DataFrame, titles: dict[str, str], endpoint: str) -> Figure:
    figure, plots = panels(2, (4.3, 2.4))
    for plot, (column, title) in zip(plots, titles.items(), strict=True):
        observed, *shuffled = statistics[column]
        plot.hist(shuffled, bins=20, color=GREY, histtype="stepfilled", label="Shuffled")
        plot.axvline(observed, color=INK, linewidth=2, label="Observed")
        plot.set(title=title, xlabel=f"Trend in held-out {label(endpoint)} (z)", ylabel="Shuffles")
        plot.yaxis.set_major_locator(MaxNLocator(5, integer=True))
    legend_above(figure, plot)
    return figure
