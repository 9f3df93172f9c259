"""The classifier of Dong et al.: its published evaluation beside the held-out one."""

from prognotype.reporting.exports import Exports
from prognotype.reporting.results import Results, Row, records

TITLE = "Survival classes from methylation"
ORDER = 94


def build(results: Results, exports: Exports) -> Row | None:
    if "class_accuracy" not in results.tables:
        return None
    fits = results.tables["site_funnel"]
    whole = fits[fits["fold"].isna()].set_index("shuffle")
    folds = fits[fits["repeat"].isin([0])]
    curves = results.tables.get("site_selection_curves")
    best = {}
    if curves is not None:
        forward = curves[curves["fold"].isna() & (curves["selection"] == "forward")]
        best = forward.groupby("shuffle")["accuracy"].max().to_dict()
    return {
        "settings": results.plan.method(fits["method"].iloc[0]).settings,
        "whole": dict(zip(whole.index, records(whole), strict=True)),
        "folds": len(folds),
        "empty_folds": int((folds["chosen"] == 0).sum()),
        "selection_accuracy": best,
        "accuracy": {row["evaluation"]: row for row in results.rows("class_accuracy")},
        "confusion": results.rows("class_confusion"),
        "contrasts": results.rows("class_contrasts"),
    }
