"""The filters of Owens et al.: features, then patients, that are absent too often."""

from typing import Self

import numpy as np

from prognotype.core.arrays import Floats, Mask, Names
from prognotype.core.cohort import Layer, has_layer
from prognotype.core.fitted import Fitted

# Lets a share of exactly 20% stay, however it was rounded.
ROUNDING = 1e-9


class FeatureFilter(Fitted):
    """The features kept from one layer, sorted by name so that the order of a file changes nothing."""

    features: Names
    zero_is_absent: bool
    max_missing: float

    @classmethod
    def fit(cls, layer: Layer, *, count_zeros: bool = True) -> Self:
        """A zero counts as absent only in abundances. In ratios, z-scores and betas it is a value."""
        zero_is_absent = count_zeros and layer.scale_traits.is_unlogged
        present = layer.present
        absent = _absent(layer.values, zero_is_absent).sum(axis=0, where=present[:, None])
        kept = (absent <= (layer.max_missing + ROUNDING) * present.sum()) & present.any()
        return cls(
            features=np.sort(layer.features[kept]),
            zero_is_absent=zero_is_absent,
            max_missing=layer.max_missing,
        )

    def select(self, layer: Layer) -> Floats:
        """The kept features of any cohort, found by name. One that the cohort lacks is a column of gaps."""
        return layer.select(self.features).values

    def flagged(self, values: Floats) -> Mask:
        """Who has the layer, but lacks too many of the selected features."""
        absent = _absent(values, self.zero_is_absent).sum(axis=1)
        return np.asarray(absent > (self.max_missing + ROUNDING) * values.shape[1]) & has_layer(values)


def _absent(values: Floats, zero_is_absent: bool) -> Mask:
    return np.isnan(values) | (values == 0) if zero_is_absent else np.isnan(values)
