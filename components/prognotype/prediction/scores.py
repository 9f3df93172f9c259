"""Normal scores of every feature: the one scale on which two cohorts or platforms can be compared."""

from typing import Self

import numpy as np

from prognotype.core.arrays import Floats
from prognotype.core.cohort import Layer, has_layer
from prognotype.transforms.normal_scores import KNOT_SCORES, LibrarySize, NormalScores
from prognotype.transforms.recipe import LayerStep, Recipe

# With fewer samples, a patient's place in the cohort says more about the others than about the patient.
FEWEST_TO_SCALE = 20


class Scoring(LayerStep):
    """``floor`` fills gaps that mean low abundance. Any other gap scores 0."""

    library_size: LibrarySize | None
    floor: Floats | None
    normal_scores: NormalScores

    @classmethod
    def fit(cls, values: Floats, layer: Layer) -> Self:
        library_size = LibrarySize.fit(values) if layer.scale == "counts" else None
        values = library_size.apply(values) if library_size else values
        floor = np.fmin.reduce(values, axis=0) if layer.impute == "minimum" else None
        filled = values if floor is None else np.where(np.isnan(values), floor, values)
        return cls(library_size=library_size, floor=floor, normal_scores=NormalScores.fit(filled))

    def apply(self, values: Floats) -> Floats:
        values = self.at_usual_depth(values)
        filled = values if self.floor is None else np.where(np.isnan(values), self.floor, values)
        return self.normal_scores.apply(filled)

    def at_usual_depth(self, values: Floats) -> Floats:
        return self.library_size.apply(values) if self.library_size else values

    def invert(self, scores: Floats) -> Floats:
        """The training values that have these scores."""
        place = np.interp(scores, KNOT_SCORES, np.arange(len(KNOT_SCORES)))
        below = np.minimum(place.astype(int), len(KNOT_SCORES) - 2)
        low, high = (np.take_along_axis(self.normal_scores.knots, below + step, axis=0) for step in (0, 1))
        return (low + (high - low) * (place - below)).astype(np.float32)


class Scores(Recipe[Scoring]):
    name = "normal-scores"
    step = Scoring


def within_cohort(values: Floats, layer: Layer) -> Floats:
    """Scores against the cohort's own distribution. A sample without any value gets a row of NaN."""
    present = has_layer(values)
    scores = np.full(values.shape, np.nan, dtype=np.float32)
    if present.any():
        scores[present] = Scoring.fit(values[present], layer).apply(values[present])
    return scores
