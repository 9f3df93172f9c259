"""Every method and layer on the same held-out patients."""

import pandas as pd
from matplotlib.figure import Figure

from prognotype.artifacts.findings import CHANCE_C
from prognotype.artifacts.results import Row, StoredResult, records
from prognotype.reporting.drawing import label
from prognotype.reporting.figures import Figures
from prognotype.reporting.forest import Estimate, Forest, forest_figure
from prognotype.reporting.judgements import side

TITLE = "Methods compared"
ORDER = 30


def build(result: StoredResult, figures: Figures) -> Row | None:
    """The methods from the highest held-out C down, if anybody was held out."""
    ranked = result.table("c_index").sort_values("c_index", ascending=False, kind="stable")
    if ranked["c_index"].isna().all():
        return None
    modelled = sum(not layer.get("described_only") for layer in result.rows("layers"))
    return {
        "figure": figures.save("c_index", _forest(ranked.dropna(subset="c_index"), result)),
        "methods": [row | {"standing": _standing(row)} for row in records(ranked)],
        "folds": len(result.table("folds").drop_duplicates(["repeat", "fold"])),
        "layers": result.rows("layer_c_index") if modelled > 1 else [],
    }


def _standing(row: Row) -> str:
    """A method against the primary one."""
    if not row["difference"]:
        return "level"
    unclear = f"{'ahead' if row['difference'] > 0 else 'behind'}, within chance"
    return side(row["difference_lower"], row["difference_upper"], "better", "worse", unclear)


def _forest(ranked: pd.DataFrame, result: StoredResult) -> Figure:
    estimates = [
        Estimate(row.method, row.c_index, row.lower, row.upper, row.method == result.plan.primary)
        for row in ranked.itertuples()
    ]
    return forest_figure(Forest(f"Held-out C for {label(result.plan.endpoint)}", CHANCE_C, {"": estimates}))
