"""A small study as frames, to be saved in many ways, and what it takes to compare two readings."""

import copy

import numpy as np
import pandas as pd
import pytest
import yaml

from prognotype.core.errors import InputError
from prognotype.readers.cohort.assembly import read_cohort
from prognotype.readers.study import load_study

SPEC = {
    "name": "Small",
    "layers": {"mrna": {"path": "mrna.tsv", "kind": "mrna", "scale": "log"}},
    "clinical": {
        "path": "clinical.tsv",
        "id": "patient",
        "time": "time",
        "time_unit": "days",
        "event": "event",
    },
}


def barcodes(count=40):
    return [f"TCGA-{'AB' if number % 2 else 'C7'}-A{number:03}" for number in range(count)]


class Small:
    """Forty patients and six genes. Change ``clinical``, ``matrix`` or ``spec``, then ``read``."""

    def __init__(self, folder, patients=None, seed=0):
        random = np.random.default_rng(seed)
        self.folder = folder
        self.patients = patients or [f"P{number:02}" for number in range(40)]
        count = len(self.patients)
        self.clinical = pd.DataFrame(
            {
                "patient": self.patients,
                "time": random.integers(20, 3000, count) + 0.5,
                "event": np.arange(count) % 2,
                "age": random.integers(30, 85, count),
            }
        )
        values = random.normal(8, 2, (6, count)).round(2)
        self.matrix = pd.DataFrame(
            values, pd.Index([f"GENE{n}" for n in range(6)], name="gene"), self.patients
        )
        self.spec = copy.deepcopy(SPEC)
        self.layer, self.outcome = self.spec["layers"]["mrna"], self.spec["clinical"]

    def file(self, name, text):
        (self.folder / name).write_text(text, encoding="utf-8", newline="")
        return name

    def table(self, name, frame, index=False):
        frame.to_csv(self.folder / name, sep="\t", index=index)
        return name

    def write(self):
        self.table("clinical.tsv", self.clinical)
        self.table("mrna.tsv", self.matrix, index=True)
        return str(self.folder / self.file("study.yaml", yaml.safe_dump(self.spec, sort_keys=False)))

    def read(self):
        return read_cohort(load_study(self.write()))

    def error(self):
        with pytest.raises(InputError) as caught:
            self.read()
        return str(caught.value)

    def set(self, column, row, value):
        self.clinical[column] = self.clinical[column].astype(object)
        self.clinical.loc[row, column] = value


def frame(reading, name="mrna"):
    """A layer as features by patients."""
    profiles = reading.cohort.profiles
    layer = profiles.layers[name]
    return pd.DataFrame(layer.values.T, layer.features, profiles.patients)


def outcomes(reading):
    cohort = reading.cohort
    return pd.DataFrame(
        {"time": cohort.outcome.time, "event": cohort.outcome.event}, cohort.profiles.patients
    )


def removed(reading):
    return dict(reading.removed.to_numpy())


def assert_same(reading, other):
    assert list(reading.cohort.profiles.layers) == list(other.cohort.profiles.layers)
    for name in reading.cohort.profiles.layers:
        pd.testing.assert_frame_equal(frame(reading, name), frame(other, name), check_exact=True)
    pd.testing.assert_frame_equal(outcomes(reading), outcomes(other), check_exact=True)
    pd.testing.assert_frame_equal(reading.cohort.profiles.covariates, other.cohort.profiles.covariates)
    pd.testing.assert_frame_equal(reading.flow, other.flow)
