"""Which features each external cohort shares with training, and so which portable model will call it."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from prognotype.artifacts.cohort import CohortArtifact
from prognotype.core.arrays import Names
from prognotype.core.cohort import Profiles
from prognotype.methods.base import Method
from prognotype.transforms.feature_scores import FEWEST_TO_SCALE, EveryFeature

FEWEST_SHARED_FEATURES = 10
# One signature serves all cohorts if it costs none of them more than half of its shared features.
LEAST_COMMON_SHARE = 0.5

Signature = tuple[tuple[str, tuple[str, ...]], ...]
"""Features by layer. It is empty for a cohort that shares too few."""


@dataclass(frozen=True)
class Transfer:
    """How a study's models reach its external cohorts. Their values are read, and never their outcomes."""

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
        if is_applied_as_it_is(method) or method.is_portable:
            return {}
        needed = [
            signature
            for name, signature in self.signatures.items()
            if signature and not self.lacking_covariates(name, method)
        ]
        layers = self.study.profiles.layers
        mrna = [name for name, layer in layers.items() if layer.kind == "mrna"]
        is_primary = method.name == self.study.plan.primary
        if not needed and is_primary and mrna and len(layers) > 1 and not method.scores_any_layers:
            needed = [((mrna[0], tuple(self.usable[mrna[0]])),)]
        return {
            signature: "portable" if number == 1 else f"portable-{number}"
            for number, signature in enumerate(dict.fromkeys(needed), start=1)
        }

    def lacking_covariates(self, cohort: str, method: Method[Any]) -> list[str]:
        """The covariates that the method needs, and an external cohort does not name."""
        needed = self.study.covariates if method.needs_covariates else ()
        return [name for name in needed if name not in self.study.external[cohort].covariates]


def is_applied_as_it_is(method: Method[Any]) -> bool:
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
    if len(common) < max([FEWEST_SHARED_FEATURES, *(LEAST_COMMON_SHARE * len(pairs) for pairs in sets)]):
        return separate
    layers = sorted({name for name, _ in common})
    joint = tuple((name, tuple(sorted(f for layer, f in common if layer == name))) for name in layers)
    return {cohort: joint if signature else () for cohort, signature in separate.items()}


def restricted(training: Profiles, signature: Signature, method: Method[Any]) -> Profiles:
    """The training patients with only the signature's features, and covariates if the method uses them."""
    layers = {name: training.layers[name].select(np.array(features, object)) for name, features in signature}
    covariates = training.covariates if method.needs_covariates else training.covariates[[]]
    return Profiles(training.patients, layers, covariates)


def why_no_signature(cohort: Profiles) -> str:
    """The end of a sentence on why a cohort was not evaluated."""
    if max(len(layer.features) for layer in cohort.layers.values()) < FEWEST_SHARED_FEATURES:
        return (
            f"it shares under {FEWEST_SHARED_FEATURES} features with training "
            "(gene_ids can match other names)"
        )
    if max(layer.present.sum() for layer in cohort.layers.values()) < FEWEST_TO_SCALE:
        return f"it has fewer than the {FEWEST_TO_SCALE} patients needed to scale its values"
    return f"under {FEWEST_SHARED_FEATURES} of the shared features are measured in enough patients"


def _shared(cohort: Profiles, usable: Mapping[str, Names]) -> dict[str, Names]:
    """Per layer, the features that pass both cohorts' filters and vary in the external one."""
    shared = {}
    for name, layer in cohort.layers.items():
        if layer.present.sum() >= FEWEST_TO_SCALE:
            varying = layer.features[np.fmax.reduce(layer.values) > np.fmin.reduce(layer.values)]
            ranked = np.intersect1d(EveryFeature.filter(layer).features, varying)
            # Mutations are not ranked, so a gene that is rare in this cohort is measured all the same.
            kept = np.intersect1d(layer.features if layer.scale_traits.is_binary else ranked, usable[name])
            if len(kept) >= FEWEST_SHARED_FEATURES:
                shared[name] = kept
    return shared
