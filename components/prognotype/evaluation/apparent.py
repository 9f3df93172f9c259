"""In-sample results of the full-cohort fits, as the papers report them. They support no conclusion."""

import numpy as np
import pandas as pd

from prognotype.artifacts.findings import ALPHA
from prognotype.artifacts.folder import Tables
from prognotype.artifacts.schemas import conform, schema
from prognotype.core.cohort import Outcome
from prognotype.core.plan import Plan
from prognotype.evaluation.calls import of_method, one_label
from prognotype.evaluation.clinical import survival_curves
from prognotype.evaluation.run import Run
from prognotype.statistics.concordance import harrell_c
from prognotype.statistics.cox import univariate_cox
from prognotype.statistics.logrank import logrank_p

_FIT = schema(object="method", Int64="seed")
RUNS = _FIT | schema(float64="logrank_p c_index", int64="k", object="sizes")
UNITS = _FIT | schema(int64="unit", float64="hazard_ratio lower upper wald_p score_p", bool="diverged")
METHODS = schema(object="method", int64="runs", Int64="best_seed") | schema(object="best_sizes")
METHODS |= schema(float64="logrank_p c_index best_p worst_p first_seed_p shuffled_p")
METHODS |= schema(float64="lowest_silhouette highest_silhouette", Int64="units significant_units")


def apparent_tables(run: Run) -> Tables:
    """Every method's in-sample results, and the curves of the primary's first seed, observed and shuffled."""
    study, fits = run.study, run.table("fits")
    observed = run.predictions, study.outcome
    shuffled = run.table("shuffled"), study.shuffled_outcome(1, across_cohort=True)
    runs = apparent_runs(*observed, fits)
    units = unit_cox(runs, run.table("codes"), study.outcome)
    curves = []
    for name, (calls, outcome) in {"observed": observed, "shuffled": shuffled}.items():
        fit = of_method(calls[(calls["role"] == "apparent") & calls["seed"].isin([0])], study.plan.primary)
        curves.append(survival_curves(one_label(fit), outcome).assign(outcomes=name))
    return {
        "apparent": apparent_methods(study.plan, runs, apparent_runs(*shuffled, fits), units),
        "apparent_runs": runs,
        "apparent_units": units,
        "apparent_curves": pd.concat([curve for curve in curves if len(curve)] or curves, ignore_index=True),
    }


def apparent_runs(calls: pd.DataFrame, outcome: Outcome, fits: pd.DataFrame) -> pd.DataFrame:
    """A row per method and seed, the consensus included. ``sizes`` runs from the lowest risk up."""
    rows = []
    for (method, seed), fit in calls[calls["role"] == "apparent"].groupby(list(_FIT), dropna=False):
        subtype, fitted = fit["subtype"].to_numpy(), outcome.take(fit["row"].to_numpy())
        k, c_index = fit["k"].iloc[0], harrell_c(fit["risk"].to_numpy(), fitted)
        sizes = " / ".join(map(str, np.bincount(subtype, minlength=k)))
        rows.append((method, seed, logrank_p(subtype, fitted), c_index, k, sizes))
    runs = conform(RUNS, [pd.DataFrame(rows, columns=list(RUNS))])
    full = fits[fits["repeat"].isna() & (fits["shuffle"] == 0)]
    return runs.merge(full[[*_FIT, "silhouette"]], on=list(_FIT), how="left")


def unit_cox(runs: pd.DataFrame, codes: pd.DataFrame, outcome: Outcome) -> pd.DataFrame:
    """A Cox model for each bottleneck unit of each method's best run. Ratios are per standard deviation."""
    parts = []
    for best in _best(runs).itertuples():
        patients = of_method(codes[codes["seed"].isin([best.seed])], best.method)
        if len(patients):
            x = np.stack(patients["code"].to_list()).astype(float)
            spread = np.where(np.ptp(x, axis=0) > 0, x.std(axis=0), 1)
            units = univariate_cox(x / spread, outcome.take(patients["row"].to_numpy()))
            parts.append(units.assign(method=best.method, seed=best.seed, unit=units.index))
    return conform(UNITS, parts)


def apparent_methods(
    plan: Plan, runs: pd.DataFrame, shuffled_runs: pd.DataFrame, units: pd.DataFrame
) -> pd.DataFrame:
    """A row per method: its consensus, its seeds from best to worst, and its fit to shuffled outcomes."""
    rows = []
    for method in plan.methods:
        fits, tested = of_method(runs, method.name), of_method(units, method.name)
        seeds, agreed = fits[fits["seed"].notna()], fits[fits["seed"].isna()]
        row = {
            "method": method.name,
            "runs": len(seeds),
            "logrank_p": agreed["logrank_p"].min(),
            "c_index": agreed["c_index"].min(),
            "best_p": seeds["logrank_p"].min(),
            "worst_p": seeds["logrank_p"].max(),
            "first_seed_p": seeds.loc[seeds["seed"] == 0, "logrank_p"].min(),
            "shuffled_p": of_method(shuffled_runs, method.name)["logrank_p"].min(),
            "lowest_silhouette": seeds["silhouette"].min(),
            "highest_silhouette": seeds["silhouette"].max(),
        }
        for best in _best(fits).itertuples():
            row |= {"best_seed": best.seed, "best_sizes": best.sizes}
        if len(tested):
            row |= {"units": len(tested), "significant_units": int((tested["score_p"] < ALPHA).sum())}
        rows.append(row)
    return conform(METHODS, [pd.DataFrame(rows)])


def _best(runs: pd.DataFrame) -> pd.DataFrame:
    return runs.dropna(subset="seed").sort_values(["logrank_p", "seed"]).drop_duplicates("method")
