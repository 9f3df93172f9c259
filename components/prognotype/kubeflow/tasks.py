"""What runs inside each pod: turn the task's artifacts into folders, and call the stage.

Each function imports its own stage, so that a pod loads only what it needs.
"""

import json
import shutil
import sys
from collections.abc import Callable, Sequence
from functools import wraps
from pathlib import Path
from typing import ParamSpec, TypeVar

from kfp.dsl import HTML, Artifact, Metrics

from prognotype.artifacts.folder import is_whole
from prognotype.artifacts.series import RunSeries, Summary, new_run_id
from prognotype.core.clock import announced
from prognotype.core.errors import InputError
from prognotype.core.memory import memory_explained, rare_collections
from prognotype.core.threads import limit_thread_pools
from prognotype.kubeflow.launch import Launch, group_replicates
from prognotype.kubeflow.parameters import reachable_from_pods, run_options
from prognotype.storage.addresses import local_copy, output_folder

P = ParamSpec("P")
T = TypeVar("T")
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

    return run


@task
def ingest(
    study: str,
    output: str,
    parameters: dict[str, object],
    train_tasks: int,
    mount_path: str,
    cohort: Artifact,
    launch: Artifact,
) -> list[str]:
    """Check every parameter, read the study and return the names of the groups that train networks."""
    from prognotype.stages.ingest import ingest
    from prognotype.stages.train import pods_worth

    options = run_options(parameters)
    series = RunSeries(output_folder(output.strip()), new_run_id())
    _require_lasting(series.output, cohort, mount_path)
    series.check()
    plan = ingest(study.strip(), options, _empty(cohort), series.earlier_folds(), series.first_result())
    networks, others = group_replicates(plan, pods_worth(Path(cohort.path)), train_tasks)
    Launch(run_id=series.run_id, output=series.output, networks=networks, others=others).save(
        Path(launch.path)
    )
    return list(networks)


@task
def preprocess(cohort: Artifact, launch: Artifact, features: Artifact) -> list[str]:
    """Fit each recipe on each split, and return the names of the groups that train no network."""
    from prognotype.stages.preprocess import preprocess

    preprocess(_whole(cohort), _empty(features))
    return list(Launch.load(Path(launch.path)).others)


@task
def train(
    cohort: Artifact, features: Artifact, launch: Artifact, group: str, expect_gpu: bool, embeddings: Artifact
) -> None:
    """Train each replicate of a group in turn."""
    from prognotype.stages.train import train

    inputs = _whole(cohort), _whole(features)
    settled = Launch.load(Path(launch.path))
    for out in _new_group(embeddings, (settled.networks | settled.others)[group]):
        print(f"Training {out.name}", flush=True)
        train(*inputs, out.name, out, expect_gpu=expect_gpu)


@task
def cluster(cohort: Artifact, embeddings: Artifact, clusters: Artifact) -> None:
    """Cluster each replicate that one train task wrote."""
    from prognotype.stages.cluster import cluster

    checked, trained = _whole(cohort), _members(embeddings)
    for source, out in zip(trained, _new_group(clusters, [folder.name for folder in trained]), strict=True):
        cluster(checked, source, out)


@task
def consensus(cohort: Artifact, groups: Sequence[Artifact], subtypes: Artifact) -> None:
    """Join the replicates of every group."""
    from prognotype.stages.cluster import consensus

    consensus(_whole(cohort), [folder for group in groups for folder in _members(group)], _empty(subtypes))


@task
def validate(cohort: Artifact, features: Artifact, subtypes: Artifact, validation: Artifact) -> None:
    """Judge the held-out calls."""
    from prognotype.stages.validate import validate

    validate(_whole(cohort), _whole(features), _whole(subtypes), _empty(validation))


@task
def robustness(cohort: Artifact, subtypes: Artifact, robust: Artifact) -> None:
    """Find the features and pathways behind the subtypes."""
    from prognotype.stages.robustness import robustness

    robustness(_whole(cohort), _whole(subtypes), _empty(robust))


@task
def report(inputs: Sequence[Artifact], launch: Artifact, page: HTML, headline: Metrics) -> None:
    """Publish the result, and show the published report and its headline figures in the UI."""
    from prognotype.stages.report import report

    cohort, subtypes, validation, robust = map(_whole, inputs)
    settled = Launch.load(Path(launch.path))
    series = RunSeries(settled.output, settled.run_id)
    series.append(lambda out, last: report(cohort, subtypes, validation, robust, out, history=last))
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
    page: HTML,
    headline: Metrics,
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


def _whole(artifact: Artifact) -> Path:
    return _checked(Path(artifact.path))


def _checked(folder: Path) -> Path:
    """The launcher only warns about an output that it failed to find, so each task checks what arrived."""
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
    folder = Path(group.path)
    return [_checked(folder / replicate) for replicate in json.loads((folder / GROUP_INDEX).read_bytes())]
