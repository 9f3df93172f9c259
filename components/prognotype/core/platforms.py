"""Which cohort measured which feature, in a layer that joins several cohorts."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from prognotype.core.arrays import Floats, Integers, Mask, Names

# The cohort number of a patient who lacks the layer.
NO_PLATFORM = -1
# A wide model reads the features that this share of its training cohorts measure. In the three families of
# the manual, that predicts as well as the features common to all, and suits more new platforms.
LEAST_SHARE_OF_COHORTS = 0.5


@dataclass(frozen=True)
class Platforms:
    """``cohort``, (patients,), numbers each patient's cohort.

    ``spread_ranks`` has a row for each feature, by name, and a column for each cohort. It holds the rank,
    from 0 to 1, of the feature's spread among that cohort's features, and NaN where the cohort lacks it.
    Every method here consults only the cohorts of the patients at hand, so a cohort that is held out has no
    say in a fit.
    """

    cohort: Integers
    spread_ranks: pd.DataFrame

    def take(self, rows: Integers | Mask) -> Self:
        """The platforms of these patients."""
        return replace(self, cohort=self.cohort[rows])

    def share_measuring(self, features: Names) -> Floats:
        """The share of the cohorts that measure each feature, (features,)."""
        ranks = self._ranks(features)
        return np.asarray((~np.isnan(ranks)).sum(axis=1) / max(ranks.shape[1], 1))

    def mean_spread_rank(self, features: Names) -> Floats:
        """Each feature's mean rank over the cohorts that measure it, (features,). Zero if none does."""
        ranks = self._ranks(features)
        cohorts = np.maximum((~np.isnan(ranks)).sum(axis=1), 1)
        return np.asarray(np.nansum(ranks, axis=1) / cohorts)

    def _ranks(self, features: Names) -> Floats:
        cohorts = np.unique(self.cohort[self.cohort != NO_PLATFORM])
        return np.asarray(self.spread_ranks.iloc[:, cohorts].reindex(features), dtype=np.float32)
