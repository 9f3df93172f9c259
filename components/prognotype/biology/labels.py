"""The subtype labels of the patients that each fit was trained on."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from prognotype.artifacts.folder import read_table
from prognotype.core.arrays import Integers, Mask, Names
from prognotype.statistics.features import LEFT_OUT

SMALLEST_COMPARED_GROUP = 3


@dataclass(frozen=True)
class Contrast:
    """One subtype against the rest, as masks over the whole cohort."""

    subtype: int
    group: Mask
    rest: Mask


@dataclass(frozen=True)
class Labels:
    """One method's labellings: a row per fit that succeeded, and a column per patient of the cohort.

    ``seeds`` are the fits to the whole cohort. ``folds`` is indexed by shuffle (0 is the observed outcome),
    repeat and fold. It takes one seed per fold, because the shuffles have only one.
    """

    consensus: Integers
    seeds: pd.DataFrame
    folds: pd.DataFrame

    def contrasts(self, present: Mask) -> list[Contrast]:
        """Two subtypes make one contrast, of the higher risk against the lower."""
        labelled = present & (self.consensus != LEFT_OUT)
        subtypes = np.unique(self.consensus[labelled])
        if len(subtypes) == 2:
            subtypes = subtypes[1:]
        groups = {int(subtype): labelled & (self.consensus == subtype) for subtype in subtypes}
        contrasts = [Contrast(subtype, group, labelled & ~group) for subtype, group in groups.items()]
        return [one for one in contrasts if min(one.group.sum(), one.rest.sum()) >= SMALLEST_COMPARED_GROUP]


def read_labels(subtypes: Path, patients: Names) -> dict[str, Labels]:
    """The labels of each method that was fitted to the whole cohort."""
    calls = read_table(subtypes, "predictions")
    calls = calls[(calls["role"] != "held_out") & ~calls["flagged"]].assign(shuffle=0)
    shuffled = read_table(subtypes, "shuffled_training")
    return {
        method: _labels(method_calls, shuffled[shuffled["method"] == method], patients)
        for method, method_calls in calls.groupby("method", sort=False)
        if (method_calls["role"] == "apparent").any()
    }


def _labels(calls: pd.DataFrame, shuffled: pd.DataFrame, patients: Names) -> Labels:
    full, training = (calls[calls["role"] == role] for role in ("apparent", "training"))
    training = training.dropna(subset="seed")
    training = training[training["seed"] == training.groupby(["repeat", "fold"])["seed"].transform("min")]
    # A shuffle's fit must be judged on the very patients that the observed fit is judged on.
    shuffled = shuffled.merge(training[["repeat", "fold", "patient"]])
    folds = [_matrix(table, ["shuffle", "repeat", "fold"], patients) for table in (training, shuffled)]
    return Labels(
        consensus=_matrix(full[full["seed"].isna()], ["shuffle"], patients).to_numpy()[0],
        seeds=_matrix(full.dropna(subset="seed"), ["seed"], patients),
        folds=pd.concat(folds) if len(shuffled) else folds[0],
    )


def _matrix(calls: pd.DataFrame, fit: list[str], patients: Names) -> pd.DataFrame:
    wide = calls.astype(dict.fromkeys(fit, int)).pivot(index=fit, columns="patient", values="subtype")
    return wide.reindex(columns=patients).fillna(LEFT_OUT).astype(int)
