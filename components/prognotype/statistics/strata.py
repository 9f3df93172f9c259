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


def stratum_contrasts(values: Floats, strata: Integers) -> Floats:
    """Each stratum's mean of ``values``, (patients, columns), less everyone's, as (strata, columns).

    Each row is weighted by the root of its share of the patients. So the variance between strata of any score
    ``values @ weights`` is the sum of the squares of ``contrasts @ weights``.
    """
    overall = values.mean(axis=0)
    contrasts = []
    for code in np.unique(strata):
        members = strata == code
        contrasts.append((values[members].mean(axis=0) - overall) * float(np.sqrt(members.mean())))
    return np.array(contrasts)
