"""Methods that join their layers side by side, where a wide layer drowns the others unless balanced."""

from collections.abc import Iterable, Mapping
from typing import Any, TypeVar

import numpy as np

from prognotype.core.cohort import Layer, Profiles
from prognotype.core.plan import PlannedMethod, Record
from prognotype.methods.base import Method
from prognotype.transforms.recipe import Recipe

DOMINANT_SHARE = 0.8


class JoinedSettings(Record):
    """With ``balance_layers``, each layer is scaled down to the total variance of the one that has least."""

    balance_layers: bool = False


Settings = TypeVar("Settings", bound=JoinedSettings)


class JoinsLayers(Method[Settings]):
    """A method that reads one matrix of all the layers' features."""

    def fit_recipe(self, training: Profiles, normals: dict[str, Layer]) -> Recipe[Any]:
        recipe = self.recipe.fit(training)
        if not self.settings.balance_layers:
            return recipe
        layers = recipe.apply(training)[0].layers
        totals = {name: np.nanvar(values, axis=0).sum() for name, values in layers.items()}
        least = min(filter(None, totals.values()), default=0)
        weights = {name: float(np.sqrt(least / total)) for name, total in totals.items() if total}
        return recipe.model_copy(update={"weights": weights})

    def recipe_settings(self) -> Mapping[str, Any]:
        """Methods that agree on the balance share a recipe."""
        return {"balance_layers": self.settings.balance_layers}


def imbalance_notes(methods: Iterable[PlannedMethod], profiles: Profiles) -> list[str]:
    """A sentence for the report, if one layer has most of the features that some methods join."""
    names = [method.name for method in methods if method.settings.get("balance_layers") is False]
    widths = {name: len(layer.features) for name, layer in profiles.layers.items()}
    widest = max(widths, key=lambda name: widths[name])
    share = widths[widest] / sum(widths.values())
    if not names or len(widths) == 1 or share <= DOMINANT_SHARE:
        return []
    return [
        f"Layer {widest} has {share:.0%} of the features, so it dominates {', '.join(names)}. "
        "A method's setting balance_layers gives the layers equal weight."
    ]
