"""Saves each method's fit to the whole cohort, and its portable models for other platforms."""

from collections.abc import Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from prognotype.artifacts.cohort import CohortArtifact
from prognotype.artifacts.findings import MOLECULAR
from prognotype.artifacts.fitted import read_fitted, read_one
from prognotype.artifacts.folder import ArtifactWriter, file_digest, read_manifest
from prognotype.artifacts.other_cohorts import COEFFICIENTS
from prognotype.artifacts.schemas import conform
from prognotype.core.errors import FitFailure
from prognotype.core.fitted import Calls
from prognotype.core.splits import Split
from prognotype.evaluation.accuracy import horizons
from prognotype.evaluation.calls import of_method, with_rows
from prognotype.methods.base import Method
from prognotype.methods.consensus import Vote
from prognotype.methods.ensemble import MEMBERS_FILE, RECIPE_FILE, Ensemble, member_type
from prognotype.methods.panel import Panel
from prognotype.methods.registry import planned_method
from prognotype.prediction.building import TrainingCohort, build_model, build_portable
from prognotype.prediction.confidence import fold_fits
from prognotype.prediction.panels import SUBTYPE_PANEL, fit_subtype_panel
from prognotype.prediction.portable import Portable
from prognotype.prediction.saved import read_card
from prognotype.prediction.signatures import Transfer, restricted
from prognotype.readers.omics.genes import GeneTable


def save_models(
    writer: ArtifactWriter,
    source: CohortArtifact,
    replicates: list[Path],
    calls: Mapping[str, list[tuple[Split, Calls]]],
    layer_risks: pd.DataFrame,
) -> None:
    """Write ``models/``, and the table of the portable models' coefficients. No external outcome is read.

    ``calls`` has, by method, each split's calls of the whole cohort.
    """
    cohort, transfer, coefficients = _training_cohort(source), Transfer(source), []
    layer_risks = with_rows(layer_risks[layer_risks["seed"].isna()], source.patients)
    planned = {path: source.plan.replicate(read_manifest(path).settings["replicate"]) for path in replicates}
    for method in map(planned_method, source.plan.methods):
        its_replicates = [path for path in replicates if planned[path].method == method.name]
        model = _ensemble(method, its_replicates, cohort)
        if model is None:
            continue
        (_, apparent), *_ = calls[method.name]
        folder, folds = writer.folder / "models" / method.name, fold_fits(calls[method.name])
        build_model(method, model, cohort, folds, of_method(layer_risks, method.name)).write(folder)
        if method.name == MOLECULAR and apparent.k > 1 and Panel.name in calls:
            panel = planned_method(source.plan.method(Panel.name))
            fit = partial(fit_subtype_panel, panel.settings, list(read_card(str(folder)).features))
            with suppress(FitFailure):
                saved = build_portable(method, cohort.profiles, apparent, cohort, folds, fit)
                saved.write(folder.with_name(SUBTYPE_PANEL))
        for signature, name in transfer.folders(method).items():
            training = restricted(cohort.profiles, signature, method)
            try:
                saved = build_portable(method, training, apparent, cohort, folds)
            except FitFailure:
                continue
            saved.write(folder / name)
            assert isinstance(saved.model, Portable)
            table = saved.model.coefficients()
            coefficients.append(table.assign(method=method.name, model=f"{method.name}/{name}"))
    writer.table("portable_coefficients", conform(COEFFICIENTS, coefficients))


def _ensemble(method: Method[Any], replicates: list[Path], cohort: TrainingCohort) -> Ensemble | None:
    """The full-cohort fits that the method's replicates kept. None if they all failed."""
    files = [file for replicate in replicates for file in replicate.glob(MEMBERS_FILE)]
    members = [member for file in files for member in read_fitted(file, member_type(type(method)))]
    if not members:
        return None
    recipe = read_one(next(file for path in replicates for file in path.glob(RECIPE_FILE)), method.recipe)
    if len(members) == 1 and not recipe.reduces:
        return Ensemble(recipe, tuple(members), Vote(voters=(0,)))
    features, flagged = cohort.features(method.recipe_key, recipe)
    return Ensemble.of(recipe, members, features.take(~flagged))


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
