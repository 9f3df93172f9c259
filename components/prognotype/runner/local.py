"""The graph of stages, one after another."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from rich.progress import Progress

from prognotype.artifacts.cohort import CohortArtifact
from prognotype.artifacts.publishing import prepare_destination, publish
from prognotype.artifacts.results import StoredResult
from prognotype.core.plan import Plan, RunOptions
from prognotype.core.threads import limit_thread_pools
from prognotype.runner.same_study import refuse_another_study
from prognotype.runner.workspace import Workspace, open_workspace
from prognotype.stages.cluster import cluster, consensus
from prognotype.stages.ingest import ingest
from prognotype.stages.preprocess import preprocess
from prognotype.stages.report import report
from prognotype.stages.robustness import robustness
from prognotype.stages.train import train
from prognotype.stages.validate import validate
from prognotype.storage.addresses import is_remote, output_folder, with_home


def run_study(
    study: str, out: str, options: RunOptions, progress: Progress | None = None, *, replace: bool = False
) -> str:
    """Run every stage, publish the result at ``out`` and return its address.

    Ingest always runs, so a restart sees changed files and options. Every later step that an earlier start
    finished, from the same inputs and with the same code, is kept. Another study's result at ``out`` is
    refused, unless ``replace`` is true.
    """
    out = output_folder(out)
    # A later run knows the study file by its address, which must not depend on the working folder.
    study = study if is_remote(study) else str(Path(with_home(study)).absolute())
    bars = progress or Progress(disable=True)
    limit_thread_pools()
    with open_workspace(out) as work:
        prepare_destination(out)
        cohort = work.scratch("cohort")
        reading = bars.add_task("ingest", total=None)
        plan = ingest(study, options, cohort)
        bars.update(reading, total=1, completed=1)
        if not replace:
            refuse_another_study(StoredResult(out), CohortArtifact(cohort))

        def once(stage: Callable[..., object], *inputs: Path) -> Path:
            bar = bars.add_task(stage.__name__, total=None)
            folder = work.step(stage.__name__, inputs, partial(stage, *inputs))
            bars.update(bar, total=1, completed=1)
            return folder

        features = once(preprocess, cohort)
        subtypes = _find_subtypes(work, plan, cohort, features, bars)
        validation = once(validate, cohort, features, subtypes)
        robust = once(robustness, cohort, subtypes)
        publish(once(report, cohort, subtypes, validation, robust), out)
    if work.reused:
        bars.console.print(f"Resumed: kept {work.reused} finished steps of an earlier start.")
    return out


def _find_subtypes(work: Workspace, plan: Plan, cohort: Path, features: Path, bars: Progress) -> Path:
    """Train and cluster each replicate, then take the consensus over seeds."""
    training = bars.add_task("train", total=len(plan.replicates))
    clustering = bars.add_task("cluster", total=len(plan.replicates) + 1)

    def show(finished: int, done: int, total: int) -> None:
        bars.update(training, completed=finished + done / max(total, 1))

    clustered = []
    for finished, replicate in enumerate(plan.replicates):
        bars.update(training, description=f"train {replicate.id}")
        fit = partial(train, cohort, features, replicate.id, progress=partial(show, finished))
        embeddings = work.step(f"train-{replicate.id}", [cohort, features], fit)
        bars.update(training, description="train", completed=finished + 1)
        assign = partial(cluster, cohort, embeddings)
        clustered.append(work.step(f"cluster-{replicate.id}", [cohort, embeddings], assign))
        bars.advance(clustering)
    subtypes = work.step("consensus", [cohort, *clustered], partial(consensus, cohort, clustered))
    bars.advance(clustering)
    return subtypes
