"""Whether a biomarker's link to survival holds in external cohorts: the only test on other patients."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from prognotype.artifacts.cohort import StoredPatients
from prognotype.artifacts.findings import ALPHA
from prognotype.artifacts.folder import Tables
from prognotype.biology.measured import comparable
from prognotype.biology.tables import skipped
from prognotype.core.cohort import Layer, Outcome
from prognotype.statistics.features import median_split
from prognotype.statistics.multiplicity import q_values

# The log-rank p of a small or lopsided split is far too small in the tail, which is where the correction
# looks: 3 patients against 77 pass p < 0.0001 a hundred times too often.
SPLIT_PATIENTS = 30
SPLIT_EVENTS = 5
SMALLEST_SIDE = 0.25


def replicate(biomarkers: pd.DataFrame, external: Mapping[str, StoredPatients]) -> Tables:
    """A row per biomarker and cohort that measured it, split at that cohort's own median."""
    if not external:
        return skipped("replication", "the study names no external cohorts")
    parts = [
        _median_splits(markers, cohort.layers[layer], cohort.outcome).assign(cohort=name)
        for name, cohort in external.items()
        for layer, markers in biomarkers.groupby("layer", sort=False)
        if layer in cohort.layers and len(cohort.patients) >= SPLIT_PATIENTS
    ]
    parts = [part for part in parts if len(part)]
    if not parts:
        reason = f"no external cohort measured any biomarker in at least {SPLIT_PATIENTS} patients"
        return skipped("replication", reason)
    return {"replication": judge(pd.concat(parts, ignore_index=True))}


def judge(tests: pd.DataFrame) -> pd.DataFrame:
    """Mark the external tests that replicate a candidate: a feature that splits survival in the study.

    ``nominal`` is the rule of Owens et al., with a direction. That passes 1 in 40 of the features that mean
    nothing, in each cohort, so ``replicated`` corrects for all candidates and cohorts together.
    """
    candidate = tests["study_p"] < ALPHA
    agrees = np.sign(tests["hazard_ratio"] - 1) == np.sign(tests["study_hazard_ratio"] - 1)
    q = q_values(tests["logrank_p"].where(candidate))
    return tests.assign(
        logrank_q=q,
        candidate=candidate,
        same_direction=agrees,
        nominal=candidate & agrees & (tests["logrank_p"] < ALPHA),
        replicated=agrees & (q < ALPHA),
    )


def with_replication(biomarkers: pd.DataFrame, tests: pd.DataFrame) -> pd.DataFrame:
    """``replicated`` is null where no cohort tested the feature, and false where any contradicts it."""
    key = ["layer", "feature"]
    rows = pd.MultiIndex.from_frame(biomarkers[key])
    measured = tests.groupby(key).size().reindex(rows, fill_value=0).to_numpy()
    cohorts = tests[tests["replicated"]].groupby(key)["cohort"].agg(", ".join).reindex(rows)
    contradicts = (tests["logrank_q"] < ALPHA) & ~tests["same_direction"]
    opposed = pd.MultiIndex.from_frame(tests.loc[contradicts, key])
    holds = cohorts.notna().to_numpy() & ~rows.isin(opposed)
    return biomarkers.assign(
        external_cohorts=measured,
        replicated=pd.arrays.BooleanArray(holds, mask=measured == 0),
        replicated_in=np.where(holds, cohorts, None),
    )


def _median_splits(biomarkers: pd.DataFrame, layer: Layer, outcome: Outcome) -> pd.DataFrame:
    columns = pd.Index(layer.features).get_indexer(biomarkers["feature"])
    values = comparable(layer, np.arange(len(layer.features)))[:, columns[columns >= 0]]
    shared = biomarkers[columns >= 0].reset_index(drop=True)
    splits = median_split(values, outcome, even_ties=layer.has_ties)
    table = splits.join(shared[["layer", "feature", "symbol"]]).assign(
        study_hazard_ratio=shared["hazard_ratio"],
        study_p=shared["logrank_p"],
        events=(~np.isnan(values[outcome.event])).sum(axis=0),
    )
    is_even = (table["high"] / table["patients"]).between(SMALLEST_SIDE, 1 - SMALLEST_SIDE)
    return table[is_even & (table["patients"] >= SPLIT_PATIENTS) & (table["events"] >= SPLIT_EVENTS)]
