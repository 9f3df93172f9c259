"""Fits each recipe on the training patients of each split. It never reads an outcome."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from prognotype.artifacts.cohort import CohortArtifact
from prognotype.artifacts.features import CohortFeatures, features_file, recipe_file
from prognotype.artifacts.fitted import write_fitted
from prognotype.artifacts.folder import ArtifactWriter
from prognotype.core.cohort import Layer, Profiles
from prognotype.core.plan import Plan
from prognotype.core.splits import WHOLE_COHORT, Scheme, Split
from prognotype.core.threads import side_by_side
from prognotype.methods.registry import planned_method
from prognotype.transforms.recipe import Recipe

Fitter = Callable[[Profiles, dict[str, Layer]], Recipe[Any]]


def preprocess(cohort: Path, out: Path) -> None:
    """Write the features artifact: each distinct recipe, fitted once on each split."""
    writer = ArtifactWriter(out, "preprocess", [cohort])
    source = CohortArtifact(cohort)
    list(side_by_side(partial(_prepare, writer, source), source.splits, source.profiles.cells))
    writer.finish({"recipes": list(_recipes(source.plan, WHOLE_COHORT))})


def _recipes(plan: Plan, scheme: Scheme) -> dict[str, Fitter]:
    """The recipes that are needed under a scheme, by their keys."""
    recipes: dict[str, Fitter] = {}
    for method in map(planned_method, plan.methods):
        if plan.fits_under(method.name, scheme):
            for needed in filter(None, (method, method.teacher)):
                recipes.setdefault(needed.recipe_key, needed.fit_recipe)
    return recipes


def _prepare(writer: ArtifactWriter, source: CohortArtifact, split: Split) -> None:
    training = source.profiles if split.is_whole_cohort else source.profiles.take(split.training)
    normals = _training_normals(source, split)
    for key, fit in _recipes(source.plan, split.scheme).items():
        recipe = fit(training, normals)
        if recipe.reduces:
            features, flagged = recipe.apply(source.profiles)
            left_out = recipe.leave_one_out(features, split.fitting_rows(flagged))
            reduced = CohortFeatures(features=features, flagged=flagged, left_out=left_out)
            write_fitted(writer.path(features_file(key, split)), [reduced])
        if split.is_whole_cohort or not recipe.reduces:
            write_fitted(writer.path(recipe_file(key, split)), [recipe])


def _training_normals(source: CohortArtifact, split: Split) -> dict[str, Layer]:
    """A patient's normal tissue is held out with their tumour."""
    held_out = source.patients[split.held_out]
    return {name: layer.take(~np.isin(donors, held_out)) for name, (donors, layer) in source.normals.items()}
