"""Calls the patients of external cohorts, and those who joined a scheduled study after its first run.

Each is called by a saved model, exactly as ``predict`` would. The features that a cohort shares with
training, its signature, decide which portable model that is. Nothing here reads their outcomes.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from prognotype.artifacts.cohort import CohortArtifact, StoredPatients
from prognotype.artifacts.folder import Tables
from prognotype.artifacts.other_cohorts import CALL_TABLES
from prognotype.artifacts.results import Row
from prognotype.artifacts.schemas import conform
from prognotype.core.arrays import Names
from prognotype.core.cohort import Profiles
from prognotype.core.errors import InputError
from prognotype.methods.base import Method
from prognotype.methods.registry import planned_method
from prognotype.prediction.prospective import call_newcomers
from prognotype.prediction.saved import SavedModel, has_model, open_model
from prognotype.prediction.scaling import ScalingChoice, score_cohort
from prognotype.prediction.scorer import describe_use, score_samples
from prognotype.transforms.feature_scores import FEWEST_TO_SCALE, EveryFeature

FEWEST_SHARED = 10
# One signature serves all cohorts if it costs none of them more than half of its shared features.
LEAST_COMMON_SHARE = 0.5

Signature = tuple[tuple[str, tuple[str, ...]], ...]
"""Features by layer. It is empty for a cohort that shares too few."""


class NotEvaluable(Exception):
    """Why a method cannot call a cohort, as the end of a sentence."""


@dataclass(frozen=True)
class Transfer:
    """How a study's models reach its external cohorts."""

    study: CohortArtifact

    @cached_property
    def usable(self) -> dict[str, Names]:
        """Per layer, the features that pass the filter in the training cohort."""
        layers = self.study.profiles.layers
        return {name: EveryFeature.filter(layer).features for name, layer in layers.items()}

    @cached_property
    def signatures(self) -> dict[str, Signature]:
        """Each external cohort's signature."""
        cohorts = self.study.external
        return choose_signatures({name: _shared(cohorts[name].profiles, self.usable) for name in cohorts})

    def folders(self, method: Method[Any]) -> dict[Signature, str]:
        """The portable models that a method needs, and the name of each one's folder.

        Without external cohorts, a primary method that needs every layer still gets a model of mRNA.
        """
        if _is_applied_as_it_is(method) or method.is_portable:
            return {}
        callable_cohorts = [name for name in self.signatures if not self.lacking_covariates(name, method)]
        needed = [self.signatures[name] for name in callable_cohorts if self.signatures[name]]
        layers = self.study.profiles.layers
        mrna = [name for name, layer in layers.items() if layer.kind == "mrna"]
        is_primary = method.name == self.study.plan.primary
        if not needed and is_primary and mrna and len(layers) > 1 and not method.scores_any_layers:
            needed = [((mrna[0], tuple(self.usable[mrna[0]])),)]
        numbered = enumerate(dict.fromkeys(needed), start=1)
        return {signature: "portable" if n == 1 else f"portable-{n}" for n, signature in numbered}

    def lacking_covariates(self, cohort: str, method: Method[Any]) -> list[str]:
        """The covariates that the method needs, and an external cohort does not name."""
        needed = self.study.covariates if method.needs_covariates else ()
        return [name for name in needed if name not in self.study.external[cohort].covariates]


def _is_applied_as_it_is(method: Method[Any]) -> bool:
    """Whether the method's input means the same in every cohort, as betas and covariates do."""
    return method.transfers_as_is or not method.recipe.uses_omics


def choose_signatures(shared: dict[str, dict[str, Names]]) -> dict[str, Signature]:
    """For each cohort, the features common to all, as Guo et al. took, or else those that it has itself."""
    separate = {
        cohort: tuple((name, tuple(features)) for name, features in sorted(layers.items()))
        for cohort, layers in shared.items()
    }
    sets = [
        {(name, feature) for name, features in signature for feature in features}
        for signature in separate.values()
        if signature
    ]
    common = set.intersection(*sets) if sets else set()
    if len(common) < max([FEWEST_SHARED, *(LEAST_COMMON_SHARE * len(pairs) for pairs in sets)]):
        return separate
    layers = sorted({name for name, _ in common})
    joint = tuple((name, tuple(sorted(f for layer, f in common if layer == name))) for name in layers)
    return {cohort: joint if signature else () for cohort, signature in separate.items()}


def restricted(training: Profiles, signature: Signature, method: Method[Any]) -> Profiles:
    """The training patients with only the signature's features, and covariates if the method uses them."""
    layers = {name: training.layers[name].select(np.array(features, object)) for name, features in signature}
    covariates = training.covariates if method.needs_covariates else training.covariates[[]]
    return Profiles(training.patients, layers, covariates)


def _why_no_signature(cohort: Profiles) -> str:
    """The end of a sentence on why a cohort was not evaluated."""
    if max(len(layer.features) for layer in cohort.layers.values()) < FEWEST_SHARED:
        return f"it shares under {FEWEST_SHARED} features with training (gene_ids can match other names)"
    if max(layer.present.sum() for layer in cohort.layers.values()) < FEWEST_TO_SCALE:
        return f"it has fewer than the {FEWEST_TO_SCALE} patients needed to scale its values"
    return f"under {FEWEST_SHARED} of the shared features are measured in enough patients"


def _shared(cohort: Profiles, usable: Mapping[str, Names]) -> dict[str, Names]:
    """Per layer, the features that pass both cohorts' filters and vary in the external one."""
    shared = {}
    for name, layer in cohort.layers.items():
        if layer.present.sum() >= FEWEST_TO_SCALE:
            varying = layer.features[np.fmax.reduce(layer.values) > np.fmin.reduce(layer.values)]
            ranked = np.intersect1d(EveryFeature.filter(layer).features, varying)
            # Mutations are not ranked, so a gene that is rare in this cohort is measured all the same.
            kept = np.intersect1d(layer.features if layer.scale_traits.is_binary else ranked, usable[name])
            if len(kept) >= FEWEST_SHARED:
                shared[name] = kept
    return shared


def call_other_cohorts(study: CohortArtifact, models: Path) -> Tables:
    """The tables of ``CALL_TABLES``, from the saved models in the folder ``models``."""
    transfer, parts = Transfer(study), [call_newcomers(study)]
    for method, name in product(map(planned_method, study.plan.methods), study.external):
        key = {"cohort": name, "source": "external", "method": method.name}
        try:
            about, calls = _call(transfer, name, method, models)
            parts.append({"other_cohorts": pd.DataFrame([key | about]), "other_calls": calls.assign(**key)})
        except NotEvaluable as obstacle:
            parts.append({"other_cohorts": pd.DataFrame([key | {"reason": str(obstacle)}])})
    return {
        name: conform(schema, (part[name] for part in parts if name in part))
        for name, schema in CALL_TABLES.items()
    }


def _call(transfer: Transfer, name: str, method: Method[Any], models: Path) -> tuple[Row, pd.DataFrame]:
    cohort, folder = transfer.study.external[name], method.name
    if not len(cohort.patients):
        raise NotEvaluable("every patient is a training patient too, by id or by profile")
    if lacking := transfer.lacking_covariates(name, method):
        raise NotEvaluable(f"the cohort's covariates do not include {', '.join(lacking)}")
    if not _is_applied_as_it_is(method):
        if not (signature := transfer.signatures[name]):
            raise NotEvaluable(_why_no_signature(cohort.profiles))
        if not method.is_portable:
            folder += f"/{transfer.folders(method)[signature]}"
    if not has_model(str(models / folder)):
        raise NotEvaluable("the method could not be fitted on the full cohort")
    saved = open_model(str(models / folder))
    if lacking := [layer for layer in saved.card.features if layer not in cohort.profiles.layers]:
        raise NotEvaluable(f"the cohort lacks the layer {', '.join(lacking)}")
    about = describe_use(saved, cohort.profiles) | {"model": folder}
    if saved.card.portable:
        usable = sum(len(transfer.usable[layer]) for layer in saved.card.features)
        about["share"] = sum(saved.card.features.values()) / usable
    try:
        return about, _tumours_and_normals(saved, cohort, as_it_is=_is_applied_as_it_is(method))
    except InputError:
        raise NotEvaluable("too few of its patients have the model's layer to scale its values") from None


def _tumours_and_normals(saved: SavedModel, cohort: StoredPatients, *, as_it_is: bool) -> pd.DataFrame:
    """Other models may rank a sample within its cohort, which normal tissue is no part of."""
    is_ranked = saved.card.portable and not saved.panel
    choice = ScalingChoice(within_cohort=False if as_it_is else is_ranked or None)
    tumours = score_cohort(saved, cohort.profiles, choice).calls
    tables = [tumours.assign(tissue="tumour")]
    for name, (donors, layer) in cohort.normals.items():
        if as_it_is and list(saved.card.features) == [name]:
            normals = Profiles(donors, {name: layer}, pd.DataFrame(index=range(len(donors))))
            tables.append(score_samples(saved, normals).assign(tissue="normal"))
    return conform(CALL_TABLES["other_calls"], (t.rename(columns={"sample": "patient"}) for t in tables))
