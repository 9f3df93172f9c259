"""Every method and layer on the same held-out patients."""

import pandas as pd
from matplotlib.figure import Figure

from prognotype.reporting.drawing import GREY, INK
from prognotype.reporting.exports import Exports
from prognotype.reporting.results import Results, Row, records
from prognotype.reporting.wording import wrapped

TITLE = "Methods compared"
ORDER = 30


def build(results: Results, exports: Exports) -> Row | None:
    ranked = results.tables["c_index"].sort_values("c_index", ascending=False, kind="stable")
    if ranked["c_index"].isna().all():
        return None
    return {
        "figure": exports.figure("c_index", _forest(ranked.dropna(subset="c_index"), results)),
        "methods": records(ranked),
        "folds": len(results.cohort.splits) - 1,
        "layers": results.rows("layer_c_index") if len(results.cohort.table("layers")) > 1 else [],
    }


def _forest(ranked: pd.DataFrame, results: Results) -> Figure:
    figure = Figure(figsize=(7, 0.9 + 0.3 * len(ranked)))
    plot = figure.subplots()
    plot.axvline(0.5, color=GREY, linestyle="--", linewidth=1)
    for line, row in enumerate(ranked.itertuples()):
        primary = row.method == results.plan.primary
        plot.plot([row.lower, row.upper], [line, line], color=INK, linewidth=2 if primary else 1)
        plot.plot(row.c_index, line, "o", color=INK, markerfacecolor=INK if primary else "white")
    plot.set_yticks(range(len(ranked)), ranked["method"])
    plot.set(ylim=(len(ranked) - 0.5, -0.5), xlabel=wrapped(f"Held-out C for {results.plan.endpoint}", 70))
    return figure
