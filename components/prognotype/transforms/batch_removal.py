"""Takes the training batches' mean differences out of a model's input, in a way that folds into its weights.

Subtracting each batch's mean would need a new patient's batch. Projecting out the directions in which the
batches differ needs none: weights that are blind to those directions score every batch alike.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from prognotype.core.arrays import Floats, Integers
from prognotype.core.cohort import has_layer
from prognotype.core.fitted import Features
from prognotype.statistics.strata import stratum_contrasts

# A direction in which the batches differ by a share s of the layer's variance keeps 1 / (1 + STRENGTH * s) of
# its own. So a real batch effect goes, while the chance differences of many small batches, which lie along
# the biology, stay. Among 20 batches without any effect, a full projection cost KIRC and LIHC 0.01 in C.
# Values from 100 to 1,000 did equally well.
STRENGTH = 300.0


@dataclass(frozen=True)
class BatchDirections:
    """The ``directions``, (directions, columns), in which one layer's batches differ.

    ``kept``, (directions,), is the share of each that remains. ``mimicking``, (columns, batches), turns any
    score's contrasts between the batches into small weights of the columns that have the same contrasts.
    """

    directions: Floats
    kept: Floats
    mimicking: Floats

    @classmethod
    def fit(cls, values: Floats, batches: Integers) -> Self:
        """``values`` is (patients, columns), without missing values."""
        contrasts = stratum_contrasts(values, batches)
        by_batch, sizes, directions = np.linalg.svd(contrasts, full_matrices=False)
        strength = STRENGTH / (float(values.var(axis=0).sum()) or 1)
        variance_kept = 1 / (1 + strength * sizes**2)
        # The ridge regression of a score's contrasts on those of the columns.
        mimicking = (directions.T * (strength * sizes * variance_kept)) @ by_batch.T
        return cls(directions, np.sqrt(variance_kept), mimicking)

    def projected(self, rows: Floats) -> Floats:
        """``rows``, (..., columns), less their part along the directions.

        The map is symmetric, so projecting weights has the same effect on a score as projecting the input.
        """
        removed = (rows @ self.directions.T) * (1 - self.kept)
        return np.asarray(rows - removed @ self.directions)


@dataclass(frozen=True)
class BatchRemoval:
    """The directions of each layer. Without batches there are none, and nothing is changed.

    A batch moves an atlas's score too. ``atlas_shifts`` are the weights of a layer's columns that move alike.
    """

    layers: dict[str, BatchDirections]
    atlas_shifts: dict[str, Floats]

    @classmethod
    def fit(cls, training: Features, batches: Integers | None) -> Self:
        """Learn each layer's directions from the training patients who have it."""
        layers = {}
        atlas_shifts: dict[str, Floats] = {}
        for name, values in training.layers.items():
            present = has_layer(values)
            if batches is None or len(np.unique(batches[present])) < 2:
                continue
            layers[name] = BatchDirections.fit(values[present], batches[present])
            if name in training.atlas_scores:
                contrasts = stratum_contrasts(training.atlas_scores[name][present], batches[present])
                atlas_shifts[name] = layers[name].mimicking @ contrasts
        return cls(layers, atlas_shifts)

    def apply(self, features: Features) -> Features:
        """The features that a model should be fitted to."""
        layers = {name: self.projected(name, values) for name, values in features.layers.items()}
        atlas_scores = dict(features.atlas_scores)
        for name, shift in self.atlas_shifts.items():
            atlas_scores[name] = atlas_scores[name] - features.layers[name] @ shift
        return features.model_copy(update={"layers": layers, "atlas_scores": atlas_scores})

    def projected(self, layer: str, rows: Floats) -> Floats:
        """A layer's values or weights, (..., columns), without the batches' differences."""
        return self.layers[layer].projected(rows) if layer in self.layers else rows

    def folded(self, layer: str, weights: Floats, atlas_coefficient: float) -> Floats:
        """The weights, (columns,), that give on the original features what ``weights`` give on ``apply``'s.

        The atlas's score is taken to be added, times its coefficient, in both.
        """
        weights = self.projected(layer, weights)
        if layer in self.atlas_shifts:
            return weights - atlas_coefficient * self.atlas_shifts[layer]
        return weights
