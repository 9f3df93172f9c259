"""The default study at the liver paper's size, with ten times its patients, and with ten times its features.

    python benchmarks/scale.py [paper] [patients] [features]

Each size is one run in one process. A stage's peak includes what earlier ones still hold, such as
TensorFlow, so a pod of its own needs no more. Linux only.
"""

import multiprocessing
import re
import sys
import tempfile
import time
from pathlib import Path
from unittest.mock import patch

import pandas as pd
from large_study import SIZES, write_large_study

from prognotype.artifacts.folder import ArtifactWriter, read_manifest
from prognotype.core.plan import RunOptions
from prognotype.runner import steps
from prognotype.runner.local import run_study


def peak_gigabytes() -> float:
    """Since the last call."""
    (kilobytes,) = re.findall(r"VmHWM:\s+(\d+)", Path("/proc/self/status").read_text())
    Path("/proc/self/clear_refs").write_text("5")
    return int(kilobytes) * 1024 / 1e9


def run(study: Path, result: Path) -> None:
    rows, finish = [], ArtifactWriter.finish

    def finish_and_note(writer: ArtifactWriter, *arguments: object, **options: object) -> None:
        finish(writer, *arguments, **options)
        manifest = read_manifest(writer.folder)
        rows.append((manifest.stage.replace("consensus", "cluster"), manifest.seconds, peak_gigabytes()))

    started = time.perf_counter()
    without_second_process = patch.object(steps, "allowed_threads", return_value=1)
    with patch.object(ArtifactWriter, "finish", finish_and_note), without_second_process:
        run_study(str(study), str(result), RunOptions())
    seconds = time.perf_counter() - started
    stages = pd.DataFrame(rows, columns=["stage", "seconds", "GB"]).groupby("stage", sort=False)
    table = stages.agg({"seconds": "sum", "GB": "max"})
    table.loc["in all"] = seconds, max(table["GB"].max(), peak_gigabytes())
    print(table.round(1).to_string())
    print(f"The report has {(result / 'report.html').stat().st_size / 1e6:.1f} MB.", flush=True)


if __name__ == "__main__":
    for size in sys.argv[1:] or SIZES:
        print(size, flush=True)
        with tempfile.TemporaryDirectory() as scratch:
            study = write_large_study(SIZES[size], Path(scratch, "study"))
            process = multiprocessing.get_context("spawn").Process(
                target=run, args=(study, Path(scratch, "result"))
            )
            process.start()
            process.join()
            if process.exitcode:
                sys.exit(f"The run ended with status {process.exitcode}.")
