"""``prognotype fetch``, ``init`` and ``atlas``: the commands that write a study's files."""

import shlex
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import typer

from prognotype.cli.options import argument, layer_files, option
from prognotype.core.errors import InputError

RESUME = "Finished downloads are kept: give the same command again to resume."
ATLAS = (
    "A small cohort can start from what other cohorts have shown: see `prognotype fetch atlas` for mRNA, "
    "or `prognotype atlas` for your own."
)


def fetch(
    source: Annotated[
        str,
        argument(
            "SOURCE",
            "A TCGA cohort (TCGA-LIHC), a GEO series (GSE26712), a paper's data (owens2021, guo2020, "
            "dong2019), the gene table and Reactome sets (annotation), or OncoLnc's tables (atlas).",
        ),
    ],
    out: Annotated[str | None, option("DIR", "The folder to fill. Default: SOURCE.")] = None,
    layers: Annotated[
        str | None,
        option("A,B", "For TCGA: any of mrna, mirna, methylation (the default three), cnv, mutation."),
    ] = None,
    hub: Annotated[str | None, option("NAME", "For TCGA: Xena's tcga hub (default) or its gdc hub.")] = None,
    platform: Annotated[
        str | None, option("GPL", "For a GEO series on several platforms: which one.")
    ] = None,
    mirror: Annotated[
        str | None,
        option(
            "ADDRESS",
            "A server or folder that holds each file at HOST/PATH of its public address.",
            envvar="PROGNOTYPE_MIRROR",
        ),
    ] = None,
    cache: Annotated[
        Path | None, option("DIR", "Where downloads are kept.", envvar="PROGNOTYPE_CACHE")
    ] = None,
) -> None:
    """Download a public cohort, with a study file that runs.

    Each file is verified before it is kept. DIR/sources.json records its address, date and checksum.

    \b
    Example:
      prognotype fetch TCGA-LIHC --out lihc --layers mrna,mirna
    """
    from prognotype.cli.terminal import progress_bars, stoppable
    from prognotype.readers.public.downloads import Downloader
    from prognotype.readers.public.recipes import FetchRequest, fetch_source
    from prognotype.storage.addresses import local_output

    names = None if layers is None else tuple(name.strip().lower() for name in layers.split(","))
    with stoppable(RESUME), progress_bars() as bars:
        tasks = {}

        def progress(name: str, done: int, total: int | None) -> None:
            if name not in tasks:
                tasks[name] = bars.add_task(name)
            bars.update(tasks[name], completed=done, total=total)

        downloader = Downloader(local_output(out or source), mirror, cache, progress)
        fetched = fetch_source(FetchRequest(source, names, hub, platform), downloader)

    for remark in fetched.remarks:
        typer.echo(remark)
    if fetched.study is not None:
        study = shlex.quote(str(fetched.study))
        preset = f" --preset {fetched.preset}" if fetched.preset else ""
        typer.echo(f"Wrote {fetched.study}. Next:")
        typer.echo(f"  prognotype inspect {study}\n  prognotype run {study} --out results{preset}")


def init(
    clinical: Annotated[str | None, option("FILE", "The table with each patient's outcome.")] = None,
    layer: Annotated[
        list[str] | None, option("NAME=FILE", "An omics matrix or GDC folder. Repeat for each.")
    ] = None,
    cohort: Annotated[
        list[str] | None, option("FILE", "In place of those, a cohort's study file. Repeat for each.")
    ] = None,
    samples: Annotated[str | None, option("FILE", "A sheet that links sample ids to patients.")] = None,
    endpoint: Annotated[
        str | None, option("NAME", "Such as PFI or DSS. By default, overall survival.")
    ] = None,
    separator: Annotated[
        str | None, option("NAME", "space or |, for files without tabs, commas or semicolons.")
    ] = None,
    name: Annotated[str, option("TEXT", "The study's name.")] = "My study",
    out: Annotated[str, option("FILE", "The study file to write.")] = "study.yaml",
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
      prognotype init --cohort GSE4271/study.yaml --cohort GSE4412/study.yaml --name Glioma
    """
    from prognotype.readers.drafting.document import render, require_unused, unfilled
    from prognotype.readers.drafting.pooled import draft_pooled_study
    from prognotype.readers.drafting.study import draft_study
    from prognotype.storage.addresses import local_output
    from prognotype.storage.disk import write_new

    if cohort and (clinical or layer or samples or endpoint or separator):
        raise InputError("--cohort stands in place of --clinical and --layer: each study file has its own.")
    path = local_output(out)
    require_unused(path)
    asks = sys.stdin.isatty() if ask is None else ask
    asker = _ask if asks else None
    notes: list[str] = []
    if cohort:
        draft = draft_pooled_study(cohort, path, asker)
    elif clinical and layer:
        layers = layer_files(layer)
        draft, notes = draft_study(
            clinical, layers, samples, path, asker, endpoint=endpoint, separator=separator
        )
    else:
        raise InputError("Give --clinical and --layer or, for a study of several cohorts, --cohort.")
    write_new(path, render({"name": name} | draft, [*notes, ATLAS]).encode())
    typer.echo("\n".join([*notes, ATLAS, f"Wrote {path}."]))
    left = unfilled(draft)
    if left:
        typer.echo(f"Replace FILL_IN at: {', '.join(left)}.")
    typer.echo(f"Check it, then run: prognotype inspect {shlex.quote(str(path))}")


def _ask(question: str, choices: Sequence[str]) -> str:
    typer.echo(question + (f" Choose from: {', '.join(choices)}." if choices else ""))
    return str(typer.prompt("Answer, or Enter to decide later", default="", show_default=False)).strip()


def atlas(
    studies: Annotated[list[str], argument("STUDY...", "A study file for each cohort.")],
    out: Annotated[str, option("FILE", "The .tsv, .csv or .parquet table to write.")],
) -> None:
    """Sum up earlier cohorts in an atlas, from which a new study's models can start.

    The table has each feature's survival z in each cohort, under the study's name, and no patient's data.

    \b
    Example:
      prognotype atlas colon/study.yaml lung/study.yaml --out atlas.tsv
    """
    import pandas as pd

    from prognotype.artifacts.results import as_text
    from prognotype.readers.atlas.tables import KEYS, cohort_column
    from prognotype.readers.cohort.assembly import read_cohort
    from prognotype.readers.drafting.document import require_unused
    from prognotype.readers.problems import listing
    from prognotype.readers.study import load_study
    from prognotype.storage.addresses import local_output
    from prognotype.storage.disk import write_new

    path = local_output(out)
    specs = [load_study(study) for study in studies]
    require_unused(path)
    suffix = path.suffix.lower()
    if suffix not in ("", ".tsv", ".txt", ".csv", ".parquet"):
        raise InputError(f"{path}: an atlas is written as .tsv, .csv or .parquet.")
    names = [*KEYS, *(spec.name for spec in specs)]
    if len(set(map(str.casefold, names))) < len(names):
        raise InputError(f"Give each study a name of its own. The columns would be {listing(names, 25)}.")
    columns = []
    for spec in specs:
        reading = read_cohort(spec.model_copy(update={"atlas": None}))
        columns.append(cohort_column(spec.name, reading.cohort, reading.genes))
        typer.echo(f"{columns[-1].columns[0]}: {len(columns[-1]):,} features")
    table = pd.concat(columns, axis=1).sort_index().round(2).reset_index()
    if suffix == ".parquet":
        write_new(path, table.to_parquet(index=False))
    else:
        separator = "," if suffix == ".csv" else "\t"
        write_new(path, as_text(table).to_csv(sep=separator, index=False, lineterminator="\n").encode())
    typer.echo(f"Wrote {path}. In a study file:\n  atlas: {{path: {path}, leave_out: []}}")
