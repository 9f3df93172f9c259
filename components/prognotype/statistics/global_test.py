"""Whether many columns together say anything about survival beyond the covariates (Goeman's global test)."""

import numpy as np

from prognotype.core.arrays import Floats
from prognotype.core.cohort import Outcome
from prognotype.statistics.adjusted_score import NullModel


def global_z(x: Floats, covariates: Floats, outcome: Outcome) -> float:
    """How far patients who are alike in ``x`` (patients, columns) have like martingale residuals.

    It has a mean of 0 and a variance of about 1 where ``x`` adds nothing to the covariates.
    """
    residuals = NullModel.fit(covariates, outcome).residuals()
    known = np.column_stack([np.ones(len(x)), covariates])
    explained, _, rank, _ = np.linalg.lstsq(known, x.astype(np.float64), rcond=1e-6)
    weighted = (x - known @ explained) * residuals[:, None]
    # The sum over pairs of different patients, and its variance, without a matrix of all pairs.
    alone = np.square(weighted).sum(axis=1)
    pairs = np.square(weighted.sum(axis=0)).sum() - alone.sum() * len(x) / max(1, len(x) - rank)
    variance = 2 * (np.square(weighted.T @ weighted).sum() - np.square(alone).sum())
    return float(pairs / np.sqrt(variance)) if variance > 0 else 0.0
