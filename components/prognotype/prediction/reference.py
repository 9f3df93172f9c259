"""What a layer looked like in training, against which each new sample is held before it is called."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from prognotype.core.arrays import Floats, Integers, Mask, Names
from prognotype.core.cohort import Imputation, Layer, has_layer
from prognotype.core.fitted import Fitted
from prognotype.core.kinds import SCALES, Kind, Scale
from prognotype.transforms.components import left_out_scores, principal_axes
from prognotype.transforms.feature_scores import FEWEST_TO_SCALE, FeatureScores
from prognotype.transforms.filters import ROUNDING
from prognotype.transforms.imputation import observed_mean

# The risk shrinks with the coverage. At this one, nine in ten patients keep their risk group.
LEAST_COVERAGE = 0.8
MOST_OUTSIDE = 0.75
LEAST_LOPSIDED = 0.8
LEVEL_MARGIN = 3.0
# Where training patients had gaps too, a sample still needs this share of their usual coverage.
LEAST_RELATIVE_COVERAGE = 0.6
# In a shallow library, rare features read as zero, which moves the risk. At a quarter of the usual depth, up
# to one call in six changes. A depth that one training sample in a hundred fell below is still taken.
LEAST_RELATIVE_DEPTH = 0.25
LEAST_FEATURES_TO_JUDGE_TISSUE = 50
SLACK = 1e-4
OFF_SCALE = "values are far off the training scale"
TOO_FEW, TOO_SHALLOW = "too few of the model's features", "too few reads"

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


@dataclass(frozen=True)
class Checked:
    """A layer with the model's features, and per sample its coverage and why it is unfit, or None.

    Coverage is NaN for a sample that lacks the layer. ``strangeness`` is NaN where it is not judged.
    """

    layer: Layer
    coverage: Floats
    reasons: Names
    strangeness: Floats


class Typicality(Fitted):
    """Whether a profile is like the training tumours: the Q statistic, or squared residual, of a small PCA.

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
        traits, bound = layer.scale_traits, LARGEST_Z if layer.scale == "zscore" else None
        offset = None
        if traits.is_unlogged and not traits.varies_with_depth:
            offset = min(1.0, float(np.nanmean(values))) or 1.0
        values = _on_log_scale(values, offset, bound)
        centre = np.nan_to_num(observed_mean(values, axis=0))
        centred = values - centre
        centred[np.isnan(centred)] = 0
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


class Limits(Fitted):
    """How unusual a sample may be, judged from the most unusual training patient.

    ``outside`` is the share of features beyond their usual range. ``lopsided`` is the excess of features on
    one side of their median. ``level`` bounds the mean of abundances that are not logged. ``depth`` is
    the fewest reads of a sample of counts.
    """

    outside: float
    lopsided: float
    level: tuple[float, float] | None
    depth: float = 0.0
    typicality: Typicality | None = None


NO_LIMITS = Limits(outside=1, lopsided=1, level=None)


class Reference(Fitted):
    """One layer of the training cohort, as quantiles of the model's features and limits on a sample."""

    kind: Kind
    scale: Scale
    max_missing: float
    impute: Imputation
    features: Names
    scoring: FeatureScores
    limits: Limits
    # The share of the features that training patients have: the median, and the first percentile.
    training_coverage: tuple[float, float] | None = None

    @classmethod
    def fit(cls, training: Layer, references: Integers | None = None) -> Self:
        """``training`` has the model's features only. ``references`` are a panel's reference genes."""
        layer = training if training.present.all() else training.take(training.present)
        values, features = layer.values, layer.features
        scoring = FeatureScores.fit_with_references(layer, references)
        outside, lopsided, level = _oddities(scoring, values)
        worst, is_linear, depth, typicality = float(outside.max()), layer.scale == "linear", 0.0, None
        if scoring.library_size:
            usual, shallow = np.quantile(scoring.library_size.depth(values), [0.5, 0.01])
            depth = min(LEAST_RELATIVE_DEPTH * usual, shallow)
        # A rearranged or hypermutated genome is no sign of another tissue, and a few features cannot tell.
        if not layer.has_ties and len(features) >= LEAST_FEATURES_TO_JUDGE_TISSUE:
            typicality = Typicality.fit(_detected(scoring, values), layer)
        limits = Limits(
            outside=min(worst + (1 - worst) * (0.2 + len(features) ** -0.5), MOST_OUTSIDE),
            lopsided=max((1 + float(lopsided.max())) / 2, LEAST_LOPSIDED),
            level=(level.min() / LEVEL_MARGIN, level.max() * LEVEL_MARGIN) if is_linear else None,
            depth=depth,
            typicality=typicality,
        )
        about = {key: getattr(layer, key) for key in ("kind", "scale", "max_missing", "impute", "features")}
        about["training_coverage"] = np.quantile(np.mean(~np.isnan(values), axis=1), [0.5, 0.01]).tolist()
        return cls(**about, scoring=scoring, limits=NO_LIMITS if layer.scale_traits.is_binary else limits)

    @property
    def least_coverage(self) -> float:
        """A model that was trained on patients with more gaps takes such patients too."""
        if self.impute == "minimum":
            return LEAST_COVERAGE
        usual, lowest = self.training_coverage or (0, 0)
        return min(LEAST_COVERAGE, max(1 - self.max_missing, lowest, LEAST_RELATIVE_COVERAGE * usual))

    def check(self, values: Floats, offered: Mask) -> Checked:
        """``values`` has the model's features in order. Those not ``offered`` were not measured at all."""
        present, coverage, limits = has_layer(values), self._coverage(values, offered), self.limits
        reasons, strangeness = np.full(len(values), None, dtype=object), np.full(len(values), np.nan)
        with np.errstate(over="ignore", invalid="ignore"):
            outside, lopsided, level = _oddities(self.scoring, values)
            if limits.typicality:
                strangeness[present] = limits.typicality.strangeness(_detected(self.scoring, values[present]))
        low, high = limits.level or (-np.inf, np.inf)
        reasons[(level < low) | (level > high)] = f"{OFF_SCALE} (their mean is unlike any training patient's)"
        reasons[lopsided > limits.lopsided] = f"{OFF_SCALE} (nearly all lie on one side of the usual value)"
        for row in np.flatnonzero(outside > limits.outside):
            reasons[row] = f"{OFF_SCALE} ({outside[row]:.0%} lie outside the usual range)"
        if self.scoring.library_size and limits.depth:
            depth = self.scoring.library_size.depth(values)
            for row in np.flatnonzero(present & (depth < limits.depth)):
                reasons[row] = f"{TOO_SHALLOW} ({depth[row]:,.0f}; {limits.depth:,.0f} needed)"
        lowest, highest = SCALES[self.scale].bounds
        impossible = (values < lowest - SLACK) | (values > highest + SLACK)
        if SCALES[self.scale].is_binary:
            impossible |= (values > 0) & (values < 1)
        reasons[impossible.any(axis=1)] = f"{OFF_SCALE} (some cannot be {self.scale} values)"
        reasons[np.isinf(values).any(axis=1)] = f"{OFF_SCALE} (some are too large to be logarithms)"
        for row in np.flatnonzero(present & (coverage < self.least_coverage - ROUNDING)):
            share = np.floor(100 * coverage[row]) / 100
            reasons[row] = f"{TOO_FEW} ({share:.0%}; {self.least_coverage:.0%} needed)"
        layer = Layer(self.kind, self.scale, self.features, values, self.max_missing, self.impute)
        coverage = np.where(present, coverage, np.nan)
        return Checked(self._with_neutral(layer, offered), coverage, reasons, strangeness)

    def rescale(self, values: Floats, peers: Layer) -> tuple[Floats, Mask]:
        """Give each value the training quantile that it has among ``peers``, which have the same features.

        Also returns the features that can be ranked: those that vary, among enough peers.
        """
        ranked = np.count_nonzero(~np.isnan(peers.values), axis=0) >= FEWEST_TO_SCALE // 2
        ranked &= np.fmax.reduce(peers.values, axis=0) > np.fmin.reduce(peers.values, axis=0)
        depth = self.scoring.library_size
        references = depth.references if depth else None
        measured = references if references is not None and ranked[references].any() else None
        scaled = self.scoring.invert(FeatureScores.fit_with_references(peers, measured).apply(values))
        if peers.impute != "minimum":
            scaled[np.isnan(values)] = np.nan
        if depth and references is not None:
            # The values are at the usual depth now, so the platform need not have the reference genes.
            scaled[:, references], ranked[references] = depth.typical[references], True
        return np.where(has_layer(values)[:, None] & ranked, scaled, np.float32(np.nan)), ranked

    def _coverage(self, values: Floats, offered: Mask) -> Floats:
        observed = np.asarray((~np.isnan(values)).mean(axis=1))
        if self.impute != "minimum":
            return observed
        # A gap is a measurement here, of too little to detect, unless the sample is nearly all gaps.
        usual = self.training_coverage[0] if self.training_coverage else 1 - self.max_missing
        plausible = observed >= offered.mean() * usual / 2
        return np.where(plausible, offered.mean(), observed)

    def _with_neutral(self, layer: Layer, offered: Mask) -> Layer:
        """A recipe reads a gap as low abundance where the layer says so, which an unmeasured one is not."""
        if self.impute != "minimum" or offered.all():
            return layer
        usual = self.scoring.invert(np.zeros((1, len(self.features))))
        if depth := self.scoring.library_size:
            seen = ~np.isnan(layer.values)
            expected = np.maximum((seen * depth.typical).sum(axis=1), 1)
            usual = usual * (np.nansum(layer.values, axis=1) / expected)[:, None]
        values = np.where(layer.present[:, None] & ~offered, usual, layer.values)
        return replace(layer, values=values.astype(np.float32))


def _detected(scoring: FeatureScores, values: Floats) -> Floats:
    """Comparable values. One at the limit of detection says no more than a gap does, and becomes one."""
    values = scoring.comparable(values)
    return values if scoring.floor is None else np.where(values > scoring.floor, values, np.nan)


def _oddities(scoring: FeatureScores, values: Floats) -> tuple[Floats, Floats, Floats]:
    """Per sample, the three measures of ``Limits``, over the features that it has."""
    knots, values = scoring.normal_scores.knots, scoring.comparable(values)
    observed, middle = _observed(values), knots[len(knots) // 2]
    outside = np.count_nonzero((values < knots[0]) | (values > knots[-1]), axis=1)
    excess = np.count_nonzero(values > middle, axis=1) - np.count_nonzero(values < middle, axis=1)
    return outside / observed, np.abs(excess) / observed, observed_mean(values, axis=1)


def _on_log_scale(values: Floats, offset: float | None, bound: float | None) -> Floats:
    if offset is not None:
        return np.log(np.maximum(values, 0) + offset)
    return values if bound is None else np.clip(values, -bound, bound)


def _observed(values: Floats) -> Integers:
    return np.asarray(np.maximum(np.count_nonzero(~np.isnan(values), axis=1), 1))
