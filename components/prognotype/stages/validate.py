"""Judges the predictions: on held-out patients first, and in sample for comparison with the papers."""

from pathlib import Path

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from prognotype.artifacts.cohort import CohortArtifact
from prognotype.artifacts.features import read_features
from prognotype.artifacts.findings import Findings
from prognotype.artifacts.folder import ArtifactWriter, read_table
from prognotype.evaluation import accuracy, apparent, clinical, comparison, failures
from prognotype.evaluation.calls import consensus, first_repeat, of_method, one_label, with_rows
from prognotype.evaluation.discrimination import fold_c
from prognotype.evaluation.external import judge_cohorts
from prognotype.evaluation.hazards import hazard_ratios
from prognotype.evaluation.method_tables import method_tables
from prognotype.evaluation.separation import project, separation
from prognotype.evaluation.stability import stability
from prognotype.evaluation.verdict import judge
from prognotype.transforms.components import Components

Tables = dict[str, pd.DataFrame]


@threadpool_limits.wrap(limits=1)
def validate(cohort: Path, features: Path, subtypes: Path, out: Path) -> None:
    """Write the findings, and a table for everything that the report shows of them."""
    writer = ArtifactWriter(out, "validate", [cohort, features, subtypes])
    study = CohortArtifact(cohort)
    plan, outcome = study.plan, study.outcome
    predictions, shuffled = (_calls(study, subtypes, name) for name in ("predictions", "shuffled"))
    held_out, training = consensus(predictions, "held_out"), consensus(predictions, "training")

    held_out_labels = one_label(first_repeat(of_method(held_out, plan.primary)))
    labels = held_out_labels
    if labels.empty:
        labels = one_label(of_method(consensus(predictions, "apparent"), plan.primary))
    verdict, null = judge(plan, predictions, shuffled, outcome, study.shuffles.within_folds)
    places = _places(study, features, first_repeat(of_method(training, plan.primary)))
    structure, projection = separation(held_out_labels, places)

    tables = {
        "permutations": null,
        "separation": projection,
        "hazard_ratios": hazard_ratios(held_out_labels, study.covariates, outcome),
        "layer_c_index": comparison.compare_layers(_calls(study, subtypes, "layer_risks"), outcome),
        "stability": stability(plan, predictions),
        **_held_out_tables(study, held_out, training),
        **_label_tables(study, labels),
        **_apparent_tables(study, subtypes, predictions, shuffled),
        **method_tables(study, subtypes, held_out),
        **judge_cohorts(study, read_table(subtypes, "other_cohorts"), read_table(subtypes, "other_calls")),
    }
    for name, table in tables.items():
        writer.table(name, table)
    Findings(
        verdict=verdict,
        separation=structure,
        added_value=comparison.added_value(plan, held_out, outcome, list(study.covariates)),
        label_role=labels["role"].iloc[0] if len(labels) else None,
        folds_differ_in_k=labels["k"].nunique() > 1,
    ).write(out)
    writer.finish()


def _calls(study: CohortArtifact, subtypes: Path, name: str) -> pd.DataFrame:
    return with_rows(read_table(subtypes, name), study.patients)


def _places(study: CohortArtifact, features: Path, training: pd.DataFrame) -> pd.Series:
    """Each held-out patient's place on their fold's axis between subtypes, indexed by row."""
    places = pd.Series(np.nan, index=np.arange(len(study.patients)))
    splits = {split.fold: split for split in study.splits if split.repeat == 0}
    for fold, calls in training.groupby("fold"):
        everyone = read_features(features, Components.name, splits[fold])
        rows = splits[fold].fitting_rows(everyone.flagged)
        components = np.hstack(list(everyone.features.layers.values()))
        fitting, scored = components[rows], components[splits[fold].held_out]
        subtype = calls.set_index("row").loc[rows, "subtype"].to_numpy()
        if (placed := project(fitting, subtype, scored)) is not None:
            places[splits[fold].held_out] = placed
    return places


def _held_out_tables(study: CohortArtifact, held_out: pd.DataFrame, training: pd.DataFrame) -> Tables:
    plan, outcome = study.plan, study.outcome
    horizons = accuracy.horizons(outcome)
    days = horizons.loc[horizons["reason"].isna(), "day"].to_list()
    return {
        "c_index": comparison.compare_methods(plan, held_out, outcome),
        "fold_c_index": fold_c(held_out, outcome, ["method"]),
        "horizons": horizons,
        "horizon_accuracy": accuracy.horizon_accuracy(held_out, training, outcome, days),
        "calibration": accuracy.calibration(of_method(held_out, plan.primary), training, outcome, days),
    }


def _label_tables(study: CohortArtifact, labels: pd.DataFrame) -> Tables:
    variables = clinical.clinical_variables(study.covariates, study.descriptors)
    own = study.outcome.take(labels["row"].to_numpy())
    patients = labels[["patient", "role", "fold", "subtype", "risk", "confidence", "flagged"]]
    return {
        "patient_subtypes": patients.assign(day=own.time, event=own.event),
        "survival_curves": clinical.survival_curves(labels, study.outcome),
        "characteristics": clinical.characteristics(labels, variables),
        "confounding": clinical.confounding(labels, variables),
    }


def _apparent_tables(
    study: CohortArtifact, subtypes: Path, predictions: pd.DataFrame, shuffled: pd.DataFrame
) -> Tables:
    plan, outcome, fits = study.plan, study.outcome, read_table(subtypes, "fits")
    shuffled_outcome = study.shuffled_outcome(1, across_cohort=True)
    runs = apparent.apparent_runs(predictions, fits, outcome)
    units = apparent.unit_cox(runs, _calls(study, subtypes, "codes"), outcome)
    shuffled_runs = apparent.apparent_runs(shuffled, fits, shuffled_outcome)
    methods = apparent.apparent_methods(plan, runs, shuffled_runs, units)

    # The primary method's first seed on real and on shuffled outcomes, to be drawn side by side.
    curves = []
    for name, calls, own in (("observed", predictions, outcome), ("shuffled", shuffled, shuffled_outcome)):
        fit = of_method(calls[(calls["role"] == "apparent") & calls["seed"].isin([0])], plan.primary)
        curves.append(clinical.survival_curves(one_label(fit), own).assign(outcomes=name))
    return {
        "apparent": methods,
        "apparent_runs": runs,
        "apparent_units": units,
        "apparent_curves": pd.concat([curve for curve in curves if len(curve)] or curves, ignore_index=True),
        "failed_fits": failures.failed_fits(fits),
        "replicates": failures.replicate_outcomes(plan, fits),
    }
