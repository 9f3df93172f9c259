"""What the assay, and not the tumour, can set: each sample's depth or overall level, and its share of gaps.

Biology moves these too, as when fifty genes switch on. But it moves some features, where the assay moves
nearly all. So each variable can also be measured without the features that follow the calls most closely.
"""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from prognotype.core.arrays import Floats
from prognotype.core.cohort import Profiles
from prognotype.transforms.imputation import observed_mean
from prognotype.transforms.scaling import quantiles

MOST_FEATURES = 4000
# The share of features that is kept. A poor run loses only the faint ones, so gaps need more of them.
LEAST_TIED_FOR_LEVEL = 0.5
LEAST_TIED_FOR_GAPS = 0.75
FOLLOWS = 0.3


def technical_variables(profiles: Profiles, calls: Floats | None = None) -> pd.DataFrame:
    """A column per variable that varies, and a row per patient, which is NaN where they lack the layer.

    With ``calls``, a number per patient, each is measured on the features least tied to those.
    """
    variables = {}
    for name, cells, share in _measurements(profiles):
        if calls is not None:
            centred = np.nan_to_num(cells - observed_mean(cells, axis=0))
            ties = np.abs((calls - calls.mean()) @ centred) / (np.linalg.norm(centred, axis=0) + 1e-9)
            cells = cells[:, np.argsort(ties, kind="stable")[: int(np.ceil(share * len(ties)))]]
        variables[name] = observed_mean(cells, axis=1)
    table = pd.DataFrame(variables, index=range(len(profiles)), dtype=float)
    return table.loc[:, table.nunique() > 1]


def followed_variables(profiles: Profiles, calls: Floats) -> pd.DataFrame:
    """The technical variables that ``calls`` follow, on all features and on the least tied ones alike.

    Each is signed so that it rises with the calls. A patient who lacks the layer has the median.
    """
    overall = technical_variables(profiles)
    on_all, on_least_tied = (
        table.reindex(columns=overall.columns).rank().apply(_correlation, args=(calls,))
        for table in (overall, technical_variables(profiles, calls))
    )
    signs = {name: np.sign(on_all[name]) for name in overall}
    followed = [
        name for name in overall if min(abs(on_all[name]), signs[name] * on_least_tied[name]) >= FOLLOWS
    ]
    return overall[followed].fillna(overall.median()) * [signs[name] for name in followed]


def stand_ins(followed: pd.DataFrame, calls: Floats) -> Floats:
    """Columns to adjust for: each followed variable, and its groups when cut in the calls' proportions."""
    return np.hstack([followed, np.sort(calls)[followed.rank(method="first").to_numpy(dtype=int) - 1]])


def _correlation(values: pd.Series, calls: Floats) -> float:
    known = values.notna().to_numpy()
    if values.nunique() < 2 or np.ptp(calls[known]) == 0:
        return 0.0
    # A layer that few patients have can explain no more than their part of the calls.
    return float(np.corrcoef(values[known], calls[known])[0, 1] * np.sqrt(known.mean()))


def _measurements(profiles: Profiles) -> Iterator[tuple[str, Floats, float]]:
    """Each variable's name, the (patients, features) whose row means it is, and the share to keep of them."""
    for name, layer in profiles.layers.items():
        if layer.scale_traits.is_binary:
            # The overall level of mutations is their burden, which is biology.
            continue
        values = layer.values[:, np.argsort(layer.features)[:: 1 + len(layer.features) // MOST_FEATURES]]
        gaps = np.where(layer.present[:, None], np.isnan(values), np.nan)
        yield f"share of gaps in {name}", gaps, LEAST_TIED_FOR_GAPS
        values = np.log1p(values) if layer.scale_traits.is_unlogged else values
        low, middle, high = quantiles(values, np.array([0.02, 0.5, 0.98]))
        level = "sequencing depth" if layer.scale_traits.varies_with_depth else "overall level"
        yield f"{level} of {name}", (np.clip(values, low, high) - middle)[:, high > low], LEAST_TIED_FOR_LEVEL
