"""The values behind the figures of the leading biomarkers."""

import numpy as np
import pandas as pd
from scipy.cluster.hierarchy import leaves_list, linkage

from prognotype.artifacts.cohort import CohortArtifact
from prognotype.biology.measured import Measured
from prognotype.core.arrays import Integers
from prognotype.core.cohort import Outcome
from prognotype.statistics.features import LEFT_OUT, above_median
from prognotype.statistics.kaplan_meier import kaplan_meier

CURVES = 6
NAMES = ["layer", "feature", "symbol"]


def heatmap(
    measured: Measured, shortlist: pd.DataFrame, subtypes: Integers, source: CohortArtifact
) -> pd.DataFrame:
    """Z-scores in the order of drawing: features clustered, and patients by subtype, then grade."""
    clinical = pd.concat([source.covariates, source.descriptors], axis=1)
    grade = clinical.loc[:, ["grade" in name.casefold() for name in clinical]].iloc[:, :1]
    by = pd.DataFrame(dict(enumerate([pd.Series(subtypes), *(column for _, column in grade.items())])))
    rows = by[subtypes != LEFT_OUT].sort_values(list(by), kind="stable").index.to_numpy()
    values = pd.DataFrame(measured.of_features(shortlist["feature"])[rows], dtype=float)
    scores = ((values - values.mean()) / values.std()).to_numpy().T
    order = (
        leaves_list(linkage(np.nan_to_num(scores), "average")) if len(scores) > 1 else np.arange(len(scores))
    )
    patients = pd.DataFrame({"patient": source.patients[rows], "subtype": subtypes[rows]})
    return shortlist[NAMES].iloc[order].merge(patients, how="cross").assign(z_score=scores[order].ravel())


def feature_curves(layers: list[Measured], biomarkers: pd.DataFrame, outcome: Outcome) -> list[pd.DataFrame]:
    """Survival above and below the median, for the leaders of each layer in turn."""
    by_name = {measured.name: measured for measured in layers}
    shortlist = biomarkers[biomarkers["shortlist"] & biomarkers["hazard_ratio"].notna()]
    turns = np.argsort(shortlist.groupby("layer").cumcount().to_numpy(), kind="stable")
    curves = []
    for names in shortlist[NAMES].iloc[np.sort(turns[:CURVES])].to_dict("records"):
        curves += [
            curve.assign(**names) for curve in _halves(by_name[names["layer"]], names["feature"], outcome)
        ]
    return curves


def _halves(measured: Measured, feature: str, outcome: Outcome) -> list[pd.DataFrame]:
    values = measured.of_features(pd.Series([feature]))[:, 0]
    high = above_median(values[:, None], even_ties=measured.is_copy_number)[:, 0]
    halves = {"low": ~high & ~np.isnan(values), "high": high}
    return [kaplan_meier(outcome.take(rows)).assign(level=level) for level, rows in halves.items()]
