"""The values behind the figures of the leading biomarkers."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy.cluster.hierarchy import leaves_list, linkage

from prognotype.artifacts.cohort import CohortArtifact
from prognotype.artifacts.folder import Tables
from prognotype.biology.measured import Measured
from prognotype.core.arrays import Floats, Integers
from prognotype.core.cohort import Outcome
from prognotype.statistics.features import LEFT_OUT, above_median
from prognotype.statistics.kaplan_meier import kaplan_meier

CURVES = 6
NAMES = ["layer", "feature", "symbol"]


def heatmap(measured: Measured, ranked: pd.DataFrame, subtypes: Integers, source: CohortArtifact) -> Tables:
    """The z-scores of a layer's leading biomarkers. Mutations have the oncoprint instead."""
    shortlist = ranked[ranked["shortlist"] & (not measured.is_binary)]
    values = measured.of_features(shortlist["feature"])
    return {"heatmap": heatmap_cells(shortlist[NAMES], values, subtypes, source)}


def heatmap_cells(
    names: pd.DataFrame, raw: Floats, subtypes: Integers, source: CohortArtifact
) -> pd.DataFrame:
    """Z-scores of ``raw`` (patients, names) in the order of drawing: clustered, by subtype, then by grade."""
    clinical = pd.concat([source.covariates, source.descriptors], axis=1)
    grade = clinical.loc[:, ["grade" in name.casefold() for name in clinical]].iloc[:, :1]
    by = pd.DataFrame(dict(enumerate([pd.Series(subtypes), *(column for _, column in grade.items())])))
    rows = by[subtypes != LEFT_OUT].sort_values(list(by), kind="stable").index.to_numpy()
    values = pd.DataFrame(raw[rows], dtype=float)
    scores = ((values - values.mean()) / values.std()).to_numpy().T
    order = leaves_list(linkage(np.nan_to_num(scores), "average")) if len(scores) > 1 else slice(None)
    patients = pd.DataFrame({"patient": source.patients[rows], "subtype": subtypes[rows]})
    cells = names.iloc[order].merge(patients, how="cross")
    return cells.assign(z_score=scores[order].ravel())


def feature_curves(layers: list[Measured], biomarkers: pd.DataFrame, outcome: Outcome) -> Iterator[Tables]:
    """Survival above and below the median, for the leaders of each layer in turn."""
    by_name = {measured.name: measured for measured in layers}
    shortlist = biomarkers[biomarkers["shortlist"] & biomarkers["hazard_ratio"].notna()]
    turns = np.argsort(shortlist.groupby("layer").cumcount().to_numpy(), kind="stable")
    for names in shortlist[NAMES].iloc[np.sort(turns[:CURVES])].to_dict("records"):
        measured = by_name[names["layer"]]
        values = measured.of_features(pd.Series([names["feature"]]))
        high = above_median(values, even_ties=measured.layer.has_ties)[:, 0]
        levels = ("wild type", "mutated") if measured.layer.kind == "mutation" else ("low", "high")
        for level, rows in zip(levels, (~high & ~np.isnan(values[:, 0]), high), strict=True):
            yield {"feature_curves": kaplan_meier(outcome.take(rows)).assign(level=level, **names)}
