"""The tables that methods bring: those of their fits, those of their own evaluation, and the panels'."""

import pandas as pd

from prognotype.artifacts.folder import Tables
from prognotype.evaluation.discrimination import C_INDEX, c_interval, fold_c
from prognotype.evaluation.run import FOLD, Run, of_method
from prognotype.methods.panel import Panel
from prognotype.methods.registry import planned_method
from prognotype.prediction.portable import SUBTYPE_PANEL
from prognotype.prediction.saved import has_model, open_model, panel_table


def method_tables(run: Run) -> Tables:
    """Every method's tables by name. Where two methods use one name, their rows are stacked."""
    tables = {name: table.drop(columns="row", errors="ignore") for name, table in run.extra.items()}
    for method in map(planned_method, run.study.plan.methods):
        its_fits = {name: of_method(table, method.name) for name, table in run.extra.items()}
        for name, table in method.evaluate(run.study, of_method(run.held_out, method.name), its_fits).items():
            tables[name] = pd.concat([tables[name], table], ignore_index=True) if name in tables else table
    return tables


def panel_tables(run: Run) -> Tables:
    """Each saved panel, what one gives up against the full model at each size, and how stable it is."""
    tables, about = {}, []
    for name in (Panel.name, SUBTYPE_PANEL):
        if has_model(folder := str(run.subtypes / "models" / name)):
            saved = open_model(folder)
            tables[name.replace("-", "_")] = panel_table(saved)
            about += [(name, *layer, saved.card.agreement) for layer in saved.card.features.items()]
    if about:
        tables["panels"] = pd.DataFrame(about, columns=["model", "layer", "features", "agreement"])
    if "panel_calls" in run.extra and len(choices := run.extra["panel_choices"].dropna(subset="repeat")):
        # In how many of the folds each feature entered the panel of each size.
        counts = choices.groupby(["size", "feature"], as_index=False).agg(chosen=("fold", "size"))
        counts = counts.sort_values(["size", "chosen"], ascending=[True, False], kind="stable")
        tables["panel_features"] = counts.assign(folds=len(choices.drop_duplicates(FOLD)))
        tables["panel_sizes"] = _sizes(run, choices)
    return tables


def _sizes(run: Run, choices: pd.DataFrame) -> pd.DataFrame:
    """Held-out C, and agreement with the full model: rank correlation, and the share in its group."""
    rows, outcome = [], run.study.outcome
    for size, calls in run.extra["panel_calls"].groupby("size"):
        features = choices[choices["size"] == size].groupby(FOLD).size().max()
        full = fold_c(calls.assign(risk=calls["full_risk"]), outcome, [])["c_index"].mean()
        correlation = calls.groupby(FOLD)[["risk", "full_risk"]].rank(pct=True).corr().iloc[0, 1]
        same_group = (calls["subtype"] == calls["full_subtype"]).mean()
        rows.append((size, features, *c_interval(calls, outcome), full, correlation, same_group))
    columns = ["size", "features", *C_INDEX, "full_c_index", "correlation", "same_group"]
    return pd.DataFrame(rows, columns=columns)
