"""Times the ingest stage on a methylation array in gzipped text, beside a default ``pyarrow.csv.read_csv``.

    python benchmarks/ingest.py FOLDER

FOLDER keeps the simulated files (about 0.7 GB) between runs. Each measurement is a process of its own,
start-up included, and the two programs alternate. Exits 1 if a target is missed. Linux only.
"""

import argparse
import gzip
import statistics
import sys
import tempfile
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv
from costs import Cost, measure

SAMPLES = 430
NORMALS = 50
ROWS_AT_ONCE = 5_000
BASELINE = """
import sys, pyarrow.csv as csv
csv.read_csv(sys.argv[1] + "/betas.tsv.gz", parse_options=csv.ParseOptions(delimiter="\\t"))
"""
PRODUCT = """
import sys, pathlib
from prognotype.core.plan import RunOptions
from prognotype.stages.ingest import ingest
ingest(sys.argv[1] + "/study.yaml", RunOptions(), pathlib.Path(sys.argv[2]))
"""
STUDY = """name: Simulated array
layers:
  methylation: {path: betas.tsv.gz, kind: methylation, scale: beta}
clinical: {path: clinical.tsv, id: patient, time: days, time_unit: days, event: dead}
"""


def write_study(folder: Path, probes: int) -> None:
    """Betas to four places as Xena writes them, in shuffled order, with a tenth of the probes masked."""
    if (folder / "study.yaml").exists():
        return
    folder.mkdir(parents=True, exist_ok=True)
    random = np.random.default_rng(0)
    patients = [f"TCGA-AA-{number:04}" for number in range(SAMPLES - NORMALS)]
    samples = [f"{patient}-01" for patient in patients] + [f"{patient}-11" for patient in patients[:NORMALS]]
    numbers = random.permutation(probes)
    options = pyarrow.csv.WriteOptions(include_header=False, delimiter="\t", quoting_style="none")
    with gzip.open(folder / "betas.tsv.gz", "wb", compresslevel=1) as file:
        file.write("\t".join(["sample", *samples]).encode() + b"\n")
        for start in range(0, probes, ROWS_AT_ONCE):
            names = [f"cg{number:08}" for number in numbers[start : start + ROWS_AT_ONCE]]
            masked = random.random(len(names)) < 0.1
            betas = {sample: pa.array(random.random(len(names)).round(4), mask=masked) for sample in samples}
            pyarrow.csv.write_csv(pa.table({"probe": names} | betas), file, options)
    rows = [f"{patient}\t{random.integers(1, 3000)}\t{random.integers(2)}\n" for patient in patients]
    (folder / "clinical.tsv").write_text("patient\tdays\tdead\n" + "".join(rows))
    (folder / "study.yaml").write_text(STUDY)


def measure_on(program: str, folder: Path) -> Cost:
    with tempfile.TemporaryDirectory(dir=folder) as out:
        return measure("-c", program, folder, out)


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("folder", type=Path)
    parser.add_argument("--probes", type=int, default=485_000)
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    full, tenth = (arguments.folder / str(probes) for probes in (arguments.probes, arguments.probes // 10))
    for folder in (full, tenth):
        write_study(folder, int(folder.name))

    cases = {"read_csv": (BASELINE, full), "ingest": (PRODUCT, full), "ingest, a tenth": (PRODUCT, tenth)}
    runs: dict[str, list[Cost]] = {name: [] for name in cases}
    for _ in range(arguments.rounds):
        for name, case in cases.items():
            runs[name].append(measure_on(*case))
            print(f"{name}: {runs[name][-1]}", flush=True)

    seconds = {name: statistics.median(run.seconds for run in own) for name, own in runs.items()}
    memory = {name: max(run.gigabytes for run in own) for name, own in runs.items()}
    targets = [
        ("Peak memory, GB", memory["ingest"], 4),
        ("Time against read_csv", seconds["ingest"] / seconds["read_csv"], 2),
        ("Time for ten times the features", seconds["ingest"] / seconds["ingest, a tenth"], 12),
        ("Memory for ten times the features", memory["ingest"] / memory["ingest, a tenth"], 12),
    ]
    for name, value, target in targets:
        print(f"{name}: {value:.2f} (target: at most {target})")
    return int(any(value > target for _, value, target in targets))


if __name__ == "__main__":
    sys.exit(main())
