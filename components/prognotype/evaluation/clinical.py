"""The subtypes against the clinical table: who is in them, and what else might explain them."""

from dataclasses import astuple

import numpy as np
import pandas as pd

from prognotype.artifacts.findings import ALPHA
from prognotype.artifacts.folder import Tables
from prognotype.core.cohort import Outcome
from prognotype.evaluation.run import Run
from prognotype.statistics.association import categorical_association, numeric_association
from prognotype.statistics.kaplan_meier import kaplan_meier
from prognotype.statistics.multiplicity import q_values
from prognotype.transforms.technical import technical_variables

STRONG_EFFECT = 0.3
CURVE = ["subtype", "day", "at_risk", "events", "censored", "survival", "lower", "upper"]
CHARACTERISTICS = ["variable", "level", "subtype", "patients", "median", "lower_quartile", "upper_quartile"]


def label_tables(run: Run) -> Tables:
    """Each patient's label and clinical values, and the subtypes' survival and clinical make-up."""
    study, labels = run.study, run.labels
    variables = clinical_variables(study.covariates, study.descriptors)
    outcome = study.outcome.take(labels["row"].to_numpy())
    patients = labels[["patient", "role", "fold", "subtype", "risk", "confidence", "flagged"]]
    clinical = variables.rename(columns={"patient": "patient (clinical)"})
    subtype = labels.set_index("row")["subtype"].astype(float).reindex(variables.index)
    technical = technical_variables(study.profiles, subtype.fillna(subtype.mean()).fillna(0).to_numpy())
    return {
        "clinical": clinical.set_axis(pd.Index(study.patients, name="patient")).reset_index(),
        "patient_subtypes": patients.assign(day=outcome.time, event=outcome.event),
        "survival_curves": survival_curves(labels, study.outcome),
        "characteristics": characteristics(labels, variables),
        "confounding": confounding(labels, variables.join(technical, lsuffix=" (clinical)")),
    }


def clinical_variables(covariates: pd.DataFrame, descriptors: pd.DataFrame) -> pd.DataFrame:
    """Every clinical column once, covariates first."""
    return pd.concat([covariates, descriptors.drop(columns=covariates.columns, errors="ignore")], axis=1)


def survival_curves(labels: pd.DataFrame, outcome: Outcome) -> pd.DataFrame:
    """The Kaplan-Meier curve of each subtype, as a row per subtype and day."""
    curves = [
        kaplan_meier(outcome.take(members["row"].to_numpy())).assign(subtype=subtype)[CURVE]
        for subtype, members in labels.groupby("subtype")
    ]
    return pd.concat(curves, ignore_index=True) if curves else pd.DataFrame(columns=CURVE)


def characteristics(labels: pd.DataFrame, variables: pd.DataFrame) -> pd.DataFrame:
    """Counts per level, or a number's count and quartiles, for the cohort (subtype null) and each subtype.

    Patients without a value are in no row.
    """
    groups = [(None, variables)]
    groups += [(subtype, variables.iloc[members["row"]]) for subtype, members in labels.groupby("subtype")]
    rows: list[tuple[object, ...]] = []
    for name in variables:
        for subtype, group in groups:
            values = group[name].dropna()
            if isinstance(values.dtype, pd.CategoricalDtype):
                counts = values.value_counts(sort=False).items()
                rows += [(name, str(level), subtype, count, *[np.nan] * 3) for level, count in counts]
            else:
                rows.append((name, None, subtype, len(values), *values.quantile([0.5, 0.25, 0.75])))
    return pd.DataFrame(rows, columns=CHARACTERISTICS).astype({"subtype": "Int64"})


def confounding(labels: pd.DataFrame, variables: pd.DataFrame) -> pd.DataFrame:
    """Each variable's association with the subtypes. ``strong`` is both sizeable and beyond chance."""
    rows = []
    for name in variables if len(labels) else []:
        values = variables[name].iloc[labels["row"]]
        groups, values = labels["subtype"].to_numpy()[values.notna()], values.dropna()
        if isinstance(values.dtype, pd.CategoricalDtype):
            association = categorical_association(groups, values.cat.codes.to_numpy())
        else:
            association = numeric_association(groups, values.to_numpy(dtype=float))
        rows.append((name, len(values), *astuple(association)))
    table = pd.DataFrame(rows, columns=["variable", "patients", "test", "effect", "p"])
    table = table.astype({"effect": float, "p": float}).assign(q=q_values(table["p"]))
    return table.assign(strong=(table["q"] < ALPHA) & (table["effect"] >= STRONG_EFFECT))
