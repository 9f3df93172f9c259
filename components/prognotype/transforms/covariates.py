"""Turns clinical covariates into numbers, with gaps filled from the training patients."""

from typing import Self

import numpy as np
import pandas as pd

from prognotype.core.arrays import Floats
from prognotype.core.fitted import Fitted
from prognotype.transforms.imputation import observed_mean

# New values are held within this many standard deviations, so that a typing slip cannot decide a risk.
LIMIT = 5.0


class Covariate(Fitted):
    """A number; an ordered category, as its rank among ``levels``; or one indicator per level."""

    levels: tuple[str, ...] | None
    ordered: bool

    @classmethod
    def fit(cls, values: pd.Series) -> Self:
        """Learn a covariate's levels from the training patients."""
        if not isinstance(values.dtype, pd.CategoricalDtype):
            return cls(levels=None, ordered=False)
        levels = values.cat.categories if values.cat.ordered else sorted(values.dropna().unique(), key=str)
        return cls(levels=tuple(map(str, levels)), ordered=bool(values.cat.ordered))

    def apply(self, values: pd.Series) -> Floats:
        """The covariate's columns, (patients, 1 or levels). A level that training never saw is a gap."""
        if self.levels is None:
            return values.to_numpy(dtype=float)[:, None]
        rank = pd.Index(self.levels).get_indexer(values.astype(object).map(str, na_action="ignore"))[:, None]
        return np.where(rank < 0, np.nan, rank if self.ordered else rank == np.arange(len(self.levels)))


class CovariateCoding(Fitted):
    """Centred columns, in which a gap takes the training mean.

    Numbers and ranks have unit variance. Indicators keep their scale, so that under a penalty a rare level
    weighs little.
    """

    covariates: dict[str, Covariate]
    centre: Floats
    scale: Floats

    @classmethod
    def fit(cls, table: pd.DataFrame) -> Self:
        """Learn each covariate's levels, mean and standard deviation."""
        covariates = {str(name): Covariate.fit(values) for name, values in table.items()}
        columns = _columns(covariates, table)
        centre = observed_mean(columns, axis=0)
        spread = np.sqrt(observed_mean((columns - centre) ** 2, axis=0))
        indicators = np.isin(np.nan_to_num(columns), (0, 1)).all(axis=0)
        # An infinite scale silences a column that did not vary in training.
        scale = np.where(spread > 0, np.where(indicators, 1, spread), np.inf)
        return cls(covariates=covariates, centre=np.nan_to_num(centre), scale=scale)

    def apply(self, table: pd.DataFrame) -> Floats:
        """The design matrix, (patients, columns)."""
        columns = _columns(self.covariates, table.reindex(columns=list(self.covariates)))
        return np.clip(np.nan_to_num((columns - self.centre) / self.scale), -LIMIT, LIMIT)


def _columns(covariates: dict[str, Covariate], table: pd.DataFrame) -> Floats:
    columns = [covariate.apply(table[name]) for name, covariate in covariates.items()]
    return np.hstack([np.empty((len(table), 0)), *columns])
