"""The classifier of Dong et al.: its published evaluation beside the held-out one."""

from prognotype.artifacts.results import Row, StoredResult, records
from prognotype.reporting.figures import Figures

TITLE = "Survival classes from methylation"
ORDER = 94


def build(result: StoredResult, figures: Figures) -> Row | None:
    if "class_accuracy" not in result.tables:
        return None
    fits = result.table("site_funnel")
    whole = fits[fits["fold"].isna()].set_index("shuffle")
    folds = fits[fits["repeat"].isin([0])]
    accuracy = {row["evaluation"]: row for row in result.rows("class_accuracy")}
    best = {}
    if "site_selection_curves" in result.tables:
        curves = result.table("site_selection_curves")
        forward = curves[curves["fold"].isna() & (curves["selection"] == "forward")]
        best = forward.groupby("shuffle")["accuracy"].max().to_dict()
    return {
        "settings": result.plan.method(fits["method"].iloc[0]).settings,
        "whole": dict(zip(whole.index, records(whole), strict=True)),
        "folds": len(folds),
        "empty_folds": int((folds["chosen"] == 0).sum()),
        "selection_accuracy": best,
        "accuracy": accuracy,
        "beats_chance": (accuracy.get("held_out", {}).get("lower") or 0) > 1 / 3 + 1e-9,
        "confusion": result.rows("class_confusion"),
        "contrasts": result.rows("class_contrasts"),
    }
