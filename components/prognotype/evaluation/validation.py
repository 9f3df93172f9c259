"""Validates a saved model, frozen, in a study of its own."""

from dataclasses import dataclass, field, replace
from functools import partial

import pandas as pd

from prognotype.artifacts.folder import Tables
from prognotype.artifacts.results import Row
from prognotype.core.errors import InputError
from prognotype.core.study import Study
from prognotype.evaluation.judgement import judge_model, tabulate
from prognotype.prediction.new_patients import read_references
from prognotype.prediction.saved import SavedModel, open_model, panel_table
from prognotype.prediction.scaling import CannotScore, ScalingChoice
from prognotype.prediction.scorer import require_layers
from prognotype.prediction.training_record import layer_kinds, recorded_patients, risks_to_recognise
from prognotype.readers.atlas.leaks import refuse_leaks
from prognotype.readers.cohort.assembly import read_cohort, read_new_cohort
from prognotype.readers.cohort.known_patients import KnownPatients, NewCohorts
from prognotype.readers.cohort.new_cohort import pair_layers
from prognotype.readers.omics.genes import GeneTable
from prognotype.readers.problems import listing
from prognotype.readers.study import load_study
from prognotype.readers.tabular.files import Sources


@dataclass(frozen=True)
class ValidationRequest:
    """The arguments of ``prognotype validate``. ``references`` has a file for any of the model's layers."""

    model: str
    study: str
    training: str | None = None
    references: dict[str, str] = field(default_factory=dict)
    scale_within_cohort: bool | None = None


@dataclass(frozen=True)
class Validation:
    """``about`` says how training patients were looked for. ``inputs`` has checksums by file."""

    saved: SavedModel
    study: Study
    tables: Tables
    about: Row
    inputs: dict[str, str]


def validate_saved_model(request: ValidationRequest) -> Validation:
    """Read the cohort, leave out the training patients, and judge the model as a run does."""
    saved = open_model(request.model)
    study = _with_model_layers(load_study(request.study), saved)
    reading = read_new_cohort(study)
    saved = replace(saved, genes=GeneTable(reading.genes.symbols | saved.genes.symbols))
    sources = Sources(request.study)
    used = {name: layer for name, layer in study.layers.items() if name in saved.card.features}
    choice = ScalingChoice(
        request.scale_within_cohort, read_references(saved, used, request.references, sources)
    )

    recorded = recorded_patients(saved)
    known = [recorded] if recorded else []
    overlap_check = "ids" if recorded else "none"
    if request.training is not None:
        training = load_study(request.training)
        trained = read_cohort(training)
        if training.atlas and trained.atlas is not None:
            refuse_leaks(trained.atlas, training.atlas.leave_out, reading.cohort, trained.genes)
        known.insert(
            0, KnownPatients.of(trained.cohort, GeneTable(saved.genes.symbols | trained.genes.symbols))
        )
        overlap_check = "profiles"
    score = partial(risks_to_recognise, saved) if recorded else None
    new, reading = NewCohorts(known).admit(study.name, study.clinical.endpoint, reading, score)
    if not len(new.cohort.profiles):
        raise InputError(
            f"{study.address}: the model was trained on all of these patients. Give a new cohort."
        )
    try:
        judgement = judge_model(saved, new, choice)
    except CannotScore as obstacle:
        raise InputError(f"{study.address}: the model cannot be tested in this cohort: {obstacle}.") from None

    tables = tabulate([judgement], new.endpoint)
    del tables["external_pooled"]
    cohort = new.cohort
    outcomes = {
        "patient": cohort.profiles.patients,
        "day": cohort.outcome.time,
        "event": cohort.outcome.event,
    }
    tables |= {"outcomes": pd.DataFrame(outcomes), "flow": reading.flow, "removed": reading.removed}
    tables["layers"] = pd.DataFrame({"layer": list(cohort.profiles.layers)})
    if saved.panel:
        tables["subtype_panel" if saved.card.portable else "panel"] = panel_table(saved)
    about = {"overlap_check": overlap_check, "notes": list(reading.notes)}
    return Validation(saved, study, tables, about, reading.inputs | sources.digests)


def _with_model_layers(study: Study, saved: SavedModel) -> Study:
    """The study with only the layers that the model uses, under its names, if it has all that is needed."""
    kinds = layer_kinds(saved)
    pairs = pair_layers(kinds, {name: layer.kind for name, layer in study.layers.items()})
    if kinds and not pairs:
        wanted = listing([f"{name} ({kind})" for name, kind in kinds.items()], 12, quote=False)
        raise InputError(f"{study.address}: no layer has the name and kind of one of the model's: {wanted}.")
    require_layers(saved, list(pairs))
    lacking = [name for name in saved.card.covariates if name not in study.clinical.covariates]
    if lacking:
        raise InputError(f"{study.address}: {saved.card.method} needs the covariates {listing(lacking)}.")
    modelled = {"described_only": False}
    layers = {ours: study.layers[theirs].model_copy(update=modelled) for ours, theirs in pairs.items()}
    return study.model_copy(update={"layers": layers or study.layers})
