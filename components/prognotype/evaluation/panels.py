"""What a panel gives up against the full model at each size, how stable its features are, and its table."""

import pandas as pd

from prognotype.artifacts.embeddings import EXTRA
from prognotype.artifacts.folder import Tables
from prognotype.evaluation.discrimination import FOLD, c_interval, fold_c
from prognotype.evaluation.run import Run
from prognotype.methods.panel import Panel
from prognotype.prediction.panels import SUBTYPE_PANEL, panel_table
from prognotype.prediction.saved import has_model, open_model


def panel_tables(run: Run) -> Tables:
    """The tables of whichever panels the run saved or held patients out from."""
    tables, about = {}, []
    for name in (Panel.name, SUBTYPE_PANEL):
        if has_model(folder := str(run.subtypes / "models" / name)):
            saved = open_model(folder)
            tables[name.replace("-", "_")] = panel_table(saved)
            about += [(name, *layer, saved.card.agreement) for layer in saved.card.features.items()]
    if about:
        tables["panels"] = pd.DataFrame(about, columns=["model", "layer", "features", "agreement"])
    if (run.subtypes / EXTRA / "panel_calls.parquet").exists():
        choices = run.table(f"{EXTRA}/panel_choices").dropna(subset="repeat")
        if len(choices):
            tables |= {"panel_sizes": _sizes(run, choices), "panel_features": _frequencies(choices)}
    return tables


def _sizes(run: Run, choices: pd.DataFrame) -> pd.DataFrame:
    """Held-out C, and agreement with the full model: rank correlation, and the share in its group."""
    rows, outcome = [], run.study.outcome
    for size, calls in run.table(f"{EXTRA}/panel_calls").groupby("size"):
        c, full = c_interval(calls, outcome), fold_c(calls.assign(risk=calls["full_risk"]), outcome, [])
        ranks = calls.groupby(FOLD)[["risk", "full_risk"]].rank(pct=True)
        rows.append(
            {"size": size, "features": choices[choices["size"] == size].groupby(FOLD).size().max()}
            | {"c_index": c.value, "lower": c.lower, "upper": c.upper, "full_c_index": full["c_index"].mean()}
            | {
                "correlation": ranks.corr().iloc[0, 1],
                "same_group": (calls["subtype"] == calls["full_subtype"]).mean(),
            }
        )
    return pd.DataFrame(rows, columns=list(rows[0]) if rows else ["size"])


def _frequencies(choices: pd.DataFrame) -> pd.DataFrame:
    """In how many of the folds each feature entered the panel of each size."""
    table = choices.groupby(["size", "feature"], as_index=False).agg(chosen=("fold", "size"))
    table["folds"] = len(choices.drop_duplicates(FOLD))
    return table.sort_values(["size", "chosen"], ascending=[True, False], kind="stable", ignore_index=True)
