"""``prognotype run`` and ``prognotype demo``."""

import json
from typing import TYPE_CHECKING, Annotated

import typer

from prognotype.cli.options import Methods, Permutations, Preset, Repeats, Seeds, Study, run_options
from prognotype.cli.stopping import stoppable

if TYPE_CHECKING:
    from prognotype.core.plan import RunOptions

Out = Annotated[
    str, typer.Option(metavar="DIR", help="Where the result goes: a path, or a gs:// or s3:// address.")
]
Replace = Annotated[bool, typer.Option("--replace", help="Replace another study's result in that folder.")]
RESUME = "Finished steps are kept: give the same command again to resume."


def run(
    study: Study,
    out: Out,
    preset: Preset = None,
    methods: Methods = None,
    seeds: Seeds = None,
    repeats: Repeats = None,
    permutations: Permutations = None,
    replace: Replace = False,
) -> None:
    """Run a study on this machine.

    A run that was stopped resumes when the same command is given again. Options that are left out follow
    the preset.

    \b
    Example:
      prognotype run study.yaml --out results --preset owens2021 --seeds 3
    """
    with stoppable(RESUME):
        _run(study, out, run_options(preset, methods, seeds, repeats, permutations), replace)


def demo(out: Out = "prognotype-demo", replace: Replace = False) -> None:
    """Simulate a cohort with planted subtypes, and run it.

    \b
    Example:
      prognotype demo --out prognotype-demo
    """
    with stoppable(RESUME):
        from prognotype.core.plan import RunOptions
        from prognotype.runner.demo import demo_study

        study = demo_study()
        typer.echo(f"Simulated study: {study}")
        _run(str(study), out, RunOptions(), replace)


def _run(study: str, out: str, options: "RunOptions", replace: bool) -> None:
    from prognotype.cli.terminal import console, progress_bars
    from prognotype.runner.local import run_study
    from prognotype.storage.addresses import local_copy

    with progress_bars(only_live=True) as bars:
        result = run_study(study, out, options, bars, replace=replace)
    summary = json.loads(local_copy(f"{result}/summary.json").read_bytes())
    primary = summary["primary_method"]
    c_index = summary["methods"][primary]["held_out_c_index"]
    accuracy = "" if c_index is None else f" Held-out C of {primary}: {c_index:.3f}."
    console.print(f"{summary['patients']} patients, {summary['events']} events.{accuracy}")
    console.print(" ".join(filter(None, [summary.get("molecular_headline"), summary["headline"]])))
    console.print(f"Report: {result}/report.html")
