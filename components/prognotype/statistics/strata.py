"""Means within strata, such as batches or cohorts."""

import numpy as np

from prognotype.core.arrays import Floats, Integers


def stratum_means(values: Floats, strata: Integers) -> Floats:
    """For each patient, the mean of ``values``, (patients, ...), over their stratum. The shape is kept."""
    means = np.empty_like(values)
    for code in np.unique(strata):
        members = strata == code
        means[members] = values[members].mean(axis=0)
    return means


def centred_within(values: Floats, strata: Integers | None) -> Floats:
    """``values``, (patients, ...), less the mean of each patient's stratum. Without strata, unchanged."""
    if strata is None:
        return values
    return values - stratum_means(values, strata)
