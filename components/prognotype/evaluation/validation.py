"""Validates a saved model, frozen, in a study of its own."""

from dataclasses import dataclass, field, replace

import pandas as pd

from prognotype.artifacts.folder import Tables
from prognotype.artifacts.other_cohorts import CALL_TABLES
from prognotype.artifacts.results import Row
from prognotype.artifacts.schemas import conform
from prognotype.core.errors import InputError
from prognotype.core.study import Study
from prognotype.evaluation.clinical import clinical_variables
from prognotype.evaluation.external import FollowUp, judge_cohorts
from prognotype.prediction.new_patients import read_references
from prognotype.prediction.saved import SavedModel, open_model, panel_table
from prognotype.prediction.scaling import ScalingChoice, score_cohort
from prognotype.prediction.scorer import describe_use, require_layers
from prognotype.readers.atlas.leaks import refuse_leaks
from prognotype.readers.cohort.assembly import Reading, read_cohort, read_new_cohort
from prognotype.readers.cohort.external import shared_with_training
from prognotype.readers.cohort.validation import in_result_of, with_model_layers
from prognotype.readers.omics.genes import GeneTable
from prognotype.readers.problems import listing
from prognotype.readers.study import load_study
from prognotype.readers.tabular.files import Sources


@dataclass(frozen=True)
class Request:
    """The arguments of ``prognotype validate``. ``references`` has a file for any of the model's layers."""

    model: str
    study: str
    training: str | None = None
    references: dict[str, str] = field(default_factory=dict)
    scale_within_cohort: bool | None = None


@dataclass(frozen=True)
class Validation:
    """``about`` says how the cohort was scaled and its overlap checked. ``inputs`` has checksums by file."""

    saved: SavedModel
    study: Study
    tables: Tables
    about: Row
    inputs: dict[str, str]


def validate_saved_model(request: Request) -> Validation:
    """Call the cohort without its outcomes, then judge the calls as a run does an external cohort's."""
    saved, sources = open_model(request.model), Sources(request.study)
    kinds = {name: reference.kind for name, reference in saved.training.references.items()}
    study = with_model_layers(load_study(request.study), kinds)
    require_layers(saved, [name for name in study.layers if name in kinds])
    if lacking := [name for name in saved.card.covariates if name not in study.clinical.covariates]:
        raise InputError(f"{study.address}: {saved.card.method} needs the covariates {listing(lacking)}.")
    reading = read_new_cohort(study)
    saved = replace(saved, genes=GeneTable(reading.genes.symbols | saved.genes.symbols))
    used = {name: layer for name, layer in study.layers.items() if name in kinds}
    against = read_references(saved, used, request.references, sources)
    overlap, shared = _shared(saved, reading, request.training)
    cohort = reading.cohort
    kept = ~pd.Index(cohort.profiles.patients).isin([*shared["patient"], *cohort.same_as])
    if not kept.any():
        raise InputError(
            f"{study.address}: the model was trained on all of these patients. Give a new cohort."
        )
    profiles, outcome = cohort.profiles.take(kept), cohort.outcome.take(kept)
    scored = score_cohort(saved, profiles, ScalingChoice(request.scale_within_cohort, against))
    calls, scaling = scored.calls, scored.scaling

    key = {"cohort": study.name, "source": "external", "method": saved.card.method}
    calls = calls.rename(columns={"sample": "patient"}).assign(tissue="tumour", **key)
    variables = clinical_variables(profiles.covariates, cohort.descriptors[kept].reset_index(drop=True))
    endpoint, patients = study.clinical.endpoint, profiles.patients
    is_same = endpoint.casefold() == saved.card.endpoint.casefold()
    follow_up = FollowUp(endpoint, patients, outcome, variables, profiles.covariates, shared, (), is_same)
    tables = judge_cohorts(
        conform(CALL_TABLES["other_cohorts"], [pd.DataFrame([key | describe_use(saved, profiles)])]),
        conform(CALL_TABLES["other_calls"], [calls]),
        {("external", study.name): follow_up},
        saved.card.method,
    )
    del tables["external_pooled"]
    outcomes = pd.DataFrame({"patient": patients, "day": outcome.time, "event": outcome.event})
    tables |= {"outcomes": outcomes, "flow": reading.flow, "removed": reading.removed}
    tables["layers"] = pd.DataFrame({"layer": list(profiles.layers)})
    if saved.panel:
        tables["subtype_panel" if saved.card.portable else "panel"] = panel_table(saved)
    about = {"scaling": scaling, "overlap_check": overlap, "notes": list(reading.notes)}
    return Validation(saved, study, tables, about, reading.inputs | sources.digests)


def _shared(saved: SavedModel, reading: Reading, training: str | None) -> tuple[str, pd.DataFrame]:
    """How the training patients were looked for, and those who were found."""
    if training is not None:
        trained = read_cohort(study := load_study(training))
        if study.atlas and trained.atlas is not None:
            refuse_leaks(trained.atlas, study.atlas.leave_out, reading.cohort, trained.genes)
        genes = GeneTable(saved.genes.symbols | trained.genes.symbols)
        return "profiles", shared_with_training(trained, reading.cohort, genes)
    by_id = in_result_of(saved.address, reading.cohort)
    return ("none", pd.DataFrame(columns=["patient"])) if by_id is None else ("ids", by_id)
