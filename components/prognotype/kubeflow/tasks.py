"""The components: each turns its task's artifacts into folders, and calls a stage.

kfp reads their annotations, so ``from __future__ import annotations`` must stay out of this file. Each
imports its own stage, so that a pod loads only what it needs.
"""

import inspect
import json
import shutil
import sys
from collections.abc import Callable, Sequence
from functools import wraps
from pathlib import Path
from typing import ParamSpec, TypeAlias, TypeVar

from kfp.dsl import HTML, Artifact, Dataset, Input, Metrics, Output

from prognotype.artifacts.folder import is_whole
from prognotype.artifacts.series import RunSeries, Summary, new_run_id
from prognotype.core.clock import announced
from prognotype.core.errors import InputError
from prognotype.core.memory import memory_explained, rare_collections
from prognotype.core.threads import limit_thread_pools
from prognotype.kubeflow.launch import Launch, group_replicates, reachable_from_pods, run_options
from prognotype.storage.addresses import local_copy, output_folder

P = ParamSpec("P")
T = TypeVar("T")
InFolder: TypeAlias = Input[Dataset]
OutFolder: TypeAlias = Output[Dataset]
GROUP_INDEX = "replicates.json"
SCALES_WITHIN_COHORT = {"": None, "within_cohort": True, "as_measured": False}


def task(body: Callable[P, T]) -> Callable[P, T]:
    """Fit the thread pools to the pod, and end its log with one message on a mistake or a lack of memory."""

    @wraps(body)
    def run(*arguments: P.args, **options: P.kwargs) -> T:
        limit_thread_pools()
        try:
            with memory_explained(), rare_collections(), announced(body.__name__):
                return body(*arguments, **options)
        except InputError as error:
            print(f"Error: {error}", file=sys.stderr)
            raise SystemExit(2) from None

    # kfp's executor does not look behind a wrapper.
    run.__signature__ = inspect.signature(body)  # type: ignore[attr-defined]
    return run


@task
def ingest(
    study: str,
    output: str,
    preset: str,
    methods: str,
    seeds: int,
    repeats: int,
    permutations: int,
    train_tasks: int,
    mount_path: str,
    cohort: OutFolder,
    launch: Output[Artifact],
) -> list[str]:
    """Check every parameter, read the study and return the names of the groups that train networks."""
    from prognotype.stages.ingest import ingest
    from prognotype.stages.train import pods_worth

    options = run_options(preset, methods, seeds=seeds, repeats=repeats, permutations=permutations)
    series = RunSeries(output_folder(output.strip()), new_run_id())
    _require_lasting(series.output, cohort, mount_path)
    series.check()
    plan = ingest(study.strip(), options, _empty(cohort), series.earlier_folds(), series.first_result())
    networks, others = group_replicates(plan, pods_worth(Path(cohort.path)), int(train_tasks))
    settled = Launch(run_id=series.run_id, output=series.output, networks=networks, others=others)
    settled.save(Path(launch.path))
    return list(networks)


@task
def preprocess(cohort: InFolder, launch: Input[Artifact], features: OutFolder) -> list[str]:
    """Fit each recipe on each split, and return the names of the groups that train no network."""
    from prognotype.stages.preprocess import preprocess

    preprocess(_whole(cohort), _empty(features))
    return list(Launch.load(Path(launch.path)).others)


@task
def train(
    cohort: InFolder,
    features: InFolder,
    launch: Input[Artifact],
    group: str,
    expect_gpu: bool,
    embeddings: OutFolder,
) -> None:
    """Train each replicate of a group in turn."""
    from prognotype.stages.train import train

    inputs = _whole(cohort), _whole(features)
    settled = Launch.load(Path(launch.path))
    for out in _new_group(embeddings, (settled.networks | settled.others)[group]):
        print(f"Training {out.name}", flush=True)
        train(*inputs, out.name, out, expect_gpu=expect_gpu)


@task
def cluster(cohort: InFolder, embeddings: InFolder, clusters: OutFolder) -> None:
    """Cluster each replicate that one train task wrote."""
    from prognotype.stages.cluster import cluster

    checked, trained = _whole(cohort), _members(embeddings)
    for source, out in zip(trained, _new_group(clusters, [folder.name for folder in trained]), strict=True):
        cluster(checked, source, out)


@task
def consensus(
    cohort: InFolder, networks: Input[list[Dataset]], others: Input[list[Dataset]], subtypes: OutFolder
) -> None:
    """Take the consensus over the seeds of every group, and save the models."""
    from prognotype.stages.cluster import consensus

    replicates = [folder for group in [*networks, *others] for folder in _members(group)]
    consensus(_whole(cohort), replicates, _empty(subtypes))


@task
def validate(cohort: InFolder, features: InFolder, subtypes: InFolder, validation: OutFolder) -> None:
    """Judge the held-out calls."""
    from prognotype.stages.validate import validate

    validate(_whole(cohort), _whole(features), _whole(subtypes), _empty(validation))


@task
def robustness(cohort: InFolder, subtypes: InFolder, robust: OutFolder) -> None:
    """Find the features and pathways behind the subtypes."""
    from prognotype.stages.robustness import robustness

    robustness(_whole(cohort), _whole(subtypes), _empty(robust))


@task
def report(
    cohort: InFolder,
    subtypes: InFolder,
    validation: InFolder,
    robust: InFolder,
    launch: Input[Artifact],
    page: Output[HTML],
    headline: Output[Metrics],
) -> None:
    """Publish the result, and show the published report and its headline figures in the UI."""
    from prognotype.stages.report import report

    inputs = _whole(cohort), _whole(subtypes), _whole(validation), _whole(robust)
    settled = Launch.load(Path(launch.path))
    series = RunSeries(settled.output, settled.run_id)
    series.append(lambda out, last: report(*inputs, out, history=last))
    summary = _show(series.result, page)
    figures = {name: summary[name] for name in ("run_number", "patients", "events", "permutation_p")}
    figures["held_out_c_index"] = summary["methods"][summary["primary_method"]]["held_out_c_index"]
    figures["prognostic"] = {"prognostic": 1, "not_shown": 0}.get(summary["verdict"])
    figures |= {name: int(bool(summary[name])) for name in ("artefact", "borderline")}
    _log(figures, headline)


@task
def validate_model(
    model: str,
    study: str,
    output: str,
    training: str,
    references: dict[str, str],
    scaling: str,
    mount_path: str,
    page: Output[HTML],
    headline: Output[Metrics],
) -> None:
    """Publish a model's validation at ``output``, and show its report and headline figures in the UI."""
    from prognotype.evaluation.validation import Request
    from prognotype.runner.validation import run_validation

    _require_lasting(output := output_folder(output.strip()), page, mount_path)
    if scaling.strip() not in SCALES_WITHIN_COHORT:
        raise InputError(f"scaling {scaling}: give within_cohort or as_measured, or leave it empty.")
    within = SCALES_WITHIN_COHORT[scaling.strip()]
    request = Request(model.strip(), study.strip(), training.strip() or None, references, within)
    summary = _show(run_validation(request, output).address, page)
    _log({name: summary[name] for name in ("patients", "called", "c_index", "c_lower", "c_upper")}, headline)


def _require_lasting(output: str, artifact: Artifact, mount_path: str) -> None:
    on_cluster = "://" in artifact.uri
    if on_cluster and not reachable_from_pods(output, mount_path):
        raise InputError(
            f"output {output}: that folder would vanish with the pod. "
            "Give a gs:// or s3:// address, or a folder on the volume that the profile mounts."
        )


def _show(result: str, page: HTML) -> Summary:
    """Put a published report in the UI, and return its summary."""
    print(f"Published {result}")
    Path(page.path).parent.mkdir(parents=True, exist_ok=True)
    shutil.copyfile(local_copy(f"{result}/report.html"), page.path)
    page.metadata["result"] = result
    return json.loads(local_copy(f"{result}/summary.json").read_bytes())


def _log(figures: Summary, headline: Metrics) -> None:
    for name, value in figures.items():
        if value is not None:
            headline.log_metric(name, value)


def _whole(artifact: Artifact, member: str = "") -> Path:
    """The launcher only warns about an output that it failed to find, so each task checks what arrived."""
    folder = Path(artifact.path, member)
    if not is_whole(folder):
        raise RuntimeError(f"The artifact at {folder} is missing, or differs from its manifest.")
    return folder


def _empty(artifact: Artifact) -> Path:
    """On Vertex AI a retried task finds the files of its last attempt."""
    shutil.rmtree(artifact.path, ignore_errors=True)
    return Path(artifact.path)


def _new_group(artifact: Artifact, replicates: Sequence[str]) -> list[Path]:
    """A folder of one artifact per replicate. The index makes even an empty group something to upload."""
    folder = _empty(artifact)
    folder.mkdir(parents=True, exist_ok=True)
    (folder / GROUP_INDEX).write_text(json.dumps(replicates), encoding="utf-8")
    artifact.metadata["replicates"] = ", ".join(replicates)
    return [folder / replicate for replicate in replicates]


def _members(group: Artifact) -> list[Path]:
    return [_whole(group, replicate) for replicate in json.loads(Path(group.path, GROUP_INDEX).read_bytes())]
