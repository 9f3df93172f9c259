"""What the assay can set in each sample: its share of missing values, and its depth or overall level.

Biology moves these too, as when fifty genes switch on. But it moves some features, where the assay moves
nearly all. So each variable can also be measured without the features that follow the calls most closely.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from prognotype.core.arrays import Floats, Integers
from prognotype.core.cohort import Layer, Profiles
from prognotype.transforms.imputation import observed_mean
from prognotype.transforms.scaling import quantiles

# A mean over so many features is as good as one over all.
MOST_FEATURES = 4000
# The share of features that is kept. A poor run loses only the faint ones, so missing values need more.
LEAST_TIED_FOR_LEVEL = 0.5
LEAST_TIED_FOR_MISSING = 0.75
# A correlation of medium size, by Cohen's convention.
FOLLOWS = 0.3
# Added to each share of missing values, so that two tiny shares are not twofold apart.
FEW_MISSING = 0.01
# Where a level moves every feature alike, chance leaves under 2.5% of them seemingly unmoved.
MOST_UNMOVED = 0.05


@dataclass(frozen=True)
class Measurement:
    """One variable of one layer. It is the mean of each row of ``cells``, (patients, features).

    ``layer`` has the same patients and features. The cells of a level are logs, less each feature's
    median. Otherwise they are 1 where a value is missing.
    """

    name: str
    layer: Layer
    cells: Floats
    is_level: bool

    def values(self, calls: Floats | None = None) -> Floats:
        """The variable, NaN where a patient lacks the layer: on the features least tied to any ``calls``."""
        if calls is None:
            return observed_mean(self.cells, axis=1)
        centred = np.nan_to_num(self.cells - observed_mean(self.cells, axis=0))
        ties = np.abs((calls - calls.mean()) @ centred) / (np.linalg.norm(centred, axis=0) + 1e-9)
        share = LEAST_TIED_FOR_LEVEL if self.is_level else LEAST_TIED_FOR_MISSING
        least_tied = np.argsort(ties, kind="stable")[: int(np.ceil(share * len(ties)))]
        return observed_mean(self.cells[:, least_tied], axis=1)

    def amounts(self) -> Floats | None:
        """The variable as a positive quantity, whose ratios mean something. None if the scale has none."""
        if not self.is_level:
            return self.values() + FEW_MISSING
        if self.layer.scale_traits.is_unlogged:
            return np.exp(self.values())
        return np.exp2(self.values()) if self.layer.scale == "log" else None

    @property
    def tumours_set_it(self) -> bool:
        """Whether it is the level of methylation or copy number, which tumours lose and gain genome-wide."""
        traits = self.layer.kind_traits
        return self.is_level and (traits.is_fraction or traits.in_segments)

    @property
    def may_be_biology(self) -> bool:
        """Whether the data leave its cause open. More or less material would move every feature alike."""
        return self.tumours_set_it or (self.is_level and self._unmoved_share() > MOST_UNMOVED)

    def _unmoved_share(self) -> float:
        """The share of features whose slope on the level is clearly under half of the median slope."""
        level = self.values()
        present = ~np.isnan(level)
        level = level[present] - level[present].mean()
        cells = self.cells[present]
        if self.layer.scale_traits.is_unlogged:
            # A feature that reaches zero cannot follow the level further down.
            cells = cells[:, ~(self.layer.values == 0).any(axis=0)]
        if not cells.size or not level.any():
            return 0.0
        cells = np.nan_to_num(cells - observed_mean(cells, axis=0))
        slopes = level @ cells / (level @ level)
        errors = np.std(cells - np.outer(level, slopes), axis=0) / np.linalg.norm(level)
        return float(np.mean(slopes + 2 * errors < np.median(slopes) / 2))


def measurements(profiles: Profiles, rows: Integers | None = None) -> Iterator[Measurement]:
    """Each layer's variables, in all the patients or in those of ``rows`` alone."""
    for name, layer in profiles.layers.items():
        if layer.scale_traits.is_binary:
            # The overall level of mutations is their burden, which is biology.
            continue
        sample = sampled_features(layer) if rows is None else sampled_features(layer).take(rows)
        # Where a layer joins cohorts, a missing value only says what the platform lacks.
        if layer.platforms is None:
            is_missing = np.where(sample.present[:, None], np.isnan(sample.values), np.nan)
            yield Measurement(f"share of gaps in {name}", sample, is_missing, is_level=False)

        logs = logged(sample)
        low, middle, high = quantiles(logs, np.array([0.02, 0.5, 0.98]))
        varies = high > low
        level = "overall level"
        if layer.scale_traits.varies_with_depth:
            level = "sequencing depth"
            # A count that is mostly zero hardly moves with the depth.
            varies &= middle > 0
        cells = (np.clip(logs, low, high) - middle)[:, varies]
        used = replace(sample, features=sample.features[varies], values=sample.values[:, varies])
        yield Measurement(f"{level} of {name}", used, cells, is_level=True)


def sampled_features(layer: Layer) -> Layer:
    """The layer with evenly spaced features, in the order of their names."""
    columns = np.argsort(layer.features)[:: 1 + len(layer.features) // MOST_FEATURES]
    return replace(layer, features=layer.features[columns], values=layer.values[:, columns])


def logged(layer: Layer) -> Floats:
    """The layer's values, as natural logs if they are abundances as measured."""
    return np.log1p(layer.values) if layer.scale_traits.is_unlogged else layer.values


def technical_variables(profiles: Profiles, calls: Floats | None = None) -> pd.DataFrame:
    """A column per variable that varies, and a row per patient, which is NaN where they lack the layer.

    With ``calls``, a number per patient, each is measured on the features least tied to those.
    """
    variables = {measured.name: measured.values(calls) for measured in measurements(profiles)}
    table = pd.DataFrame(variables, index=range(len(profiles)), dtype=float)
    return table.loc[:, table.nunique() > 1]


class Followed(NamedTuple):
    """The variables that calls follow: those that the assay set, and those that biology may have set.

    Each is signed so that it rises with the calls. A patient who lacks the layer has the median.
    """

    technical: pd.DataFrame
    ambiguous: pd.DataFrame


def followed_variables(profiles: Profiles, calls: Floats) -> Followed:
    """The variables that ``calls`` follow, on all features and on the least tied ones alike."""
    everyone = range(len(profiles))
    followed = Followed(technical=pd.DataFrame(index=everyone), ambiguous=pd.DataFrame(index=everyone))
    for measured in measurements(profiles):
        values = pd.Series(measured.values(), dtype=float)
        on_all = _rank_correlation(values, calls)
        if abs(on_all) < FOLLOWS:
            continue
        sign = np.sign(on_all)
        on_least_tied = _rank_correlation(pd.Series(measured.values(calls)), calls)
        if sign * on_least_tied >= FOLLOWS:
            table = followed.ambiguous if measured.may_be_biology else followed.technical
            table[measured.name] = sign * values.fillna(values.median())
    return followed


def stand_ins(followed: pd.DataFrame, calls: Floats) -> Floats:
    """Columns to adjust for: each followed variable, and its groups when cut in the calls' proportions."""
    ranks = followed.rank(method="first").to_numpy(dtype=int)
    return np.hstack([followed, np.sort(calls)[ranks - 1]])


def _rank_correlation(values: pd.Series, calls: Floats) -> float:
    known = values.notna().to_numpy()
    if values.nunique() < 2 or np.ptp(calls[known]) == 0:
        return 0.0
    # A layer that few patients have can explain no more than their part of the calls.
    return float(np.corrcoef(values.rank()[known], calls[known])[0, 1] * np.sqrt(known.mean()))
