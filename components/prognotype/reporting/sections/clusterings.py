"""The tables of Guo et al.: how compact each method's clusters are, beside what they are worth held out."""

import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from prognotype.artifacts.results import Row, StoredResult, records
from prognotype.reporting.drawing import OTHER_COLOURS, legend_above, panels
from prognotype.reporting.figures import Figures

TITLE = "Clustering methods compared"
ORDER = 92
DASHES = ("-", "--", ":")
MEASURES = {
    "silhouette": "Silhouette (higher is better)",
    "davies_bouldin": "Davies-Bouldin (lower is better)",
}


def build(result: StoredResult, figures: Figures) -> Row | None:
    """Each method's cluster scores, if one of Guo's methods ran."""
    if all(method.paper != "guo2020" for method in result.plan.methods) or not result.rows("scores_by_k"):
        return None
    scores, whole = result.table("cluster_scores"), result.table("scores_by_k")
    best = whole[whole["chosen"]].merge(result.table("apparent_runs")[["method", "seed", "logrank_p"]])
    in_folds = scores[scores["chosen"] & scores["repeat"].notna()].groupby("method")["k"]
    layers = result.rows("single_layers")
    return {
        "methods": records(best.join(in_folds.agg(lowest_k="min", highest_k="max"), on="method")),
        "held_out": result.by_method("c_index"),
        "layers": [row for row in layers if row["seed"] == min(row["seed"] for row in layers)],
        "figure": figures.save("scores_by_k", _by_k(whole)),
    }


def _by_k(scores: pd.DataFrame) -> Figure:
    figure, plots = panels(2, (4.2, 3))
    for plot, (measure, label) in zip(plots, MEASURES.items(), strict=True):
        for number, (method, curve) in enumerate(scores.groupby("method", sort=False)):
            chosen = curve[curve["chosen"]]
            turn, place = divmod(number, len(OTHER_COLOURS))
            shade, dashes = OTHER_COLOURS[place], DASHES[turn % len(DASHES)]
            plot.plot(curve["k"], curve[measure], dashes, color=shade, linewidth=1.3, label=method)
            plot.plot(chosen["k"], chosen[measure], "o", color=shade)
        plot.set(xlabel="Clusters, k", ylabel=label)
        plot.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    legend_above(figure, plot)
    return figure
