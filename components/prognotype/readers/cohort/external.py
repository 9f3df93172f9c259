"""A study's external cohorts, lined up with its own layers and features, and without its patients."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from prognotype.core.cohort import Cohort, Layer, Profiles
from prognotype.core.errors import InputError
from prognotype.core.study import Study
from prognotype.readers.cohort.assembly import Reading, read_external
from prognotype.readers.cohort.duplicates import near_identical, shared_patients
from prognotype.readers.omics.genes import GeneTable, match_features
from prognotype.readers.omics.mutations import with_wild_type
from prognotype.readers.problems import listing, quoted
from prognotype.transforms.filters import FeatureFilter


@dataclass(frozen=True)
class External:
    """``cohort`` has the features that it shares with training, under training's names for them.

    ``shared`` lists the training patients who were left out of it, and ``repeated`` those of its patients
    who are in an earlier external cohort too.
    """

    name: str
    cohort: Cohort
    shared: pd.DataFrame
    repeated: list[str]
    reading: Reading


def check_external_layers(study: Study) -> None:
    """Refuse an external layer that stands for none of the study's layers."""
    for name in study.external:
        _training_layers(study, name)


def read_externals(study: Study, training: Reading) -> Iterator[External]:
    """Each external cohort in turn, so that one at a time is in memory."""
    trained, earlier = training.cohort.profiles, list[Profiles]()
    for name in study.external:
        reading = read_external(study, name, training.genes, training.atlas)
        whole, normals = reading.cohort, {}
        layers, described = dict[str, Layer](), dict[str, Layer]()
        for theirs, ours in _training_layers(study, name).items():
            layer, known = whole.layers[theirs], training.cohort.layers[ours]
            if layer.omits_wild_type:
                layer = with_wild_type(layer, FeatureFilter.fit(known).features, training.genes)
            renamed = _renamed(layer, known, training.genes)
            (described if theirs in whole.described else layers)[ours] = renamed
            if theirs in whole.normals and not layer.omits_wild_type:
                donors, normal = whole.normals[theirs]
                normals[ours] = donors, _renamed(normal, known, training.genes)
        profiles = replace(whole.profiles, layers=layers)
        shared = shared_patients(trained, profiles, training.cohort.same_as, whole.same_as)
        cohort = Cohort(profiles, whole.outcome, whole.descriptors, normals, described=described)
        cohort = cohort.take(~pd.Index(profiles.patients).isin(shared["patient"]))
        profiles = cohort.profiles
        repeated = {patient for other in earlier for patient in near_identical(other, profiles)["patient"]}
        earlier.append(profiles)
        yield External(name, cohort, shared, sorted(repeated), reading)


def shared_with_training(training: Reading, cohort: Cohort, genes: GeneTable) -> pd.DataFrame:
    """Those of ``cohort`` who are training patients. Its layers are named as the training cohort's are."""
    trained, other = training.cohort.profiles, cohort.profiles
    names = [name for name in trained.layers if name in other.layers]
    layers = {name: _renamed(other.layers[name], trained.layers[name], genes) for name in names}
    return shared_patients(trained, replace(other, layers=layers), training.cohort.same_as, cohort.same_as)


def _training_layers(study: Study, name: str) -> dict[str, str]:
    """For each layer of an external cohort, the study's layer of that name, or its only one of that kind."""
    pairs: dict[str, str] = {}
    for theirs, layer in study.external[name].layers.items():
        alike = [ours for ours, spec in study.layers.items() if spec.kind == layer.kind]
        partners = [theirs] if theirs in alike else [n for n in alike if n not in study.external[name].layers]
        if len(partners) != 1 or partners[0] in pairs.values():
            offered = [f"{ours} ({spec.kind})" for ours, spec in study.layers.items()]
            raise InputError(
                f"{study.address}: external cohort {quoted(name)}: layer {quoted(theirs)}, of kind "
                f"{layer.kind}, needs the name and kind of one of the study's layers: "
                f"{listing(offered, 12, quote=False)}."
            )
        pairs[theirs] = partners[0]
    return pairs


def _renamed(layer: Layer, training: Layer, genes: GeneTable) -> Layer:
    places = match_features(training.features, layer.features, genes)
    shared = np.flatnonzero(places >= 0)
    return replace(layer, features=training.features[shared], values=layer.values[:, places[shared]])
