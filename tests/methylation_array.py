"""A simulated methylation array, with normal tissue and planted prognostic sites."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import yaml

from prognotype.core.arrays import Names
from prognotype.core.cohort import Cohort, Layer, Outcome, Profiles

MEDIAN_SURVIVAL_DAYS = 1700
MEAN_FOLLOW_UP_DAYS = 1400
SITES_PER_BLOCK = 8192


@dataclass(frozen=True)
class ArrayScenario:
    """The defaults have the size of Dong et al. (2019).

    The ``prognostic`` sites are among the ``differential`` ones. Each has ``correlation`` with one hidden
    trait, which multiplies the hazard by ``hazard_ratio`` per standard deviation.
    """

    sites: int = 485_000
    tumours: int = 377
    normals: int = 50
    differential: int = 47_000
    prognostic: int = 300
    correlation: float = 0.4
    hazard_ratio: float = 2.0
    missing: float = 0.001
    seed: int = 0


@dataclass(frozen=True)
class SimulatedArray:
    """A cohort, and the names of its planted sites."""

    cohort: Cohort
    differential: Names
    prognostic: Names


def simulate_array(scenario: ArrayScenario) -> SimulatedArray:
    """The first patients also give normal tissue."""
    random = np.random.default_rng(scenario.seed)
    trait = random.normal(size=scenario.tumours)
    event_time = random.exponential(MEDIAN_SURVIVAL_DAYS / np.log(2) * scenario.hazard_ratio**-trait)
    follow_up = random.exponential(MEAN_FOLLOW_UP_DAYS, scenario.tumours)
    outcome = Outcome(np.ceil(np.minimum(event_time, follow_up)), event_time <= follow_up)

    rank = random.permutation(scenario.sites)
    differential, prognostic = rank < scenario.differential, rank < scenario.prognostic
    side = random.choice([-1, 1], scenario.sites)
    normal_mean = 0.5 + side * random.uniform(0.15, 0.35, scenario.sites)
    tumour_mean = normal_mean - differential * side * random.uniform(0.23, 0.4, scenario.sites)
    loading = prognostic * scenario.correlation * random.choice([-1, 1], scenario.sites)
    spread = np.where(differential, 0.15, 0.05) * random.uniform(0.7, 1.3, scenario.sites)

    tumours = np.empty((scenario.tumours, scenario.sites), np.float32)
    for start in range(0, scenario.sites, SITES_PER_BLOCK):
        block = slice(start, start + SITES_PER_BLOCK)
        noise = random.standard_normal(tumours[:, block].shape, np.float32) * np.sqrt(1 - loading[block] ** 2)
        tumours[:, block] = tumour_mean[block] + spread[block] * (noise + np.outer(trait, loading[block]))
    tumours.flat[random.integers(tumours.size, size=round(scenario.missing * tumours.size))] = np.nan
    normals = (normal_mean + random.normal(0, 0.04, (scenario.normals, scenario.sites))).astype(np.float32)

    names = np.array([f"cg{number:08}" for number in range(scenario.sites)], dtype=object)
    patients = np.array([f"P{number:05}" for number in range(scenario.tumours)], dtype=object)
    tumour, normal = (Layer("methylation", "beta", names, v.clip(0, 1, out=v)) for v in (tumours, normals))
    nothing = pd.DataFrame(index=range(scenario.tumours))
    tissue = {"methylation": (patients[: scenario.normals], normal)} if scenario.normals else {}
    cohort = Cohort(Profiles(patients, {"methylation": tumour}, nothing), outcome, nothing, tissue)
    return SimulatedArray(cohort, names[differential], names[prognostic])


def write_array_study(cohort: Cohort, folder: Path, **extra: object) -> Path:
    """Write the betas as Parquet, with a sample sheet. ``extra`` adds top-level keys to the study file."""
    folder.mkdir(parents=True, exist_ok=True)
    patients, layer = cohort.profiles.patients, cohort.profiles.layers["methylation"]
    donors, normal = cohort.normals.get("methylation", (patients[:0], layer.take(np.arange(0))))
    sheet = pd.DataFrame(
        [(f"{patient}T", patient, "tumour") for patient in patients]
        + [(f"{patient}N", patient, "normal") for patient in donors],
        columns=["sample", "patient", "tissue"],
    )
    sheet.to_csv(folder / "samples.tsv", sep="\t", index=False)
    betas = {"site": layer.features} | dict(
        zip(sheet["sample"], [*layer.values, *normal.values], strict=True)
    )
    pd.DataFrame(betas, copy=False).to_parquet(folder / "betas.parquet", index=False, use_dictionary=False)
    survival = {"patient": patients, "days": cohort.outcome.time, "event": cohort.outcome.event * 1}
    pd.DataFrame(survival).to_csv(folder / "clinical.tsv", sep="\t", index=False)
    content = {
        "name": "Simulated methylation array",
        "layers": {"methylation": {"path": "betas.parquet", "kind": "methylation", "scale": "beta"}},
        "samples": {"path": "samples.tsv", "sample": "sample", "patient": "patient", "tissue": "tissue"},
        "clinical": {
            "path": "clinical.tsv",
            "id": "patient",
            "time": "days",
            "time_unit": "days",
            "event": "event",
        },
    }
    study = folder / "study.yaml"
    study.write_text(yaml.safe_dump(content | extra, sort_keys=False), encoding="utf-8")
    return study
