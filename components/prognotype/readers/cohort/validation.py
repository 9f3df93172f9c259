"""A study that is read to validate a saved model, and the patients whom it shares with training."""

import io
from collections.abc import Mapping

import numpy as np
import pandas as pd

from prognotype.core.cohort import Cohort
from prognotype.core.errors import InputError
from prognotype.core.study import Study
from prognotype.readers.cohort.duplicates import same_ids
from prognotype.readers.ids import parse_barcode
from prognotype.readers.problems import listing
from prognotype.storage.addresses import store_of


def with_model_layers(study: Study, kinds: Mapping[str, str]) -> Study:
    """The study with only the layers that a model uses, under the model's names. ``kinds`` is by those names.

    A layer stands for the model's of the same name and kind, or else for the only one of its kind.
    """
    layers = {}
    for name, kind in kinds.items():
        alike = [theirs for theirs, layer in study.layers.items() if layer.kind == kind]
        partners = [name] if name in alike else [theirs for theirs in alike if theirs not in kinds]
        if len(partners) == 1 and (name in alike or list(kinds.values()).count(kind) == 1):
            layers[name] = study.layers[partners[0]].model_copy(update={"described_only": False})
    if kinds and not layers:
        wanted = listing([f"{name} ({kind})" for name, kind in kinds.items()], 12, quote=False)
        raise InputError(f"{study.address}: no layer has the name and kind of one of the model's: {wanted}.")
    return study.model_copy(update={"layers": layers or study.layers})


def in_result_of(model: str, cohort: Cohort) -> pd.DataFrame | None:
    """Those of the cohort whom the result folder around a model lists. None if the model lies in none.

    Ids such as P001 recur between studies, so any but a TCGA barcode must have the same follow-up as well.
    """
    tables = f"{model.rpartition('/models/')[0] or model}/tables"
    stored = store_of(model).read(f"{tables}/outcomes.parquet")
    if stored is None:
        return None
    trained, patients = pd.read_parquet(io.BytesIO(stored)).set_index("patient"), cohort.profiles.patients
    # A patient whom the run left out as a duplicate was trained on under the other's id.
    if stored := store_of(model).read(f"{tables}/duplicates.parquet"):
        twins = pd.read_parquet(io.BytesIO(stored))
        twins = twins[~twins["patient"].isin(trained.index)]
        trained = pd.concat([trained, trained.reindex(twins["same_as"]).set_axis(twins["patient"])])
    same = same_ids(trained.index, patients, cohort.same_as)
    ours = cohort.outcome.take(pd.Index(patients).get_indexer(same["patient"]))
    theirs = trained.loc[same["same_as"]]
    follows = (np.abs(theirs["day"] - ours.time) < 1) & (theirs["event"] == ours.event)
    is_barcode = same["same_as"].map(parse_barcode).notna()
    person = same["patient"].map(lambda patient: cohort.same_as.get(patient, patient))
    return same[person.isin(person[is_barcode | follows.to_numpy()])].drop_duplicates("patient")
