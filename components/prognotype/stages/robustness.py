"""Describes what the subtypes mean: recurring features, biomarkers, modules and pathways."""

from pathlib import Path

from prognotype.artifacts.cohort import CohortArtifact
from prognotype.artifacts.findings import MOLECULAR
from prognotype.artifacts.folder import ArtifactWriter
from prognotype.biology.analysis import analyse
from prognotype.biology.labels import read_labels
from prognotype.evaluation.run import Run


def robustness(cohort: Path, subtypes: Path, out: Path) -> None:
    """Write every table of ``biology.tables``. A part that cannot run leaves its tables empty."""
    writer = ArtifactWriter(out, "robustness", [cohort, subtypes])
    study = CohortArtifact(cohort)
    run = Run(study, subtypes)
    writer.tables(analyse(study, read_labels(subtypes, study.patients), run.labels, run.labels_of(MOLECULAR)))
    writer.finish()
