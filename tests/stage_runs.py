"""Runs the stages up to the consensus, and keeps their artifacts for a test to read."""

from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from prognotype.artifacts.cohort import CohortArtifact
from prognotype.artifacts.subtypes import of_main_schemes
from prognotype.core.plan import RunOptions
from prognotype.simulation import write_study
from prognotype.stages.cluster import cluster, consensus
from prognotype.stages.ingest import ingest
from prognotype.stages.preprocess import preprocess
from prognotype.stages.train import train


@dataclass(frozen=True)
class Artifacts:
    folder: Path

    @property
    def cohort(self):
        return CohortArtifact(self.folder / "cohort")

    @property
    def subtypes(self):
        return self.folder / "subtypes"

    def table(self, name):
        return of_main_schemes(pd.read_parquet(self.subtypes / f"{name}.parquet"), self.cohort.plan)


def find_subtypes(cohort, folder, folds=None, study=None, **options):
    """``study`` adds keys to the study file. ``folds`` is a table of patient, repeat and fold."""
    keys = dict(study or {})
    if folds is not None:
        folder.mkdir(parents=True, exist_ok=True)
        folds.to_csv(folder / "folds.tsv", sep="\t", index=False)
        keys["folds"] = str(folder / "folds.tsv")
    return find_subtypes_of(write_study(cohort, folder / "study", **keys), folder, **options)


def find_subtypes_of(study, folder, **options):
    source, features = folder / "cohort", folder / "features"
    plan = ingest(str(study), RunOptions(**options), source)
    preprocess(source, features)
    for replicate in plan.replicates:
        train(source, features, replicate.id, folder / "train" / replicate.id)
        cluster(source, folder / "train" / replicate.id, folder / "cluster" / replicate.id)
    consensus(
        source, [folder / "cluster" / replicate.id for replicate in plan.replicates], folder / "subtypes"
    )
    return Artifacts(folder)
