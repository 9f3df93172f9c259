"""Saved models for benchmarks that need hundreds: a run's fits and its builder, without files or a report."""

from dataclasses import replace

import numpy as np

from prognotype.artifacts.cohort import FileLayout
from prognotype.core.cohort import Outcome, Profiles
from prognotype.core.fitted import Calls
from prognotype.core.splits import assign_folds, make_splits
from prognotype.methods.base import Job, Method
from prognotype.methods.ensemble import Ensemble, Member
from prognotype.methods.registry import method_types
from prognotype.prediction.building import TrainingCohort, build_model
from prognotype.prediction.saved import SavedModel
from prognotype.readers.cohort.assembly import read_cohort
from prognotype.readers.study import load_study

# Draws on either side of 60 events would otherwise have different numbers of groups.
GROUPS = 3


def read(study: str, layer: str | None = None) -> tuple[Profiles, Outcome]:
    """A study's patients, with all its layers or with one."""
    cohort = read_cohort(load_study(study)).cohort
    profiles = cohort.profiles
    return replace(profiles, layers={layer: profiles.layers[layer]}) if layer else profiles, cohort.outcome


def saved_model(name: str, profiles: Profiles, outcome: Outcome, repeats: int = 0) -> SavedModel:
    """One seed of a method, cross-validated so many times."""
    kind = method_types()[name]
    method = kind(kind.settings_type(k=GROUPS), GROUPS)
    splits = make_splits(assign_folds(profiles.patients, outcome.event, repeats), profiles.patients)
    fits = [_fit(method, profiles, outcome, split.training) for split in splits]
    folds = [(split, calls) for split, (_, calls) in zip(splits[1:], fits[1:], strict=True)]
    scales = {layer: values.scale for layer, values in profiles.layers.items()}
    layout = FileLayout(scales=scales, id_column="", covariate_columns={})
    return build_model(method, fits[0][0], TrainingCohort(profiles, outcome, layout), folds)


def _fit(method: Method, profiles: Profiles, outcome: Outcome, rows: np.ndarray) -> tuple[Ensemble, Calls]:
    """The fit to these rows, and its calls of everyone, with those rows as if left out."""
    recipe = method.fit_recipe(profiles.take(rows), {})
    features, _ = recipe.apply(profiles)
    left_out = recipe.leave_one_out(features, rows)
    taught = _fit(method.teacher, profiles, outcome, rows)[1].take(rows) if method.teacher else None
    job = Job(features.take(rows), outcome.take(rows), 0, recipe, cohort_size=len(profiles), teacher=taught)
    encoder = method.fit(job).encoder
    subtyper = method.cluster(encoder.encode(left_out.take(rows)), job.outcome, 0)
    member = Member(seed=0, encoder=encoder, subtyper=subtyper)
    return Ensemble.of(recipe, [member], job.features), member.call(left_out)
