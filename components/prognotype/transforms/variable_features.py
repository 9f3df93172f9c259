"""The recipe that consensus clustering expects: each layer's most variable features."""

from typing import Self

import numpy as np

from prognotype.core.arrays import Floats
from prognotype.core.cohort import Layer
from prognotype.transforms.feature_scores import FeatureScores
from prognotype.transforms.filters import FeatureFilter
from prognotype.transforms.recipe import Recipe
from prognotype.transforms.scaling import quantiles

MOST_VARIABLE = 1500


class SpreadScores(FeatureScores):
    """Normal scores times each feature's ``spread``, (features,)."""

    spread: Floats

    @classmethod
    def fit(cls, layer: Layer) -> Self:
        return cls(**dict(FeatureScores.fit(layer)), spread=_spread(layer))

    def apply(self, values: Floats) -> Floats:
        return super().apply(values) * self.spread


class VariableFeatures(Recipe[SpreadScores]):
    """The 1,500 features of each layer that vary most, on the log scale where they are abundances."""

    name = "variable-features"
    step = SpreadScores

    @classmethod
    def filter(cls, layer: Layer) -> FeatureFilter:
        """The most variable of the features that pass the default filter."""
        kept = super().filter(layer)
        widest = np.argsort(-_spread(layer.select(kept.features)), kind="stable")[:MOST_VARIABLE]
        return kept.model_copy(update={"features": np.sort(kept.features[widest])})


def _spread(layer: Layer) -> Floats:
    """The range from the 10th to the 90th percentile, which a few outliers cannot stretch."""
    ends = quantiles(layer.values, np.array([0.1, 0.9]))
    return np.diff(np.log1p(ends) if layer.scale_traits.is_unlogged else ends, axis=0)[0]
