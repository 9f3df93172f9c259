"""The default study at the liver paper's size, with ten times its patients, and with ten times its features.

It runs as one command. With --stages, each step is a process of its own instead, as in a pod.
"""

import argparse
import tempfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import pandas as pd
from costs import Cost, measure
from large_study import PAPER_SIZE, write_large_study

from prognotype.artifacts.cohort import CohortArtifact
from prognotype.artifacts.folder import read_manifest
from prognotype.core.plan import RunOptions

SIZES = {
    "paper": PAPER_SIZE,
    "patients": replace(PAPER_SIZE, patients=3520),
    "features": replace(PAPER_SIZE, features=(15_610, 420, 333_970)),
}
STEP = """
from pathlib import PosixPath
from prognotype.core.plan import RunOptions
from prognotype.stages.{module} import {function}
from prognotype.threads import limit_thread_pools
limit_thread_pools()
{function}{arguments!r}
"""


def whole_command(study: Path, folder: Path) -> None:
    cost = measure("-m", "prognotype", "run", study, "--out", folder / "result")
    print(pd.Series(read_manifest(folder / "result").all_seconds).round(1).to_string())
    print(f"In all: {cost}; the report has {(folder / 'result/report.html').stat().st_size / 1e6:.1f} MB")


def steps(study: Path, folder: Path) -> Iterator[tuple[str, Cost]]:
    def step(module: str, *arguments: object, function: str = "") -> tuple[str, Cost]:
        return module, measure(
            "-c", STEP.format(module=module, function=function or module, arguments=arguments)
        )

    names = ("cohort", "features", "subtypes", "findings", "biology")
    cohort, features, subtypes, findings, biology = (folder / name for name in names)
    yield step("ingest", str(study), RunOptions(), cohort)
    yield step("preprocess", cohort, features)
    replicates = [replicate.id for replicate in CohortArtifact(cohort).plan.replicates]
    for name in replicates:
        yield step("train", cohort, features, name, folder / "trained" / name)
        yield step("cluster", cohort, folder / "trained" / name, folder / name)
    yield step("cluster", cohort, [folder / name for name in replicates], subtypes, function="consensus")
    yield step("validate", cohort, features, subtypes, findings)
    yield step("robustness", cohort, subtypes, biology)
    yield step("report", cohort, subtypes, findings, biology, folder / "result")


def step_by_step(study: Path, folder: Path) -> None:
    costs = pd.DataFrame({"stage": stage} | vars(cost) for stage, cost in steps(study, folder))
    print(costs.groupby("stage", sort=False).agg({"seconds": "sum", "gigabytes": "max"}).round(1).to_string())


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", choices=SIZES, action="append")
    parser.add_argument("--stages", action="store_true")
    options = parser.parse_args()
    for size in options.size or SIZES:
        print(size, flush=True)
        with tempfile.TemporaryDirectory() as scratch:
            study = write_large_study(SIZES[size], Path(scratch, "study"))
            (step_by_step if options.stages else whole_command)(study, Path(scratch))
