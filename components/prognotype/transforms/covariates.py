"""Turns clinical covariates into numbers, with missing values filled from the training patients."""

from collections.abc import Mapping
from typing import Self

import numpy as np
import pandas as pd
from pydantic import Field

from prognotype.core.arrays import Floats
from prognotype.core.fitted import Fitted
from prognotype.core.tumour_stages import whole_stage, without_substages
from prognotype.transforms.covariate_shapes import Curve, Steps, fit_shape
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
        if values.cat.ordered:
            levels = without_substages(values).cat.categories
        else:
            levels = sorted(values.dropna().unique(), key=str)
        return cls(levels=tuple(map(str, levels)), ordered=bool(values.cat.ordered))

    def apply(self, values: pd.Series) -> Floats:
        """The covariate's columns, (patients, 1 or levels). A level that training never saw is missing."""
        if self.levels is None:
            return values.to_numpy(dtype=float)[:, None]
        labels = values.astype(object).map(str, na_action="ignore")
        if self.ordered:
            labels = labels.map(whole_stage, na_action="ignore")
        rank = pd.Index(self.levels).get_indexer(labels)[:, None]
        columns = rank if self.ordered else rank == np.arange(len(self.levels))
        return np.where(rank < 0, np.nan, columns)


class CovariateCoding(Fitted):
    """Centred columns, in which a missing value takes the training mean.

    First come the covariates' own columns. Numbers and ranks have unit variance. Indicators keep their scale,
    so that under a penalty a rare level weighs little. Then come the terms of the ``shapes``, scaled down so
    that the penalty keeps an effect straight unless the events show otherwise.
    """

    covariates: dict[str, Covariate]
    centre: Floats
    scale: Floats
    shapes: dict[str, Curve | Steps] = Field(default_factory=dict)

    @classmethod
    def fit(cls, table: pd.DataFrame) -> Self:
        """Learn each covariate's levels, mean, standard deviation and further terms."""
        covariates = {str(name): Covariate.fit(values) for name, values in table.items()}
        columns = _columns(covariates, table)
        centre = observed_mean(columns, axis=0)
        spread = np.sqrt(observed_mean((columns - centre) ** 2, axis=0))
        is_indicator = np.isin(np.nan_to_num(columns), (0, 1)).all(axis=0)
        # An infinite scale silences a column that did not vary in training.
        scale = np.where(spread > 0, np.where(is_indicator, 1, spread), np.inf)

        shapes = {}
        for name, values in table.items():
            shape = fit_shape(values)
            if shape is not None:
                shapes[str(name)] = shape
        priors = np.array([prior for shape in shapes.values() for prior in shape.priors.values()])
        centre = np.append(centre, observed_mean(_columns(shapes, table), axis=0))
        scale = np.append(scale, 1 / priors)
        return cls(covariates=covariates, centre=np.nan_to_num(centre), scale=scale, shapes=shapes)

    @property
    def column_names(self) -> list[str]:
        """The name of each column of the design matrix."""
        names = []
        for name, covariate in self.covariates.items():
            if covariate.levels is None or covariate.ordered:
                names.append(name)
            else:
                names += [f"{name}: {level}" for level in covariate.levels]
        for name, shape in self.shapes.items():
            names += [f"{name}: {term}" for term in shape.priors]
        return names

    def apply(self, table: pd.DataFrame) -> Floats:
        """The design matrix, (patients, columns)."""
        table = table.reindex(columns=list(self.covariates))
        columns = np.hstack([_columns(self.covariates, table), _columns(self.shapes, table)])
        return np.clip(np.nan_to_num((columns - self.centre) / self.scale), -LIMIT, LIMIT)


def _columns(coders: Mapping[str, Covariate | Curve | Steps], table: pd.DataFrame) -> Floats:
    columns = [coder.apply(table[name]) for name, coder in coders.items()]
    return np.hstack([np.empty((len(table), 0)), *columns])
