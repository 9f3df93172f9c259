"""Checks the pipeline's fan-out: that each of many tiny networks arrives once, or that parts equal the whole.

    python benchmarks/fan_out.py [REPLICATES [TRAIN_TASKS]]
    python benchmarks/fan_out.py STUDY.yaml [SHUFFLES]

kfp's local runner works through the compiled YAML. Tasks outside the loops get a process each. Those inside
run their compiled source in this process, which spares each the import of TensorFlow.
"""

import contextlib
import json
import sys
import tempfile
import time
import warnings
from collections import Counter
from pathlib import Path
from unittest.mock import patch

import pandas as pd
from kfp import components, local
from kfp.dsl.executor import Executor
from kfp.local import subprocess_task_handler

from prognotype.artifacts.folder import read_manifest
from prognotype.kubeflow.compiler import write_pipeline
from prognotype.kubeflow.profiles import load_profile
from prognotype.simulation import Scenario, simulate, write_study

METHOD = "ae-mse"
TINY = {"hidden": 8, "bottleneck": 2, "epochs": 1, "unit_p": 1}
# Linux's limit on one argument of a command, and Vertex AI's on a task's outputs.
MOST_BYTES = 131_072


def run_compiled(folder: Path, study: Path, train_tasks: int, **options: object) -> dict[str, list[str]]:
    """Run the pipeline, and return the input that each task was given, by its component."""
    profile = load_profile("cpu", settings=["parallelism=1", f"train_tasks={train_tasks}"])
    write_pipeline(profile, f"{folder}/pipeline.yaml")
    given: dict[str, list[str]] = {}
    in_own_process = subprocess_task_handler.run_local_subprocess

    def run_task(full_command: list[str], env_vars: dict[str, str]) -> int:
        place = full_command.index("--executor_input")
        source, _, task_input, _, name = full_command[place - 1 : place + 4]
        given.setdefault(name, []).append(task_input)
        if name not in ("train", "cluster"):
            return in_own_process(full_command, env_vars)
        module: dict = {}
        exec(source, module)
        Executor(json.loads(task_input), module[name], artifact_previews=False).execute()
        return 0

    local.init(local.SubprocessRunner(use_venv=False), pipeline_root=f"{folder}/root")
    with patch.object(subprocess_task_handler, "run_local_subprocess", run_task):
        pipeline = components.load_component_from_file(f"{folder}/pipeline.yaml")
        pipeline(study=str(study), output=f"{folder}/runs", **options)
    return given


def check_arrivals(folder: Path, replicates: int) -> None:
    planned = Counter(f"{METHOD}-seed{seed}" for seed in range(replicates))
    for artifact in ("embeddings", "clusters"):
        manifests = folder.glob(f"root/**/{artifact}/*/manifest.json")
        assert Counter(read_manifest(path.parent).settings["replicate"] for path in manifests) == planned
    (table,) = folder.glob("runs/*/tables/predictions.parquet")
    seeds = pd.read_parquet(table).groupby("seed")
    assert list(seeds.groups) == list(range(replicates))
    assert (seeds.size() == seeds["patient"].nunique()).all()
    assert seeds["risk"].agg(tuple).is_unique


def sizes(folder: Path, given: dict[str, list[str]]) -> dict[str, int]:
    (consensus,) = given["consensus"]
    outputs = folder.glob("root/**/executor_output.json")
    return {
        "train tasks in the loop": len(given["train"]) - 1,
        "artifacts collected": len(json.loads(consensus)["inputs"]["artifacts"]["networks"]["artifacts"]),
        "bytes of the longest input": max(len(text.encode()) for texts in given.values() for text in texts),
        "bytes of the longest output": max(path.stat().st_size for path in outputs),
    }


def many_replicates(scratch: Path, replicates: str = "200", train_tasks: str = "96") -> str:
    cohort = simulate(Scenario(patients=60, features=(20, 10, 10))).cohort
    study = write_study(cohort, scratch / "study", settings={METHOD: TINY})
    options = {"methods": METHOD, "seeds": int(replicates), "repeats": 0, "permutations": 0}
    started = time.perf_counter()
    given = run_compiled(scratch, study, int(train_tasks), **options)
    seconds = time.perf_counter() - started
    check_arrivals(scratch, int(replicates))
    figures = sizes(scratch, given)
    assert max(figures.values()) < MOST_BYTES
    return f"Each of {replicates} replicates arrived once, in {seconds:.0f} s.\n{figures}"


def many_shuffles(scratch: Path, study: str, shuffles: str = "999") -> str:
    """Run the default methods in one train task and in as many as pay, and compare every table."""
    lines, tables = [], []
    for train_tasks in (1, 96):
        folder = scratch / str(train_tasks)
        run_compiled(folder, Path(study).resolve(), train_tasks, permutations=int(shuffles))
        fits = [
            sum(len(pd.read_parquet(table)) for table in task.glob("*/fits.parquet"))
            for task in sorted(folder.glob("root/**/cluster-networks*/**/clusters"))
        ]
        (summary,) = folder.glob("runs/*/summary.json")
        lines.append(f"Fits per network task: {fits}; p = {json.loads(summary.read_text())['permutation_p']}")
        tables.append(
            {n: digest for n, digest in read_manifest(summary.parent).files.items() if "tables/" in n}
        )
    assert tables[0] == tables[1]
    return "\n".join([*lines, f"All {len(tables[0])} files of tables are the same."])


def main(*arguments: str) -> None:
    # The local runner warns of each image and resource limit that it ignores.
    warnings.filterwarnings("ignore", module="kfp")
    check = many_shuffles if arguments and not arguments[0].isdigit() else many_replicates
    with tempfile.TemporaryDirectory() as scratch, contextlib.redirect_stdout(sys.stderr):
        findings = check(Path(scratch), *arguments)
    sys.stdout.write(f"{findings}\n")


if __name__ == "__main__":
    main(*sys.argv[1:])
