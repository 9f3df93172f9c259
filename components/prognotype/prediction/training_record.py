"""What a model, and the result folder around it, show of its training patients."""

import io

import numpy as np
import pandas as pd

from prognotype.core.arrays import Floats
from prognotype.core.cohort import Profiles
from prognotype.core.errors import InputError
from prognotype.methods.registry import method_types
from prognotype.prediction.saved import SavedModel
from prognotype.prediction.scaling import ScalingChoice, score_cohort
from prognotype.readers.cohort.known_patients import KnownPatients, with_further_ids
from prognotype.storage.addresses import store_of

RECORD = ["day", "event", "risk"]


def layer_kinds(saved: SavedModel) -> dict[str, str]:
    """The kind of each layer that the model uses."""
    return {name: reference.kind for name, reference in saved.training.references.items()}


def recorded_patients(saved: SavedModel) -> KnownPatients | None:
    """The ids, follow-up and risks in the result folder around a model. None if it lies in none."""
    result = saved.address.rpartition("/models/")[0] or saved.address
    parts = []
    outcomes = _table(result, "outcomes")
    if outcomes is not None:
        parts.append(outcomes.set_index("patient")[["day", "event"]])
    predictions = _table(result, "predictions")
    if predictions is not None:
        parts.append(_own_risks(predictions, saved.card.method))
    if not parts:
        return None
    records = pd.concat(parts, axis=1).reindex(columns=RECORD).astype(float)
    duplicates = _table(result, "duplicates")
    same_as = {} if duplicates is None else dict(duplicates[["patient", "same_as"]].to_numpy())
    return KnownPatients(with_further_ids(records, same_as))


def risks_to_recognise(saved: SavedModel, profiles: Profiles) -> Floats | None:
    """Risks to compare with the recorded ones. They are as measured where possible, whatever was asked."""
    try:
        return np.asarray(score_cohort(saved, profiles, ScalingChoice()).calls["risk"], dtype=float)
    except InputError:
        return None


def _table(result: str, name: str) -> pd.DataFrame | None:
    content = store_of(result).read(f"{result}/tables/{name}.parquet")
    return None if content is None else pd.read_parquet(io.BytesIO(content))


def _own_risks(predictions: pd.DataFrame, method: str) -> pd.Series:
    """The saved model's risks of its training patients: those of all its seeds together, or of the first."""
    apparent = predictions[(predictions["method"] == method) & (predictions["role"] == "apparent")]
    seed = apparent["seed"].fillna(-1)
    is_saved = seed == (-1 if method_types()[method].stacks_seeds else 0)
    return apparent[is_saved].set_index("patient")["risk"]
