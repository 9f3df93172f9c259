"""The tables of Guo et al.: how compact each method's clusters are, beside what they are worth held out."""

import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from prognotype.reporting.drawing import OTHER_COLOURS
from prognotype.reporting.exports import Exports
from prognotype.reporting.results import Results, Row, records

TITLE = "Clustering methods compared"
ORDER = 92
DASHES = ("-", "--", ":")
MEASURES = {
    "silhouette": "Silhouette (higher is better)",
    "davies_bouldin": "Davies-Bouldin (lower is better)",
}


def build(results: Results, exports: Exports) -> Row | None:
    if all(method.paper != "guo2020" for method in results.plan.methods):
        return None
    scores = results.tables.get("cluster_scores")
    if scores is None or scores["repeat"].notna().all():
        return None
    whole = _first_seed(scores[scores["repeat"].isna()])
    exports.table("scores_by_k", whole[["method", "seed", "k", *MEASURES, "sizes", "chosen"]])
    best = whole[whole["chosen"]].merge(results.tables["apparent_runs"][["method", "seed", "logrank_p"]])
    in_folds = scores[scores["chosen"] & scores["repeat"].notna()].groupby("method")["k"]
    layers = results.tables.get("single_layers")
    return {
        "methods": records(best.join(in_folds.agg(lowest_k="min", highest_k="max"), on="method")),
        "held_out": results.by_method("c_index"),
        "layers": [] if layers is None else records(_first_seed(layers)),
        "figure": exports.figure("scores_by_k", _by_k(whole)),
    }


def _first_seed(table: pd.DataFrame) -> pd.DataFrame:
    return table[table["seed"] == table.groupby("method")["seed"].transform("min")]


def _by_k(scores: pd.DataFrame) -> Figure:
    figure = Figure(figsize=(10, 3.4))
    for plot, (measure, label) in zip(figure.subplots(1, 2), MEASURES.items(), strict=True):
        for number, (method, curve) in enumerate(scores.groupby("method", sort=False)):
            chosen = curve[curve["chosen"]]
            turn, place = divmod(number, len(OTHER_COLOURS))
            shade, dashes = OTHER_COLOURS[place], DASHES[turn % len(DASHES)]
            plot.plot(curve["k"], curve[measure], dashes, color=shade, linewidth=1.3, label=method)
            plot.plot(chosen["k"], chosen[measure], "o", color=shade)
        plot.set(xlabel="Clusters, k", ylabel=label)
        plot.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    figure.legend(*plot.get_legend_handles_labels(), loc="outside right upper")
    return figure
