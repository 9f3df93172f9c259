"""Simulated studies of the liver paper's size and beyond."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import yaml

from prognotype.core.cohort import Cohort
from prognotype.simulation import Scenario, simulate, write_study

PAPER_SIZE = Scenario(patients=352, features=(15_610, 420, 18_994), missing=0.0002)
SIZES = {
    "paper": PAPER_SIZE,
    "patients": replace(PAPER_SIZE, patients=3520),
    "features": replace(PAPER_SIZE, features=(15_610, 420, 333_970)),
}
GENE_SETS, GENES_PER_SET = 2000, 60


def write_parquet_study(cohort: Cohort, folder: Path, **extra: object) -> Path:
    """Layers go to Parquet, since writing them as text would take longer than the run."""
    without_layers = replace(cohort, profiles=replace(cohort.profiles, layers={}))
    study = write_study(without_layers, folder, **extra)
    content = yaml.safe_load(study.read_text())
    for name, layer in cohort.profiles.layers.items():
        table = pd.DataFrame(
            layer.values.T, pd.Index(layer.features, name="feature"), cohort.profiles.patients
        )
        table.reset_index().to_parquet(folder / f"{name}.parquet", index=False, use_dictionary=False)
        content["layers"][name] = {"path": f"{name}.parquet", "kind": layer.kind, "scale": layer.scale}
    study.write_text(yaml.safe_dump(content))
    return study


def write_large_study(scenario: Scenario, folder: Path, **extra: object) -> Path:
    cohort = simulate(scenario).cohort
    study = write_parquet_study(cohort, folder, gene_sets=["sets.gmt"], **extra)
    genes, random = cohort.profiles.layers["mrna"].features, np.random.default_rng(0)
    sets = [[f"SET{n}", "", *random.choice(genes, GENES_PER_SET, replace=False)] for n in range(GENE_SETS)]
    (folder / "sets.gmt").write_text("\n".join(map("\t".join, sets)))
    return study
