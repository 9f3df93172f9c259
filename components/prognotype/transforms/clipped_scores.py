"""Winsorised z-scores: a scaling that takes four numbers a feature, so that a spreadsheet can repeat it."""

from typing import Any, Self

import numpy as np

from prognotype.core.arrays import Floats, Integers
from prognotype.core.cohort import Layer
from prognotype.transforms.imputation import observed_mean
from prognotype.transforms.recipe import LayerStep, Recipe
from prognotype.transforms.scaling import quantiles

TAIL = 0.05
REFERENCE_GENES = 3


class ClippedScores(LayerStep):
    """Each feature is held between ``low`` and ``high``, then has ``centre`` and ``spread`` taken out.

    Abundances are first turned into log2(value + ``offset``). Counts are divided by their sample's depth: the
    mean ratio of the columns ``references`` to their ``usual_counts``. Those columns score 0, as a gap does
    unless it ``means_low``.
    """

    references: Integers
    usual_counts: Floats
    offset: float | None
    means_low: bool
    low: Floats
    high: Floats
    centre: Floats
    spread: Floats

    @classmethod
    def fit(cls, layer: Layer) -> Self:
        traits, offset = layer.scale_traits, None
        references: Integers = np.arange(0)
        if traits.varies_with_depth:
            references, offset = _steadiest(layer.values), 1.0
        elif traits.is_unlogged:
            offset = min(1.0, float(np.nanmean(layer.values))) or 1.0
        usual_counts = observed_mean(layer.values[:, references], axis=0)
        values = _logged(layer.values, references, usual_counts, offset)
        low, high = quantiles(values, np.array([TAIL, 1 - TAIL]))
        means_low = layer.impute == "minimum"
        values = _clipped(values, low, high, means_low)
        centre = np.nan_to_num(observed_mean(values, axis=0))
        values -= centre
        values[np.isnan(values)] = 0
        spread = np.sqrt(np.einsum("ij,ij->j", values, values) / len(values))
        spread[(low == high) | (spread == 0)] = spread[references] = np.inf
        bounds = {"low": low, "high": high, "centre": centre, "spread": spread}
        return cls(
            references=references, usual_counts=usual_counts, offset=offset, means_low=means_low, **bounds
        )

    def apply(self, values: Floats) -> Floats:
        logged = _logged(values, self.references, self.usual_counts, self.offset)
        scores = _clipped(logged, self.low, self.high, self.means_low)
        scores -= self.centre
        scores /= self.spread
        scores[np.isnan(scores)] = 0
        return scores


class PanelScaling(Recipe[ClippedScores]):
    """The winsorised z-score of every feature that passes the filter."""

    name = "clipped-scores"
    step = ClippedScores

    def narrowed(self, chosen: Integers) -> tuple[Self, Integers]:
        """The recipe of one layer's ``chosen`` columns and reference genes, and where the chosen are."""
        ((name, step),) = self.steps.items()
        kept = np.union1d(chosen, step.references)
        parts = {part: getattr(step, part)[kept] for part in ("low", "high", "centre", "spread")}
        step = step.model_copy(update=parts | {"references": np.searchsorted(kept, step.references)})
        named = self.filters[name].model_copy(update={"features": self.filters[name].features[kept]})
        narrow = self.model_copy(update={"filters": {name: named}, "steps": {name: step}})
        return narrow, np.searchsorted(kept, chosen)


def panel_step(recipe: Recipe[Any]) -> ClippedScores | None:
    """The scaling of a panel's one layer. None for any other recipe."""
    return next(iter(recipe.steps.values()), None) if isinstance(recipe, PanelScaling) else None


def _steadiest(counts: Floats) -> Integers:
    """The reference genes: those whose share of the reads has the lowest coefficient of variation."""
    shares = np.fmax(counts, 0)
    shares /= np.maximum(shares.sum(axis=1, keepdims=True), 1)
    steadiness = np.square(shares.sum(axis=0)) / np.maximum(np.einsum("ij,ij->j", shares, shares), 1e-30)
    return np.sort(np.argsort(-steadiness, kind="stable")[: min(REFERENCE_GENES, counts.shape[1] - 1)])


def _logged(values: Floats, references: Integers, usual_counts: Floats, offset: float | None) -> Floats:
    if offset is None:
        return values
    logged = np.maximum(values, 0)
    if references.size:
        depth = observed_mean(values[:, references] / usual_counts, axis=1)
        logged /= np.where(depth > 0, depth, np.nan)[:, None]
    logged += offset
    return np.asarray(np.log2(logged, out=logged))


def _clipped(values: Floats, low: Floats, high: Floats, means_low: bool) -> Floats:
    raised = np.fmax(values, low) if means_low else np.maximum(values, low)
    return np.asarray(np.minimum(raised, high, out=raised))
