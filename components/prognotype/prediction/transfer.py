"""Saves a portable model for each external cohort that a method's own model cannot score.

The features that such a cohort shares with training are its signature. Nothing here reads its outcomes.
"""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from prognotype.artifacts.cohort import CohortArtifact
from prognotype.artifacts.folder import Tables
from prognotype.artifacts.other_cohorts import PORTABLE_TABLES
from prognotype.artifacts.schemas import conform
from prognotype.core.arrays import Names
from prognotype.core.cohort import Profiles
from prognotype.core.errors import FitFailure, InputError
from prognotype.core.fitted import Calls
from prognotype.methods.base import Method
from prognotype.prediction.building import TrainingCohort, build_portable
from prognotype.prediction.calibration import FoldCalls
from prognotype.prediction.portable import Portable
from prognotype.prediction.reference import TOO_FEW
from prognotype.prediction.saved import SavedModel
from prognotype.prediction.scaling import ScalingChoice, lacking_covariates, lacking_layers, score_cohort
from prognotype.prediction.scorer import refused_for
from prognotype.transforms.feature_scores import FEWEST_TO_SCALE, EveryFeature

FEWEST_SHARED = 10
# One signature serves all cohorts if it costs none of them more than half of its shared features.
LEAST_COMMON_SHARE = 0.5

Signature = tuple[tuple[str, tuple[str, ...]], ...]
"""Features by layer. It is empty for a cohort that shares too few."""


@dataclass(frozen=True)
class Transfer:
    """Makes the portable models of one study, whose patients are ``training``."""

    study: CohortArtifact
    training: TrainingCohort

    def save(
        self, method: Method[Any], saved: SavedModel, apparent: Calls, folds: FoldCalls, folder: Path
    ) -> Tables:
        """Write the portable models that ``saved`` needs into its ``folder``. Returns ``PORTABLE_TABLES``.

        ``apparent`` are the method's calls of the whole cohort, and ``folds`` its calls in each fold.
        """
        external = self.study.external
        in_need = [name for name in external if needs_portable_model(saved, external[name].profiles)]
        signatures = choose_signatures({name: self._shared(external[name].profiles) for name in in_need})
        wanted = [signature for signature in signatures.values() if signature]
        models: dict[Signature, str] = {}
        coefficients = []
        for number, signature in enumerate(dict.fromkeys(wanted or self._mrna_alone(saved)), start=1):
            name = "portable" if number == 1 else f"portable-{number}"
            with suppress(FitFailure):
                features = _restricted(self.training.profiles, signature, method)
                portable = build_portable(method, features, apparent, self.training, folds)
                portable.write(folder / name)
                models[signature] = f"{method.name}/{name}"
                assert isinstance(portable.model, Portable)
                coefficients.append(portable.model.coefficients().assign(model=models[signature]))
        uses = [self._use(name, signature, models.get(signature)) for name, signature in signatures.items()]
        parts = {"portable_coefficients": coefficients, "portable_uses": uses}
        return {
            name: conform(columns, [part.assign(method=method.name) for part in parts[name]])
            for name, columns in PORTABLE_TABLES.items()
        }

    @cached_property
    def _usable(self) -> dict[str, Names]:
        """Per layer, the features that pass the filter in the training cohort."""
        layers = self.training.profiles.layers
        return {name: EveryFeature.filter(layer).features for name, layer in layers.items()}

    def _mrna_alone(self, saved: SavedModel) -> list[Signature]:
        """For ``predict``, a primary method that needs every one of several layers gets a model of mRNA."""
        card = saved.card
        layers = self.training.profiles.layers
        mrna = [name for name, layer in layers.items() if layer.kind == "mrna"]
        is_primary = card.method == self.study.plan.primary
        if not (is_primary and mrna and card.needs_every_layer and len(card.features) > 1):
            return []
        return [((mrna[0], tuple(self._usable[mrna[0]])),)]

    def _shared(self, cohort: Profiles) -> dict[str, Names]:
        """Per layer, the features that pass both cohorts' filters and vary in the external one."""
        shared = {}
        for name, layer in cohort.layers.items():
            if layer.present.sum() < FEWEST_TO_SCALE:
                continue
            # Mutations are not ranked, so a gene that is rare in this cohort is measured all the same.
            measured = layer.features
            if not layer.scale_traits.is_binary:
                varying = layer.features[np.fmax.reduce(layer.values) > np.fmin.reduce(layer.values)]
                measured = np.intersect1d(EveryFeature.filter(layer).features, varying)
            kept = np.intersect1d(measured, self._usable[name])
            if len(kept) >= FEWEST_SHARED:
                shared[name] = kept
        return shared

    def _use(self, cohort: str, signature: Signature, model: str | None) -> pd.DataFrame:
        """The cohort's row of ``portable_uses``."""
        row: dict[str, object] = {"cohort": cohort}
        if not signature:
            row["reason"] = self._why_no_signature(self.study.external[cohort].profiles)
        elif model is None:
            row["reason"] = "no portable model could be fitted to the features that it shares with training"
        else:
            shared = sum(len(features) for _, features in signature)
            usable = sum(len(self._usable[layer]) for layer, _ in signature)
            row |= {"model": model, "share": shared / usable}
        return pd.DataFrame([row])

    def _why_no_signature(self, cohort: Profiles) -> str:
        """The end of a sentence on why a cohort was not evaluated."""
        ours = self.training.profiles.layers
        named = [np.intersect1d(layer.features, ours[name].features) for name, layer in cohort.layers.items()]
        if max(map(len, named)) < FEWEST_SHARED:
            return f"it shares under {FEWEST_SHARED} features with training (gene_ids can match other names)"
        if max(layer.present.sum() for layer in cohort.layers.values()) < FEWEST_TO_SCALE:
            return f"it has fewer than the {FEWEST_TO_SCALE} patients needed to scale its values"
        return f"under {FEWEST_SHARED} of the shared features are measured in enough patients"


def needs_portable_model(saved: SavedModel, cohort: Profiles) -> bool:
    """Whether the model cannot score the cohort, for want of layers or features that a copy can do without.

    A panel never gets a copy: its features are the point of it.
    """
    if saved.panel or not saved.card.features or not len(cohort) or lacking_covariates(saved, cohort):
        return False
    if lacking_layers(saved, cohort):
        return True
    try:
        reasons = score_cohort(saved, cohort, ScalingChoice()).calls["reason"]
    except InputError:
        return False
    return bool(refused_for(reasons, TOO_FEW).mean() > 0.5)


def choose_signatures(shared: Mapping[str, Mapping[str, Names]]) -> dict[str, Signature]:
    """For each cohort, the features common to all, as Guo et al. took, or else those that it has itself.

    ``shared`` has, by cohort and layer, the features that the cohort shares with training.
    """
    separate = {cohort: _signature(layers) for cohort, layers in shared.items()}
    sharing = [layers for layers in shared.values() if layers]
    if not sharing:
        return separate
    common = dict(sharing[0])
    for layers in sharing[1:]:
        common = {name: np.intersect1d(common[name], layers[name]) for name in common if name in layers}
    largest = max(map(_count, sharing))
    if _count(common) < max(FEWEST_SHARED, LEAST_COMMON_SHARE * largest):
        return separate
    return {cohort: _signature(common) if layers else () for cohort, layers in shared.items()}


def _signature(layers: Mapping[str, Names]) -> Signature:
    return tuple((name, tuple(layers[name])) for name in sorted(layers) if len(layers[name]))


def _count(layers: Mapping[str, Names]) -> int:
    return sum(map(len, layers.values()))


def _restricted(training: Profiles, signature: Signature, method: Method[Any]) -> Profiles:
    """The training patients with only the signature's features, and covariates if the method uses them."""
    layers = {name: training.layers[name].select(np.array(features, object)) for name, features in signature}
    covariates = training.covariates if method.needs_covariates else training.covariates[[]]
    return Profiles(training.patients, layers, covariates)
