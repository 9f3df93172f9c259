"""The small panels: what each size costs, how often each feature was chosen, and the tables for a lab."""

import pandas as pd
from matplotlib.figure import Figure

from prognotype.artifacts.findings import CHANCE_C
from prognotype.artifacts.publishing import RESULT, VALIDATION
from prognotype.artifacts.results import Row, StoredResult
from prognotype.reporting.drawing import GREY, INK, OTHER_COLOURS, legend_above, panels
from prognotype.reporting.figures import Figures

TITLE = "A small panel"
ORDER = 77
SHOWN_IN = (RESULT, VALIDATION)


def build(result: StoredResult, figures: Figures) -> Row | None:
    """Each saved panel's features, and for the panel of risk its held-out figures by size."""
    tables = {name: rows for name in ("panel", "subtype_panel") if (rows := result.rows(name))}
    sizes = [row for row in result.rows("panel_sizes") if row["c_index"] is not None]
    if not (tables or sizes):
        return None
    figure = figures.save("panel_sizes", _by_size(pd.DataFrame(sizes))) if sizes else None
    described = {name: _described(result, name, rows) for name, rows in tables.items()}
    return {"panels": described, "sizes": sizes, "figure": figure}


def _described(result: StoredResult, name: str, rows: list[Row]) -> Row:
    about = {row["model"].replace("-", "_"): row for row in result.rows("panels")}
    shares: dict[str, dict[str, float]] = {}
    for row in result.rows("panel_features") if name == "panel" else ():
        shares.setdefault(f"Chosen at {row['size']}", {})[row["feature"]] = row["chosen"] / row["folds"]
    return about.get(name, {"model": None, "agreement": None}) | {
        "rows": rows,
        "weights": [column for column in rows[0] if column.startswith("weight")],
        "cuts": [value for column, value in rows[0].items() if column.startswith("cut_")],
        "shares": shares,
    }


def _by_size(sizes: pd.DataFrame) -> Figure:
    figure, (accuracy, agreement) = panels(2, (3.8, 2.6))
    places = range(len(sizes))
    accuracy.axhline(CHANCE_C, color=GREY, linestyle="--", linewidth=1)
    accuracy.vlines(places, sizes["lower"], sizes["upper"], color=INK, linewidth=1)
    accuracy.plot(places, sizes["c_index"], "o-", color=INK, markersize=4, label="Panel")
    accuracy.plot(places, sizes["full_c_index"], color=OTHER_COLOURS[1], label="Full model")
    agreement.plot(places, sizes["correlation"], "o-", color=INK, markersize=4)
    accuracy.set(ylabel="Held-out C")
    agreement.set(ylabel="Correlation with the full model", ylim=(0, 1))
    for plot in (accuracy, agreement):
        plot.set(xticks=places, xticklabels=sizes["size"], xlabel="Features")
    legend_above(figure, accuracy)
    return figure
