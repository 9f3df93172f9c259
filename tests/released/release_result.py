"""Writes what a release stores, and the calls that its models gave, for every later release to open.

    PYTHONPATH=tests python tests/released/release_result.py SCRATCH

Run it once for each release, with that release installed. A released archive never changes.
"""

import shutil
import sys
from pathlib import Path

import pandas as pd

import prognotype
from new_cohorts import external_entry, frames, part
from prognotype.prediction.saved import read_card
from prognotype.simulation import Scenario, simulate, write_study

ARCHIVE = Path(__file__).parent / f"release-{prognotype.__version__}"
LAYERS = ["mrna", "methylation"]
OPTIONS = {"seeds": 2, "repeats": 1, "permutations": 20}


def write_calls(folder, new):
    """Write the new samples' files, and every model's calls of them."""
    for layer, values in frames(new).items():
        values.T.to_csv(folder / f"{layer}.tsv", sep="\t", index_label="feature")
    clinical = folder / "clinical.tsv"
    new.profiles.covariates.set_axis(new.profiles.patients).to_csv(clinical, sep="\t", index_label="patient")
    tables = []
    for path in sorted(folder.glob("result/models/**/model.json")):
        card = read_card(str(path.parent))
        files = {layer: folder / f"{layer}.tsv" for layer in card.features}
        calls = prognotype.load_model(path.parent).predict(files, clinical if card.covariates else None)
        tables.append(calls.assign(model=path.parent.relative_to(folder).as_posix()))
    pd.concat(tables).to_csv(folder / "expected.tsv", sep="\t", index=False, float_format="%.6f")


def with_clusters(scratch, folder):
    """The default preset on planted clusters, with an external cohort and a validation."""
    external = {"Second": external_entry(part(range(200, 260), ["mrna"]), scratch / "second")}
    study = write_study(part(range(120), LAYERS), scratch / "study", external=external)
    prognotype.run(study, folder / "result", **OPTIONS)
    third = write_study(part(range(330, 400), LAYERS), scratch / "third")
    prognotype.validate(folder / "result/models/panel", third, folder / "validation")
    write_calls(folder, part(range(300, 310), LAYERS))


def with_a_gradient(scratch, folder):
    """The default model where it gives risk groups. Only the model is kept."""
    cohort = simulate(Scenario(patients=130, features=(60, 20, 20), structure="gradient")).cohort
    study = write_study(cohort.take(range(120)), scratch / "gradient")
    prognotype.run(study, scratch / "gradient-result", methods=["compact-rsc"], **OPTIONS)
    shutil.copytree(scratch / "gradient-result/models", folder / "result/models")
    write_calls(folder, cohort.take(range(120, 130)))


def main(scratch):
    if Path(f"{ARCHIVE}.tar.xz").exists():
        raise SystemExit(f"{ARCHIVE} exists, and what a release stored stays as it is.")
    kept = scratch / "kept"
    with_clusters(scratch, kept / "clusters")
    with_a_gradient(scratch, kept / "gradient")
    shutil.make_archive(str(ARCHIVE), "xztar", kept)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
