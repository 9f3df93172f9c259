"""Whether a profile is like the training tumours: the Q statistic, or squared residual, of a small PCA.

Tumours of one tissue differ mostly along a few shared axes. Another tissue, or another unit, differs in ways
that those axes do not span, although each of its values may lie within the usual range.
"""

from typing import Self

import numpy as np

from prognotype.core.arrays import Floats, Integers, Mask
from prognotype.core.cohort import Layer
from prognotype.core.fitted import Fitted
from prognotype.transforms.components import left_out_scores, principal_axes
from prognotype.transforms.imputation import observed_mean

MOST_AXES = 5
# An axis must hold this many times an average one's variance. A weaker one would only single out the
# training patients.
LEAST_STRENGTH = 5
# At most this share of tumours like the training ones gets no call, however many layers are judged.
TAIL = 0.03
MOST_LAYERS = 6
# No sample is atypical below this multiple of the usual residual, so a uniform cohort has no tail to lose.
# Among few features the residual varies by chance too, and so many of those deviations are added.
LEAST_RATIO = 1.5
CHANCE_DEVIATIONS = 4
# Z-scores against a narrow reference reach the thousands.
LARGEST_Z = 5


class Typicality(Fitted):
    """``centre`` is (features,), and ``axes`` (features, axes). ``limits`` has the largest mean squared
    residual that is typical, for a sample of which one layer is judged, two layers, and so on.

    Abundances are logged after adding ``offset``, and values beyond ``bound`` are clipped.
    """

    offset: float | None
    bound: float | None
    centre: Floats
    axes: Floats
    limits: Floats

    @classmethod
    def fit(cls, values: Floats, layer: Layer) -> Self:
        """``values``, (patients, features), are ``layer``'s, with any counts at one depth and logged."""
        traits, bound = layer.scale_traits, LARGEST_Z if layer.scale == "zscore" else None
        offset = None
        if traits.is_unlogged and not traits.varies_with_depth:
            offset = min(1.0, float(np.nanmean(values))) or 1.0
        values = _on_log_scale(values, offset, bound)
        centre = np.nan_to_num(observed_mean(values, axis=0))
        centred = np.nan_to_num(values - centre)
        lengths = np.einsum("ij,ij->i", centred, centred, dtype=np.float64)
        axes = principal_axes(centred, MOST_AXES)
        scores = centred @ axes
        strong = np.square(scores).sum(axis=0) * min(centred.shape) > LEAST_STRENGTH * lengths.sum()
        explained = np.square(left_out_scores(scores[:, strong], lengths.sum())).sum(axis=1)
        # A new patient lies further from the centre than those who made it.
        residuals = (lengths * (len(values) / max(len(values) - 1, 1)) ** 2 - explained) / _observed(values)
        tails = np.quantile(residuals, 1 - TAIL / np.arange(1, MOST_LAYERS + 1), method="weibull")
        ratio = LEAST_RATIO + CHANCE_DEVIATIONS * np.sqrt(2 / values.shape[1])
        limits = np.maximum(tails, ratio * np.median(residuals))
        return cls(offset=offset, bound=bound, centre=centre, axes=axes[:, strong], limits=limits)

    def strangeness(self, values: Floats) -> Floats:
        """How many of the ``limits`` each sample's residual exceeds, (samples,)."""
        values = _on_log_scale(values, self.offset, self.bound)
        centred = np.nan_to_num(values - self.centre, posinf=0, neginf=0).astype(np.float64)
        residuals = np.where(np.isnan(values), 0, centred - centred @ self.axes @ self.axes.T)
        return 1.0 * np.searchsorted(self.limits, np.square(residuals).sum(axis=1) / _observed(values))


def is_atypical(strangeness: Floats, layers_judged: Integers) -> Mask:
    """The more layers of a sample are judged, the stranger one of them must be."""
    return np.asarray(strangeness >= np.clip(layers_judged, 1, MOST_LAYERS))


def _on_log_scale(values: Floats, offset: float | None, bound: float | None) -> Floats:
    if offset is not None:
        return np.log(np.maximum(values, 0) + offset)
    return values if bound is None else np.clip(values, -bound, bound)


def _observed(values: Floats) -> Integers:
    return np.asarray(np.maximum(np.count_nonzero(~np.isnan(values), axis=1), 1))
