"""Risk groups that do not depend on which layers a patient has.

One layer's risk spreads wider than the mean of several, and a weak layer's spreads less. Under the same cuts,
a patient's layers would then decide how likely they are to be in an extreme group.
"""

from collections.abc import Collection, Mapping, Sequence
from itertools import combinations
from typing import Self

import numpy as np

from prognotype.core.arrays import Floats, Mask
from prognotype.core.fitted import Calls, Embedding, Fitted, Subtyper
from prognotype.methods.subtypers import RiskGroups, risk_of

# With fewer patients in common, two layers take the mean correlation of the other pairs.
FEWEST_TO_CORRELATE = 10
# It only keeps a risk finite where a layer's score is all but constant.
MOST_STRETCH = 20.0


class LayerSpread(Fitted):
    """The ``covariance``, (layers, layers), of the ``layers``' risks among new patients."""

    layers: tuple[str, ...]
    covariance: Floats

    @classmethod
    def fit(cls, layer_risks: Mapping[str, Floats]) -> Self:
        """From the training patients' leave-one-out risks, which are NaN where they lack a layer."""
        risks = np.column_stack(list(layer_risks.values())).astype(np.float64)
        deviations = np.nanstd(risks, axis=0)
        return cls(
            layers=tuple(layer_risks), covariance=_correlations(risks) * np.outer(deviations, deviations)
        )

    @classmethod
    def mean(cls, spreads: Sequence[Self]) -> Self:
        """For the mean of several seeds."""
        return cls(
            layers=spreads[0].layers, covariance=np.mean([each.covariance for each in spreads], axis=0)
        )

    def stretch(self, has_layers: Mask) -> Floats:
        """The factor, (patients,), that makes the mean of a patient's layers spread as that of all does.

        ``has_layers`` is (patients, layers). The factor is 1 for a patient who has them all.
        """
        shares = has_layers / np.maximum(has_layers.sum(axis=1, keepdims=True), 1)
        variances = np.sum(shares @ self.covariance * shares, axis=1)
        is_partial = ~has_layers.all(axis=1) & (variances > 0)
        stretch = np.ones(len(has_layers))
        stretch[is_partial] = np.sqrt(self.covariance.mean() / variances[is_partial])
        return np.minimum(stretch, MOST_STRETCH)

    def stretched_risk(self, embedding: Embedding) -> Floats:
        """Each patient's risk, (patients,), on the scale of those who have every layer."""
        has_layers = np.column_stack([~np.isnan(embedding.layer_risks[name]) for name in self.layers])
        return risk_of(embedding) * self.stretch(has_layers)


class LayeredRiskGroups(RiskGroups):
    """Cuts in a risk that is the mean over a patient's layers, once it has the ``spread`` of all layers'."""

    spread: LayerSpread

    def assign(self, embedding: Embedding) -> Calls:
        return Calls.cut(self.spread.stretched_risk(embedding), self.cuts)


def subset_stretch(subtyper: Subtyper, layers: Collection[str]) -> float:
    """The factor by which a ``subtyper`` multiplies the risk of a patient who has only these ``layers``."""
    if not isinstance(subtyper, LayeredRiskGroups):
        return 1.0
    has_layers = np.array([[name in layers for name in subtyper.spread.layers]])
    return float(subtyper.spread.stretch(has_layers)[0])


def _correlations(risks: Floats) -> Floats:
    """Of each pair of columns, among the patients who have both."""
    layers = risks.shape[1]
    correlations = np.full((layers, layers), np.nan)
    for first, second in combinations(range(layers), 2):
        pair = risks[:, [first, second]]
        pair = pair[~np.isnan(pair).any(axis=1)]
        if len(pair) >= FEWEST_TO_CORRELATE and np.ptp(pair, axis=0).all():
            correlations[first, second] = np.asarray(np.corrcoef(pair.T))[0, 1]
            correlations[second, first] = correlations[first, second]
    is_unknown = np.isnan(correlations)
    correlations[is_unknown] = 1 if is_unknown.all() else correlations[~is_unknown].mean()
    np.fill_diagonal(correlations, 1)
    # The pairs come from different patients, so without a floor some mean could get a negative variance.
    return np.maximum(correlations, -1 / layers)
