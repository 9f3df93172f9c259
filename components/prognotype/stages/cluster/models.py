"""Saves each method's fit to the whole cohort, and its portable models for other platforms."""

from pathlib import Path
from typing import Any

import pandas as pd

from prognotype.artifacts.cohort import CohortArtifact
from prognotype.artifacts.fitted import read_fitted, read_one
from prognotype.artifacts.folder import ArtifactWriter, file_digest
from prognotype.artifacts.other_cohorts import COEFFICIENTS
from prognotype.artifacts.schemas import conform
from prognotype.artifacts.subtypes import calls_of
from prognotype.evaluation.accuracy import horizons
from prognotype.evaluation.calls import consensus, of_method, with_rows
from prognotype.methods.base import Method
from prognotype.methods.ensemble import MEMBERS_FILE, RECIPE_FILE, Ensemble, member_type
from prognotype.methods.registry import planned_method
from prognotype.prediction.building import FoldCalls, TrainingCohort, build_model
from prognotype.prediction.portable import Portable
from prognotype.prediction.signatures import Transfer, restricted
from prognotype.readers.omics.genes import GeneTable


def save_models(
    writer: ArtifactWriter,
    source: CohortArtifact,
    replicates: list[Path],
    predictions: pd.DataFrame,
    layer_risks: pd.DataFrame,
) -> None:
    """Write ``models/``, and the table of the portable models' coefficients. No external outcome is read."""
    cohort, transfer, coefficients = _training_cohort(source), Transfer(source), []
    predictions, layer_risks = (with_rows(table, source.patients) for table in (predictions, layer_risks))
    for method in map(planned_method, source.plan.methods):
        calls, folder = of_method(predictions, method.name), writer.folder / "models" / method.name
        planned = zip(source.plan.replicates, replicates, strict=True)
        if model := _ensemble(method, [path for one, path in planned if one.method == method.name], cohort):
            # A model that keeps every seed stands for their consensus. Any other keeps the first seed.
            saved = calls[calls["seed"].isna() if method.stacks_seeds else calls["seed"].isin([0])]
            shares = of_method(layer_risks[layer_risks["seed"].isna()], method.name)
            build_model(method, model, cohort, FoldCalls(saved.dropna(subset="fold"), shares)).write(folder)
        if (apparent := consensus(calls, "apparent")).empty:
            continue
        for signature, name in transfer.folders(method).items():
            portable = Portable.fit(restricted(cohort.profiles, signature, method), calls_of(apparent))
            build_model(method, portable, cohort).write(folder / name)
            coefficients.append(
                portable.coefficients().assign(method=method.name, model=f"{method.name}/{name}")
            )
    writer.table("portable_coefficients", conform(COEFFICIENTS, coefficients))


def _ensemble(method: Method[Any], replicates: list[Path], cohort: TrainingCohort) -> Ensemble | None:
    """The full-cohort fits that the method's replicates kept. None if they all failed."""
    files = [file for replicate in replicates for file in replicate.glob(MEMBERS_FILE)]
    members = [member for file in files for member in read_fitted(file, member_type(type(method)))]
    if not members:
        return None
    recipe = next(file for replicate in replicates for file in replicate.glob(RECIPE_FILE))
    return Ensemble.of(read_one(recipe, method.recipe), members, cohort.profiles)


def _training_cohort(source: CohortArtifact) -> TrainingCohort:
    supported = horizons(source.outcome).loc[lambda table: table["reason"].isna()]
    names = source.table("gene_names")
    return TrainingCohort(
        source.profiles,
        source.outcome,
        source.layout,
        study=source.plan.study_name,
        endpoint=source.plan.endpoint,
        digest=file_digest(source.folder / "patients.parquet"),
        genes=GeneTable(dict(zip(names["name"], names["symbol"], strict=True))),
        horizons=dict(zip(supported["horizon"], supported["day"], strict=True)),
    )
