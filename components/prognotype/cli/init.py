"""``prognotype init``."""

import shlex
import sys
from collections.abc import Sequence
from typing import Annotated

import typer

from prognotype.cli.options import layer_files

ATLAS = (
    "A small cohort can start from what other cohorts have shown: see `prognotype fetch atlas` for mRNA, "
    "or `prognotype atlas` for your own."
)


def init(
    clinical: Annotated[str, typer.Option(metavar="FILE", help="The table with each patient's outcome.")],
    layer: Annotated[
        list[str], typer.Option(metavar="NAME=FILE", help="An omics matrix or GDC folder. Repeat for each.")
    ],
    samples: Annotated[
        str | None, typer.Option(metavar="FILE", help="A sheet that links sample ids to patients.")
    ] = None,
    endpoint: Annotated[
        str | None, typer.Option(metavar="NAME", help="Such as PFI or DSS. By default, overall survival.")
    ] = None,
    separator: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="space or |, for files without tabs, commas or semicolons."),
    ] = None,
    name: Annotated[str, typer.Option(metavar="TEXT", help="The study's name.")] = "My study",
    out: Annotated[str, typer.Option(metavar="FILE", help="The study file to write.")] = "study.yaml",
    ask: Annotated[
        bool | None, typer.Option(help="Ask about what the files leave open. The default in a terminal.")
    ] = None,
) -> None:
    """Draft a commented study file from your files.

    What the files leave open, such as a unit, a scale or the coding of the event, is asked, or written as
    FILL_IN with the choices beside it.

    \b
    Example:
      prognotype init --clinical clinical.xlsx --layer mrna=counts.csv --layer protein=lfq.tsv
    """
    from prognotype.readers.drafting.document import render, require_unused, unfilled, write_new
    from prognotype.readers.drafting.study import draft_study
    from prognotype.storage.addresses import local_output

    layers = layer_files(layer)
    path = local_output(out)
    require_unused(path)
    asks = sys.stdin.isatty() if ask is None else ask
    answers = _ask if asks else None
    draft, remarks = draft_study(
        clinical, layers, samples, path, answers, endpoint=endpoint, separator=separator
    )
    write_new(path, render({"name": name} | draft, [*remarks, ATLAS]))
    typer.echo("\n".join([*remarks, ATLAS, f"Wrote {path}."]))
    if left := unfilled(draft):
        typer.echo(f"Replace FILL_IN at: {', '.join(left)}.")
    typer.echo(f"Check it, then run: prognotype inspect {shlex.quote(str(path))}")


def _ask(question: str, choices: Sequence[str]) -> str:
    typer.echo(question + (f" Choose from: {', '.join(choices)}." if choices else ""))
    return str(typer.prompt("Answer, or Enter to decide later", default="", show_default=False)).strip()
