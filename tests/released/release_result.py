"""Writes the result folder that every later release must open, with the calls that its models gave.

    PYTHONPATH=tests python tests/released/release_result.py SCRATCH

Run it once for each new result format, with the release that writes it. A released archive never changes.
"""

import shutil
import sys
from pathlib import Path

import prognotype
from methods import tiny
from new_cohorts import external_entry, frames, part
from prognotype.artifacts.folder import FORMAT_VERSION
from prognotype.simulation import write_study

ARCHIVE = Path(__file__).parent / f"result{FORMAT_VERSION}"
DEFAULT = ("compact-rsc", "ridge-cox", "pca-kmeans", "clinical-cox", "compact-rsc+clinical")
# One method of each paper, so that the report has every section.
PAPERS = ("ae-mse", "dae", "methylation-svm")


def main(scratch):
    if ARCHIVE.with_suffix(".tar.xz").exists():
        raise SystemExit(f"{ARCHIVE} exists, and a released format stays as it is.")
    cohort, kept = part(range(120), ["mrna", "methylation"]), scratch / "kept"
    external = {"Second": external_entry(part(range(200, 260), ["mrna"]), scratch / "second")}
    study = write_study(
        cohort, scratch / "study", external=external, settings=tiny.SETTINGS, gene_sets=["sets.gmt"]
    )
    genes = cohort.profiles.layers["mrna"].features
    sets = {"Planted": genes[:18], "Unrelated": genes[40::3]}
    (study.parent / "sets.gmt").write_text(
        "".join("\t".join([name, "simulated", *members]) + "\n" for name, members in sets.items())
    )
    result = prognotype.run(
        study, kept / "result", methods=DEFAULT + PAPERS, seeds=2, repeats=1, permutations=20
    )
    new = frames(part(range(300, 310), ["mrna", "methylation"]))
    for layer, values in new.items():
        values.T.to_csv(kept / f"{layer}.tsv", sep="\t", index_label="feature")
    calls = result.model().predict({layer: kept / f"{layer}.tsv" for layer in new})
    calls.to_csv(kept / "expected.tsv", sep="\t", index=False, float_format="%.6f")
    shutil.make_archive(str(ARCHIVE), "xztar", kept)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
