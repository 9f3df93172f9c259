"""A cohort in which a frozen model is judged: its layers under the model's names, and each patient once."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from prognotype.core.arrays import Names
from prognotype.core.cohort import Cohort, Layer
from prognotype.readers.cohort.assembly import Reading
from prognotype.readers.cohort.duplicates import describe_duplicates
from prognotype.readers.omics.genes import GeneTable, match_features
from prognotype.readers.problems import counted

NOT_A_REPEAT = "Not a repeat of another id with another outcome"
NOT_IN_TRAINING = "Not a training patient"


@dataclass(frozen=True)
class NewCohort:
    """``cohort`` is without the training patients, whom ``shared`` lists.

    ``namesakes`` counts the other people who have a training patient's id. ``repeated`` names those of its
    patients who are in an earlier cohort too, and so are not pooled again. ``source`` is ``external`` or
    ``prospective``.
    """

    name: str
    endpoint: str
    cohort: Cohort
    shared: pd.DataFrame = field(default_factory=pd.DataFrame)
    namesakes: int = 0
    repeated: Collection[str] = ()
    source: str = "external"

    def records(self, endpoint: str) -> bool:
        """Whether its outcome is this one."""
        return self.endpoint.casefold() == endpoint.casefold()


def pair_layers(ours: Mapping[str, str], theirs: Mapping[str, str]) -> dict[str, str]:
    """For each of our layers, the other cohort's that stands for it. Both are given as kinds by name.

    That is the layer of the same name and kind, or else the only one of its kind that is left on each side.
    """
    pairs = {}
    for name, kind in ours.items():
        our_rest = [other for other in ours if ours[other] == kind and theirs.get(other) != kind]
        their_rest = [other for other in theirs if theirs[other] == kind and ours.get(other) != kind]
        if theirs.get(name) == kind:
            pairs[name] = name
        elif len(our_rest) == 1 and len(their_rest) == 1:
            pairs[name] = their_rest[0]
    return pairs


def under_our_names(layer: Layer, ours: Names, genes: GeneTable) -> Layer:
    """The layer with our name for each feature that we have too. The rest stay, as they show its depth."""
    places = match_features(ours, layer.features, genes)
    features = layer.features.copy()
    features[places[places >= 0]] = ours[places >= 0]
    return replace(layer, features=features)


def without_repeats(reading: Reading) -> Reading:
    """The reading with one id of each patient, even if their ids differ in outcome.

    A study keeps such ids together in a fold. Here they would count as separate evidence.
    """
    cohort = reading.cohort
    repeats = cohort.profiles.patients[np.isin(cohort.profiles.patients, list(cohort.same_as))]
    if not len(repeats):
        return reading
    narrowed = without_patients(reading, repeats, NOT_A_REPEAT)
    notes = [note for note in reading.notes if note not in describe_duplicates(cohort)]
    counted_once = {name: first for name, first in cohort.same_as.items() if name not in repeats}
    notes += describe_duplicates(replace(narrowed.cohort, same_as=counted_once))
    found = counted(len(repeats), "id")
    notes.append(f"Left out {found} with another id's profile in every layer and a different outcome.")
    return replace(narrowed, notes=notes)


def without_patients(reading: Reading, patients: Collection[str], step: str) -> Reading:
    """The reading less these patients, with a ``step`` of the flow for it."""
    stays = ~pd.Index(reading.cohort.profiles.patients).isin(list(patients))
    cohort = reading.cohort if stays.all() else reading.cohort.take(stays)
    narrowed = replace(reading, joined=cohort, patients=set(reading.patients), steps=list(reading.steps))
    narrowed.keep(step, cohort.profiles.patients, always=True)
    return narrowed
