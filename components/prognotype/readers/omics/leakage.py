"""Finds the outcome among the features, where it would make any model look prognostic."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from prognotype.core.arrays import Floats, Mask
from prognotype.core.cohort import Layer, Outcome
from prognotype.core.errors import InputError
from prognotype.core.kinds import Kind
from prognotype.readers.problems import listing
from prognotype.readers.tabular.cells import NAME_PUNCTUATION, name_key

OUTCOME_NAME = (
    r"(os|dss|dfs|dfi|pfs|pfi|rfs|efs|surv|survival|overallsurvival|vital|followup|fu)"
    r"(time|status|stat|event|days|months|years)*"
    r"|time|status|event|dead|death|deceased|alive|censor(ed|ing|ship)?|daysto(death|last\w+)"
)
# EFS is a gene too, and DSS and FU are aliases of genes. Only their values can give them away.
ALSO_GENES = ["efs", "dss", "fu"]
CLINICAL_NAMES = ["age", "sex", "gender", "stage", "grade", "batch", "plate", "patientid", "sampleid"]
COPY_CORRELATION = 0.999
SCREENED_PER_GROUP = 12
FEWEST_COMPARED = 20
REMEDY = "Remove it from the file or, if it is a column, list it under `ignore_columns:`."


def refuse_clinical_names(
    address: str, features: list[str], kind: Kind, outcome_columns: Iterable[str]
) -> None:
    """Refuse features named like the outcome and, in an omics layer, like a clinical variable."""
    names = pd.Series(features, dtype="string[pyarrow]")
    keys = names.str.lower().str.replace(NAME_PUNCTUATION, "", regex=True)
    named = keys.str.fullmatch(f"(?:{OUTCOME_NAME})") | keys.isin(list(map(name_key, outcome_columns)))
    named &= ~keys.isin(ALSO_GENES)
    if named.any():
        raise InputError(
            f"{address}: the outcome is among the features, as {listing(names[named])}. {REMEDY}"
        )
    if kind != "other" and (clinical := keys.isin(CLINICAL_NAMES)).any():
        raise InputError(
            f"{address}: {listing(names[clinical])} would count among the {kind} features. {REMEDY}"
        )


def refuse_outcome_copies(address: str, layer: Layer, outcome: Outcome) -> None:
    """Refuse a feature that is the event flag, or the time in any unit, logged or ranked."""
    present = layer.present
    # A copy is one on any subset too, so a few patients rule out nearly every feature.
    few = np.concatenate(
        [np.flatnonzero(present & (outcome.event == flag))[:SCREENED_PER_GROUP] for flag in (True, False)]
    )
    screened = layer.values[few]
    time = outcome.time
    forms = (time, np.log1p(time), np.log(np.maximum(time, 0.5)), pd.Series(time).rank().to_numpy())
    for what, target in [("event", outcome.event.astype(float)), *(("time", form) for form in forms)]:
        suspects = np.flatnonzero(_follows(screened, target[few], 0.99, len(few) // 2))
        enough = max(FEWEST_COMPARED, int(present.sum()) // 2)
        copies = suspects[_follows(layer.values[:, suspects], target, COPY_CORRELATION, enough)]
        if copies.size:
            raise InputError(
                f"{address}: the feature {listing(layer.features[copies])} is a copy of the {what}. {REMEDY}"
            )


def _follows(values: Floats, target: Floats, correlation: float, fewest: int) -> Mask:
    """Which columns correlate this closely with the target, over at least ``fewest`` observed rows."""
    target = target - target.mean() if len(target) else target
    follows = np.zeros(values.shape[1], bool)
    for start in range(0, values.shape[1], 2**13):
        block = values[:, start : start + 2**13].astype(float)
        known = ~np.isnan(block)
        count = np.maximum(known.sum(axis=0), 1)
        block[~known] = 0
        block = (block - block.sum(axis=0) / count) * known
        spread = np.einsum("ij,ij->j", block, block) * (target**2 @ known - (target @ known) ** 2 / count)
        close = (target @ block) ** 2 > correlation**2 * spread
        follows[start : start + 2**13] = close & (spread > 1e-12) & (count >= fewest)
    return follows
