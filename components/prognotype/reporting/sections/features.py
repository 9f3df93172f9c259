"""How many features recur across seeds, across methods, across folds, and under shuffled outcomes."""

import pandas as pd
from matplotlib.figure import Figure

from prognotype.reporting.biology import labelled
from prognotype.reporting.drawing import INK
from prognotype.reporting.exports import Exports
from prognotype.reporting.results import Results, Row, records
from prognotype.reporting.wording import shortened

TITLE = "Recurring features"
ORDER = 82
MOST_PANELS = 6


def build(results: Results, exports: Exports) -> Row | None:
    counts, shared = results.tables["robust_counts"], results.tables["robust_overlap"]
    if counts.empty:
        return None
    runs = [
        {"method": method, "runs": own["runs"].iloc[0]}
        | {"thresholds": " / ".join(map(str, own["threshold"].unique()))}
        | {
            "layers": [
                " / ".join(f"{n:,}" for n in found)
                for _, found in own.groupby("layer", sort=False)["features"]
            ]
        }
        for method, own in counts.groupby("method", sort=False)
    ]
    is_drawn = shared["method"].nunique() > 1 and shared["shared"].any()
    return {
        "layers": counts["layer"].unique().tolist(),
        "runs": runs,
        "overlap": exports.figure("robust_overlap", _overlap(shared)) if is_drawn else None,
        "stable": _stable(results.tables["stable_counts"]),
        "sees_survival": results.plan.method(results.plan.primary).sees_survival,
        "external": len(results.tables["replication"]) > 0,
        "chain": _chain(labelled(results.tables["biomarkers"])),
    }


def _stable(counts: pd.DataFrame) -> list[Row]:
    rows = []
    for layer, own in counts.groupby("layer", sort=False):
        observed, shuffled = own.loc[own["shuffle"] == 0, "features"], own.loc[own["shuffle"] > 0, "features"]
        rows += [
            {"layer": layer, "folds": own["folds"].iloc[0], "observed": count, "shuffles": len(shuffled)}
            | {"median": shuffled.median(), "fewest": shuffled.min(), "most": shuffled.max()}
            | {"as_many": (shuffled >= count).sum()}
            for count in observed
        ]
    return rows


def _chain(biomarkers: pd.DataFrame) -> list[Row]:
    """The steps of Owens et al., from robust features to those that hold in another cohort."""
    prognostic = biomarkers["novel"] & (biomarkers["logrank_p"] < 0.05)
    steps = biomarkers[["layer", "robust", "novel"]].assign(
        prognostic=prognostic,
        measured=prognostic & biomarkers["replicated"].notna(),
        replicated=prognostic & biomarkers["replicated"].fillna(False).astype(bool),
    )
    return records(steps.groupby("layer", sort=False).sum().reset_index())


def _overlap(shared: pd.DataFrame) -> Figure:
    methods = shared["method"].unique().tolist()
    layers = list(shared.groupby("layer", sort=False)["shared"])[:MOST_PANELS]
    size = 0.45 * len(methods)
    figure = Figure(figsize=(1.3 + (size + 0.3) * len(layers), size + 1.2))
    plots = figure.subplots(1, len(layers), sharey=True, squeeze=False)[0]
    for plot, (layer, counts) in zip(plots, layers, strict=True):
        matrix = counts.to_numpy().reshape(len(methods), -1)
        # Only the light half of the scale is used, so that the counts can be read on it.
        darkest = 2 * max(matrix.max(), 1)
        plot.imshow(matrix, cmap="Purples", vmin=0, vmax=darkest, interpolation="none", aspect="auto")
        for cell, count in enumerate(counts):
            plot.text(*divmod(cell, len(methods)), str(count), ha="center", va="center", color=INK, size=8)
        plot.set_xticks(range(len(methods)), methods, rotation=40, ha="right", rotation_mode="anchor")
        plot.set_yticks(range(len(methods)), methods)
        plot.set_title(shortened(layer, 6 * len(methods)))
        plot.tick_params(length=0)
        plot.spines[:].set_visible(False)
    return figure
