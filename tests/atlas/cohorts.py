"""Separate cohorts that share their biology, and atlases of them."""

from dataclasses import replace

import numpy as np
import pandas as pd

from prognotype.core.cohort import Cohort
from prognotype.readers.atlas.tables import cohort_column
from prognotype.readers.omics.genes import GeneTable
from prognotype.simulation import Scenario, simulate

POPULATION = simulate(
    Scenario(patients=1100, features=(400, 20, 20), structure="gradient", shift=0.6, hazard_ratio=4)
).cohort


def part(start, stop, layers=("mrna",), ids="P{:04}"):
    rows, everyone = np.arange(start, stop), POPULATION.profiles
    profiles = replace(everyone, layers={name: everyone.layers[name] for name in layers}).take(rows)
    profiles = replace(profiles, patients=np.array([ids.format(row) for row in rows], dtype=object))
    return Cohort(profiles, POPULATION.outcome.take(rows), pd.DataFrame(index=range(len(rows))))


def atlas_of(**cohorts):
    return pd.concat([cohort_column(name, cohort, GeneTable()) for name, cohort in cohorts.items()], axis=1)


def written(atlas, path):
    atlas.reset_index().to_csv(path, sep="\t", index=False)
    return str(path)


EARLIER = atlas_of(first=part(500, 800), second=part(800, 1100))
