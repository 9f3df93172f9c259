"""The graph of stages, one after another."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from functools import partial
from pathlib import Path

from rich.progress import Progress

from prognotype.artifacts.cohort import CohortArtifact
from prognotype.artifacts.publishing import prepare_destination, publish
from prognotype.artifacts.results import StoredResult
from prognotype.core.clock import announced
from prognotype.core.memory import rare_collections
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
    limit_thread_pools()
    with rare_collections(), open_workspace(out) as work:
        prepare_destination(out)
        cohort = work.scratch("cohort")
        with _shown("ingest", progress):
            plan = ingest(study, options, cohort)
        if not replace:
            refuse_another_study(StoredResult(out), CohortArtifact(cohort))

        def once(stage: Callable[..., object], *inputs: Path) -> Path:
            with _shown(stage.__name__, progress):
                return work.step(stage.__name__, inputs, partial(stage, *inputs))

        features = once(preprocess, cohort)
        subtypes = _find_subtypes(work, plan, cohort, features, progress)
        validation = once(validate, cohort, features, subtypes)
        robust = once(robustness, cohort, subtypes)
        publish(once(report, cohort, subtypes, validation, robust), out)
    if work.reused and progress:
        progress.console.print(f"Resumed: kept {work.reused} finished steps of an earlier start.")
    return out


def _find_subtypes(work: Workspace, plan: Plan, cohort: Path, features: Path, bars: Progress | None) -> Path:
    """Train each replicate, cluster each, then take the consensus over seeds."""
    trained, clustered = {}, []
    with _shown("train", bars, len(plan.replicates)) as show:
        for finished, replicate in enumerate(plan.replicates):
            show(finished, description=f"train {replicate.id}")
            fit = partial(train, cohort, features, replicate.id, progress=partial(show, finished))
            trained[replicate.id] = work.step(f"train-{replicate.id}", [cohort, features], fit)
    with _shown("cluster", bars, len(trained) + 1) as show:
        for name, embeddings in trained.items():
            assign = partial(cluster, cohort, embeddings)
            clustered.append(work.step(f"cluster-{name}", [cohort, embeddings], assign))
            show(len(clustered))
        return work.step("consensus", [cohort, *clustered], partial(consensus, cohort, clustered))


@contextmanager
def _shown(stage: str, bars: Progress | None, steps: int | None = None) -> Iterator[Callable[..., None]]:
    """Show a stage as a bar, as two lines where the bars are disabled, or not at all without them."""
    with announced(stage) if bars and bars.disable else nullcontext():
        bars = bars or Progress(disable=True)
        bar = bars.add_task(stage, total=steps)

        def show(finished: int, fits: int = 0, of: int = 1, description: str | None = None) -> None:
            bars.update(bar, completed=finished + fits / of, description=description)

        yield show
        bars.update(bar, description=stage, total=1, completed=1)
