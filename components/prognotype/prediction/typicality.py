"""Whether a profile is like the training tumours, which another tissue, platform or unit is not."""

from typing import Self

import numpy as np

from prognotype.core.arrays import Floats, Integers, Mask
from prognotype.core.cohort import Layer
from prognotype.core.fitted import Fitted
from prognotype.transforms.components import left_out_scores, principal_axes
from prognotype.transforms.imputation import observed_mean

# The statistic and these values were chosen on the miRNA of TCGA-LIHC, KIRC and LUAD, where they refuse over
# 90% of other tissues (benchmarks/new_patients.py). None was tuned further: each is a judgement.
FEWEST_FEATURES = 50
MOST_AXES = 5
# An axis must hold this many times an average one's variance. A weaker one would only single out the
# training patients.
LEAST_STRENGTH = 5
# The price of the check: at most this share of tumours like the training ones gets no call, however many
# layers are judged.
TAIL = 0.03
MOST_LAYERS = 6
# No sample is atypical below this multiple of the usual residual, so a uniform cohort has no tail to lose.
LEAST_RATIO = 1.5
# Among few features the residual varies by chance too, and so many of its standard deviations are added.
CHANCE_DEVIATIONS = 4
# Z-scores against a narrow reference, such as cBioPortal's, reach the thousands.
LARGEST_Z = 5


class Typicality(Fitted):
    """The Q statistic, or squared residual, of a small PCA.

    Tumours of one tissue differ mostly along a few shared ``axes``, (features, axes). Another tissue or unit
    differs in ways that those do not span, although each of its values may lie within the usual range.
    ``limits`` has the largest typical mean squared residual, where one layer is judged, two, and so on.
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
        patients, features = values.shape
        bound = LARGEST_Z if layer.scale == "zscore" else None
        offset = None
        if layer.scale_traits.is_unlogged and not layer.scale_traits.varies_with_depth:
            offset = min(1.0, float(np.nanmean(values))) or 1.0
        values = _on_log_scale(values, offset, bound)
        centre = np.nan_to_num(observed_mean(values, axis=0))
        centred = values - centre
        centred[np.isnan(centred)] = 0
        squared_lengths = np.einsum("ij,ij->i", centred, centred, dtype=np.float64)

        axes = principal_axes(centred, MOST_AXES)
        scores = centred @ axes
        average_axis = squared_lengths.sum() / min(patients, features)
        strong = np.square(scores).sum(axis=0) > LEAST_STRENGTH * average_axis
        explained = np.square(left_out_scores(scores[:, strong], squared_lengths.sum())).sum(axis=1)
        # A new patient lies further from the centre than those who made it.
        as_new = squared_lengths * (patients / max(patients - 1, 1)) ** 2
        residuals = (as_new - explained) / observed_count(values)

        tail_per_layer = TAIL / np.arange(1, MOST_LAYERS + 1)
        tails = np.quantile(residuals, 1 - tail_per_layer, method="weibull")
        limits = np.maximum(tails, _least_ratio(features) * np.median(residuals))
        return cls(offset=offset, bound=bound, centre=centre, axes=axes[:, strong], limits=limits)

    def strangeness(self, values: Floats) -> Floats:
        """How many of the ``limits`` each sample's residual exceeds, (samples,)."""
        centred, seen = self._centred(values)
        residuals = np.where(seen, centred - centred @ self.axes @ self.axes.T, 0)
        return self._limits_exceeded(np.square(residuals).sum(axis=1) / observed_count(values))

    def partial_strangeness(self, values: Floats, usual_range: Floats) -> Floats:
        """As ``strangeness``, for samples that lack much of the profile. NaN where too little is left.

        The axes are fitted to the features that a sample has. Those may vary more than the rest, as their
        training quantiles ``usual_range``, (2, features), show, and the residual is scaled for that.
        """
        low, high = _on_log_scale(usual_range, self.offset, self.bound)
        variances = np.square(high - low, dtype=np.float64)
        strangeness = np.full(len(values), np.nan)
        for row, (centred, seen) in enumerate(zip(*self._centred(values), strict=True)):
            count = int(seen.sum())
            if count < FEWEST_FEATURES or not variances[seen].any():
                continue
            axes = self.axes[seen].astype(np.float64)
            scores = np.linalg.lstsq(axes, centred[seen])[0]
            residual = np.square(centred[seen] - axes @ scores).mean()
            allowance = variances[seen].mean() / variances.mean()
            allowance *= _least_ratio(count) / _least_ratio(len(seen))
            strangeness[row] = self._limits_exceeded(residual / allowance)
        return strangeness

    def _centred(self, values: Floats) -> tuple[Floats, Mask]:
        values = _on_log_scale(values, self.offset, self.bound)
        centred = np.nan_to_num(values - self.centre, posinf=0, neginf=0).astype(np.float64)
        return centred, ~np.isnan(values)

    def _limits_exceeded(self, residuals: Floats) -> Floats:
        return np.searchsorted(self.limits, residuals).astype(float)


def observed_count(values: Floats) -> Integers:
    """Each sample's number of values, and at least 1 so that it can divide."""
    return np.asarray(np.maximum(np.count_nonzero(~np.isnan(values), axis=1), 1))


def _least_ratio(features: int) -> float:
    """A mean of this many squared normal residuals has a relative standard deviation of sqrt(2 / n)."""
    return LEAST_RATIO + CHANCE_DEVIATIONS * float(np.sqrt(2 / features))


def _on_log_scale(values: Floats, offset: float | None, bound: float | None) -> Floats:
    if offset is not None:
        return np.log(np.maximum(values, 0) + offset)
    return values if bound is None else np.clip(values, -bound, bound)
