"""How many features recur across seeds, across methods, across folds, and under shuffled outcomes."""

import pandas as pd
from matplotlib.figure import Figure

from prognotype.artifacts.findings import ALPHA
from prognotype.artifacts.results import Row, StoredResult, records
from prognotype.reporting.biology import labelled
from prognotype.reporting.drawing import INK, label, panels, text_width
from prognotype.reporting.figures import Figures

TITLE = "Recurring features"
ORDER = 82
MOST_PANELS = 6


def build(result: StoredResult, figures: Figures) -> Row | None:
    """The counts of recurring features, if any method has a fit to the whole cohort."""
    counts, shared = result.table("robust_counts"), result.table("robust_overlap")
    if counts.empty:
        return None
    runs = [
        {"method": method, "runs": part["runs"].iloc[0]}
        | {"thresholds": _slashed(part["threshold"].drop_duplicates())}
        | {"layers": part.groupby("layer", sort=False)["features"].agg(_slashed).tolist()}
        for method, part in counts.groupby("method", sort=False)
    ]
    is_drawn = shared["method"].nunique() > 1 and shared["shared"].any()
    return {
        "layers": counts["layer"].unique().tolist(),
        "runs": runs,
        "overlap": figures.save("robust_overlap", _overlap(shared)) if is_drawn else None,
        "stable": _stable(result.table("stable_counts")),
        "sees_survival": result.plan.method(result.plan.primary).sees_survival,
        "external": len(result.table("replication")) > 0,
        "chain": _chain(labelled(result.table("biomarkers"))),
    }


def _slashed(counts: pd.Series) -> str:
    return " / ".join(f"{count:,}" for count in counts)


def _stable(counts: pd.DataFrame) -> list[Row]:
    rows = []
    for layer, part in counts.groupby("layer", sort=False):
        observed, shuffled = (part.query(rule)["features"] for rule in ("shuffle == 0", "shuffle > 0"))
        rows += [
            {"layer": layer, "folds": part["folds"].iloc[0], "observed": count, "shuffles": len(shuffled)}
            | {"median": shuffled.median(), "fewest": shuffled.min(), "most": shuffled.max()}
            | {"as_many": (shuffled >= count).sum()}
            for count in observed
        ]
    return rows


def _chain(biomarkers: pd.DataFrame) -> list[Row]:
    """The steps of Owens et al., from robust features to those that hold in another cohort."""
    prognostic = biomarkers["novel"] & (biomarkers["logrank_p"] < ALPHA)
    steps = biomarkers[["layer", "robust", "novel"]].assign(
        prognostic=prognostic,
        measured=prognostic & biomarkers["replicated"].notna(),
        replicated=prognostic & biomarkers["replicated"].fillna(False).astype(bool),
    )
    return records(steps.groupby("layer", sort=False).sum().reset_index())


def _overlap(shared: pd.DataFrame) -> Figure:
    methods = shared["method"].unique().tolist()
    layers = list(shared.groupby("layer", sort=False)["shared"])[:MOST_PANELS]
    names = max(map(text_width, methods))
    size = (0.45 * len(methods) + names + 0.2, 0.25 * len(methods) + names + 0.3)
    figure, plots = panels(len(layers), size)
    for plot, (layer, counts) in zip(plots, layers, strict=True):
        matrix = counts.to_numpy().reshape(len(methods), -1)
        # Only the light half of the scale is used, so that the counts can be read on it.
        darkest = 2 * max(matrix.max(), 1)
        plot.imshow(matrix, cmap="Purples", vmin=0, vmax=darkest)
        for cell, count in enumerate(counts):
            x, y = divmod(cell, len(methods))
            plot.text(x, y, str(count), ha="center", va="center", color=INK, size="small")
        plot.set_xticks(range(len(methods)), methods, rotation=40, ha="right", rotation_mode="anchor")
        plot.set_yticks(range(len(methods)), methods)
        plot.set_title(label(layer))
        plot.tick_params(length=0)
        plot.spines[:].set_visible(False)
    return figure
