"""Whether many columns together say anything about survival beyond the covariates (Goeman's global test)."""

import numpy as np

from prognotype.core.arrays import Floats
from prognotype.core.cohort import Outcome
from prognotype.statistics.adjusted_score import NullModel


def global_z(x: Floats, covariates: Floats, outcome: Outcome) -> float:
    """How far patients who are alike in ``x`` (patients, columns) have like martingale residuals.

    It has a mean of 0 and a variance of about 1 where ``x`` adds nothing to the covariates and strata.
    """
    residuals = NullModel.fit(covariates, outcome).cox.residuals()
    codes = outcome.stratum_codes
    intercepts = codes[:, None] == np.unique(codes)
    known = np.column_stack([intercepts.astype(np.float64), covariates])
    slopes, _, rank, _ = np.linalg.lstsq(known, x.astype(np.float64), rcond=1e-6)
    weighted = (x - known @ slopes) * residuals[:, None]

    # The sum over pairs of different patients, and its variance, without a matrix of all pairs.
    with_self = np.square(weighted).sum(axis=1)
    all_pairs = np.square(weighted.sum(axis=0)).sum()
    degrees_of_freedom = max(1, len(x) - rank)
    different_pairs = all_pairs - with_self.sum() * len(x) / degrees_of_freedom
    variance = 2 * (np.square(weighted.T @ weighted).sum() - np.square(with_self).sum())
    if variance <= 0:
        return 0.0
    return float(different_pairs / np.sqrt(variance))
