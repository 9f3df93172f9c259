"""Which way each biomarker points in each cohort, in a study that pools several."""

import numpy as np
import pandas as pd

from prognotype.artifacts.cohort import CohortArtifact
from prognotype.artifacts.folder import Tables
from prognotype.artifacts.schemas import conform, schema
from prognotype.biology.measured import Measured
from prognotype.biology.tables import of_layer
from prognotype.core.arrays import Floats, Integers
from prognotype.core.cohort import Outcome
from prognotype.statistics.cox import score_z
from prognotype.statistics.features import LEFT_OUT
from prognotype.transforms.imputation import observed_mean

DIRECTIONS = schema(object="layer feature symbol cohort", int64="subtype", float64="effect")
DIRECTIONS |= schema(object="direction", float64="survival_z")


def cohort_directions(
    study: CohortArtifact, layers: list[Measured], biomarkers: pd.DataFrame, subtypes: Integers
) -> Tables:
    """A row per biomarker and cohort that measures it.

    ``effect`` is its group's mean less the others', within that cohort. ``survival_z`` is positive where
    high values go with early events there.
    """
    if not study.plan.cohorts:
        return {}
    parts = []
    for measured in layers:
        markers = of_layer(biomarkers, measured.name)[["layer", "feature", "symbol", "subtype"]]
        values = measured.of_features(markers["feature"])
        for number, cohort in enumerate(study.plan.cohorts):
            rows = (study.cohort_numbers == number) & (subtypes != LEFT_OUT) & measured.layer.present
            if rows.any() and len(markers):
                table = _in_one_cohort(markers, values[rows], subtypes[rows], study.outcome.take(rows))
                parts.append(table.assign(cohort=cohort))
    return {"biomarker_cohorts": conform(DIRECTIONS, parts)}


def _in_one_cohort(
    markers: pd.DataFrame, values: Floats, subtypes: Integers, outcome: Outcome
) -> pd.DataFrame:
    in_group = subtypes[:, None] == markers["subtype"].to_numpy()
    group_mean = observed_mean(np.where(in_group, values, np.nan), axis=0)
    rest_mean = observed_mean(np.where(in_group, np.nan, values), axis=0)
    effect = group_mean - rest_mean
    direction = np.select([effect > 0, effect < 0], ["up", "down"], np.array(None))
    table = markers.assign(
        effect=effect, direction=direction, survival_z=score_z(np.nan_to_num(values), outcome)
    )
    return table[~np.isnan(values).all(axis=0)]
