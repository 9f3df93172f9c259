"""Hazard ratios of the held-out subtypes, alone and adjusted for the covariates.

The models are stratified by fold, so that patients are compared only with those whom the same fit labelled.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from prognotype.artifacts.schemas import conform
from prognotype.core.arrays import Floats
from prognotype.core.cohort import Outcome
from prognotype.statistics.regression import fit_cox, proportional_hazards_p

RARE_LEVEL = 5
HAZARD_RATIOS = (
    {"model": "object", "covariate": "object", "subtype": "Int64", "contrast": "object"}
    | {"patients": "int64", "events": "int64"}
    | dict.fromkeys(["hazard_ratio", "lower", "upper", "p"], "float64")
    | {"proportional_p": "float64", "model_proportional_p": "float64"}
)


@dataclass(frozen=True)
class _Column:
    """A column of the design: part of a covariate, or else the subtype ``subtype``."""

    values: Floats
    contrast: str
    covariate: str | None = None
    subtype: int | None = None


def hazard_ratios(labels: pd.DataFrame, covariates: pd.DataFrame, outcome: Outcome) -> pd.DataFrame:
    """A row per model and contrast, NaN where there is no finite estimate.

    The adjusted model takes the patients who have every covariate. ``proportional_p`` tests the contrast's
    whole term, and ``model_proportional_p`` all terms at once.
    """
    models = {"unadjusted": covariates.iloc[:, :0]}
    if covariates.shape[1]:
        models["adjusted"] = covariates
    parts = []
    for model, variables in models.items():
        complete = labels[variables.notna().all(axis=1).to_numpy()[labels["row"]]]
        if complete["subtype"].nunique() > 1:
            parts.append(_fit(complete, variables.iloc[complete["row"]], outcome).assign(model=model))
    return conform(HAZARD_RATIOS, parts)


def _fit(labels: pd.DataFrame, variables: pd.DataFrame, outcome: Outcome) -> pd.DataFrame:
    subtype, strata = labels["subtype"].to_numpy(), labels["fold"].to_numpy(dtype=int)
    outcome = outcome.take(labels["row"].to_numpy())
    lowest, *others = np.unique(subtype)
    # Subtypes come last, so that one which only repeats a covariate is the column left without an estimate.
    columns = [column for name in variables for column in _encode(name, variables[name])]
    columns += [
        _Column(1.0 * (subtype == other), f"{other} against {lowest}", subtype=other) for other in others
    ]
    design = np.column_stack([column.values for column in columns])
    terms = [np.array([other.covariate == column.covariate for other in columns]) for column in columns]
    fit = fit_cox(design, outcome, strata)
    *by_term, overall = proportional_hazards_p(
        design, fit, outcome, strata, [*terms, np.ones(len(columns), bool)]
    )
    table = fit.table().assign(
        covariate=[column.covariate for column in columns],
        subtype=[column.subtype for column in columns],
        contrast=[column.contrast for column in columns],
        patients=len(outcome),
        events=outcome.event.sum(),
        proportional_p=by_term,
        model_proportional_p=overall,
    )
    return table.sort_values("subtype", kind="stable")


def _encode(name: str, values: pd.Series) -> list[_Column]:
    if not isinstance(values.dtype, pd.CategoricalDtype):
        return [_Column(values.to_numpy(dtype=float), "per unit", name)]
    if values.cat.ordered:
        return [_Column(values.cat.codes.to_numpy(dtype=float), "per step", name)]
    counts = values.value_counts()
    commonest, rest = counts.index[0], counts.iloc[1:]
    levels = [(str(level), [level]) for level in rest.index[rest >= RARE_LEVEL]]
    if rare := list(rest.index[(rest > 0) & (rest < RARE_LEVEL)]):
        levels.append((str(rare[0]) if len(rare) == 1 else "rare levels", rare))
    return [
        _Column(values.isin(members).to_numpy(dtype=float), f"{level} against {commonest}", name)
        for level, members in levels
    ]
