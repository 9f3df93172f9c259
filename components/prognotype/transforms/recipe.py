"""A recipe turns profiles into model input. It is fitted on training patients and never sees survival."""

from abc import abstractmethod
from typing import ClassVar, Generic, Self, TypeVar

import numpy as np

from prognotype.core.arrays import Floats, Mask
from prognotype.core.cohort import Layer, Profiles, has_layer
from prognotype.core.fitted import Features, Fitted
from prognotype.transforms.covariates import CovariateCoding
from prognotype.transforms.filters import FeatureFilter


class LayerStep(Fitted):
    """What a recipe does to the filtered values of one layer, for patients who have that layer."""

    @classmethod
    @abstractmethod
    def fit(cls, values: Floats, layer: Layer) -> Self:
        """Learn from ``values``. ``layer`` only tells their kind and scale."""

    @abstractmethod
    def apply(self, values: Floats) -> Floats:
        """Transform each patient, whoever else is present."""


Step = TypeVar("Step", bound=LayerStep)


class Recipe(Fitted, Generic[Step]):
    """Filters each layer, then applies a step to it. A layer that leaves nothing to learn from is left out.

    A recipe that ``reduces`` the data to a few columns has its output stored, in place of its state.
    """

    name: ClassVar[str]
    step: ClassVar[type[LayerStep]]
    count_zeros: ClassVar[bool] = True
    reduces: ClassVar[bool] = False

    filters: dict[str, FeatureFilter]
    steps: dict[str, Step]
    covariates: CovariateCoding

    @classmethod
    def fit(cls, training: Profiles) -> Self:
        layers = cls.used_layers(training)
        filters = {
            name: FeatureFilter.fit(layer, count_zeros=cls.count_zeros) for name, layer in layers.items()
        }
        selected = {name: kept.select(layers[name]) for name, kept in filters.items()}
        flagged = _flagged(filters, selected, len(training))
        steps = {}
        for name, values in selected.items():
            fitting = ~flagged & has_layer(values)
            if fitting.sum() > 1:
                steps[name] = cls.step.fit(values[fitting], layers[name])
        return cls(
            filters={name: filters[name] for name in steps},
            steps=steps,
            covariates=CovariateCoding.fit(training.covariates[~flagged]),
        )

    @classmethod
    def used_layers(cls, profiles: Profiles) -> dict[str, Layer]:
        return profiles.layers

    def apply(self, profiles: Profiles) -> tuple[Features, Mask]:
        """Everyone's features, and who has too many gaps to be fitted on."""
        selected = {name: self.select(name, profiles) for name in self.filters}
        layers = {name: self._transform(name, values) for name, values in selected.items()}
        features = Features(layers=self.join(layers), covariates=self.covariates.apply(profiles.covariates))
        return features, _flagged(self.filters, selected, len(profiles))

    def select(self, name: str, profiles: Profiles) -> Floats:
        if name in profiles.layers:
            return self.filters[name].select(profiles.layers[name])
        return np.full((len(profiles), len(self.filters[name].features)), np.nan, dtype=np.float32)

    def join(self, layers: dict[str, Floats]) -> dict[str, Floats]:
        """A last step across layers, for recipes that have one."""
        return layers

    def _transform(self, name: str, values: Floats) -> Floats:
        transformed = self.steps[name].apply(values).astype(np.float32, copy=False)
        transformed[~has_layer(values)] = np.nan
        return transformed


def _flagged(filters: dict[str, FeatureFilter], selected: dict[str, Floats], patients: int) -> Mask:
    flagged = np.zeros(patients, dtype=bool)
    for name, values in selected.items():
        flagged |= filters[name].flagged(values)
    return flagged


class CovariatesOnly(Recipe[LayerStep]):
    name = "covariates"
    reduces = True

    @classmethod
    def used_layers(cls, profiles: Profiles) -> dict[str, Layer]:
        return {}
