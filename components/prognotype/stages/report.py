"""Writes the result folder: the earlier stages' tables and models, then the summary and report from those."""

import shutil
from pathlib import Path

import pandas as pd

from prognotype.artifacts.cohort import CohortArtifact
from prognotype.artifacts.findings import read_findings
from prognotype.artifacts.folder import ArtifactWriter, read_table
from prognotype.artifacts.results import PARQUET_ONLY, Row, StoredResult, write_table
from prognotype.artifacts.subtypes import of_main_schemes
from prognotype.prediction.saved import has_model, read_card
from prognotype.reporting.page import write_report
from prognotype.reporting.summary import summarise, write_summary

OF_COHORT = ("folds", "flow", "removed", "duplicates", "understood", "inputs")
OF_SUBTYPES = ("fits", "history", "codes", "layer_risks", "k_scan")


def report(
    cohort: Path, subtypes: Path, validation: Path, robustness: Path, out: Path, history: Row | None = None
) -> None:
    """``history`` is the last run's summary: empty for a pipeline's first run, None for a local one."""
    writer = ArtifactWriter(out, "report", [cohort, subtypes, validation, robustness])
    plan = CohortArtifact(cohort).plan
    for name in OF_SUBTYPES:
        write_table(writer, name, of_main_schemes(read_table(subtypes, name), plan))
    sources = [cohort / f"{name}.parquet" for name in OF_COHORT]
    for file in [*sources, *validation.glob("*.parquet"), *robustness.glob("*.parquet")]:
        if file.stem in PARQUET_ONLY:
            shutil.copyfile(file, writer.path(f"tables/{file.name}"))
        else:
            write_table(writer, file.stem, pd.read_parquet(file))
    write_table(writer, "layers", _layers(cohort, subtypes))
    write_table(writer, "outcomes", read_table(cohort, "patients").rename(columns={"time": "day"}))
    if len(coefficients := read_table(subtypes, "portable_coefficients")):
        write_table(writer, "portable_coefficients", coefficients)
    # Not copytree, which sets each folder's permissions: gcsfuse refuses that.
    for file in filter(Path.is_file, subtypes.glob("models/**/*")):
        shutil.copyfile(file, writer.path(file.relative_to(subtypes).as_posix()))

    settings = plan.model_dump(mode="json")
    result = StoredResult(str(out), writer.manifest(settings))
    write_summary(writer, summarise(result, read_findings(validation), history))
    write_report(result, writer)
    writer.finish(settings)


def _layers(cohort: Path, subtypes: Path) -> pd.DataFrame:
    """Each layer, with the features that the primary method's saved model uses, if there is one."""
    layers = read_table(cohort, "layers")
    model = str(subtypes / "models" / CohortArtifact(cohort).plan.primary)
    used = layers["layer"].map(read_card(model).features).fillna(0) if has_model(model) else None
    return layers.assign(used_features=used).astype({"used_features": "Int64"})
