"""One simulated population, cut into a training cohort and others that share its biology."""

from dataclasses import replace

import numpy as np
import pandas as pd
import yaml

from prognotype.core.cohort import Cohort
from prognotype.simulation import Scenario, simulate, write_study

POPULATION = simulate(Scenario(patients=420, features=(120, 40, 60), hazard_ratio=4, shift=3, seed=3))
SMALL_RUN = {"seeds": 2, "repeats": 1, "permutations": 0}


def part(rows, layers=None):
    whole, rows = POPULATION.cohort, np.asarray(rows)
    profiles = whole.profiles.take(rows)
    profiles = replace(profiles, layers={name: profiles.layers[name] for name in layers or profiles.layers})
    return Cohort(profiles, whole.outcome.take(rows), whole.descriptors.iloc[rows].reset_index(drop=True))


def end_groups_are_planted(groups, truth):
    """How purely the lowest risk group holds planted subtype 0 and the highest subtype 1: the worse share."""
    groups, truth = np.asarray(groups, dtype=float), np.asarray(truth)
    return min(np.mean(truth[groups == 0] == 0), np.mean(truth[groups == np.nanmax(groups)] == 1))


def with_layer(cohort, name, **changes):
    layers = cohort.profiles.layers | {name: replace(cohort.profiles.layers[name], **changes)}
    return replace(cohort, profiles=replace(cohort.profiles, layers=layers))


def with_ids(cohort, patients):
    return replace(cohort, profiles=replace(cohort.profiles, patients=np.array(patients, dtype=object)))


def on_another_platform(cohort, genes=slice(None), noise=0.3):
    """Each gene gets a gain and an offset of its own, and its name in lower case."""
    layer, random = cohort.profiles.layers["mrna"], np.random.default_rng(1)
    values = layer.values[:, genes]
    values = values + random.normal(0, noise, values.shape)
    values = values * random.uniform(0.5, 2, values.shape[1]) + random.normal(0, 3, values.shape[1])
    names = np.array([name.lower() for name in layer.features[genes]], dtype=object)
    return with_layer(cohort, "mrna", features=names, values=values.astype(np.float32))


def external_entry(cohort, folder, covariates=False, **clinical):
    """Write a cohort, and return its entry for a study's ``external``."""
    entry = yaml.safe_load(write_study(cohort, folder).read_text())
    for file in (*entry["layers"].values(), entry["clinical"]):
        file["path"] = str(folder / file["path"])
    if not covariates:
        del entry["clinical"]["covariates"]
    return {"layers": entry["layers"], "clinical": entry["clinical"] | clinical}


def frames(cohort):
    """Each layer as patients by features."""
    profiles = cohort.profiles
    return {
        name: pd.DataFrame(layer.values, profiles.patients, layer.features)
        for name, layer in profiles.layers.items()
    }
