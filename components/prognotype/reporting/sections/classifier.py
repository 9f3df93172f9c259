"""The classifier of Dong et al.: its published evaluation beside the held-out one."""

import pandas as pd

from prognotype.artifacts.results import Row, StoredResult, records
from prognotype.reporting.figures import Figures

TITLE = "Survival classes from methylation"
ORDER = 94


def build(result: StoredResult, figures: Figures) -> Row | None:
    """Both evaluations of ``methylation-svm``, if it ran."""
    if "class_accuracy" not in result.tables:
        return None
    fits = result.table("site_funnel")
    whole = fits[fits["fold"].isna()].set_index("shuffle")
    folds = fits[fits["repeat"].isin([0])]
    accuracy = {row["evaluation"]: row for row in result.rows("class_accuracy")}
    forward = [row for row in result.rows("site_selection_curves") if row["selection"] == "forward"]
    curves = pd.DataFrame(forward, columns=["shuffle", "fold", "accuracy"])
    return {
        "settings": result.plan.method(fits["method"].iloc[0]).settings,
        "whole": dict(zip(whole.index, records(whole), strict=True)),
        "folds": len(folds),
        "empty_folds": int((folds["chosen"] == 0).sum()),
        "selection_accuracy": curves[curves["fold"].isna()].groupby("shuffle")["accuracy"].max().to_dict(),
        "accuracy": accuracy,
        "beats_chance": (accuracy.get("held_out", {}).get("lower") or 0) > 1 / 3 + 1e-9,
        "confusion": result.rows("class_confusion"),
        "contrasts": result.rows("class_contrasts"),
    }
