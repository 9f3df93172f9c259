"""Pools several cohorts' estimates of one quantity."""

from dataclasses import dataclass

import numpy as np

from prognotype.core.arrays import Floats


@dataclass(frozen=True)
class Pooled:
    """A pooled estimate and its standard error. ``heterogeneity`` is I squared, from 0 to 1."""

    value: float
    error: float
    heterogeneity: float


def random_effects(values: Floats, errors: Floats) -> Pooled:
    """DerSimonian and Laird's random-effects mean of ``values`` (cohorts,) with standard ``errors``."""
    weights = errors**-2.0
    q = np.sum(weights * (values - np.average(values, weights=weights)) ** 2)
    excess = max(0.0, q - (len(values) - 1)) if len(values) > 1 else 0.0
    between = excess / (weights.sum() - np.sum(weights**2) / weights.sum()) if excess else 0.0
    weights = 1 / (errors**2 + between)
    heterogeneity = float(excess / q) if excess else 0.0
    return Pooled(float(np.average(values, weights=weights)), float(weights.sum() ** -0.5), heterogeneity)
