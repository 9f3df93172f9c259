"""``prognotype fetch``."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from prognotype.cli.stopping import stoppable

RESUME = "Finished downloads are kept: give the same command again to resume."


def fetch(
    source: Annotated[
        str,
        typer.Argument(
            metavar="SOURCE",
            help="A TCGA cohort (TCGA-LIHC), a GEO series (GSE26712), a paper's data (owens2021, guo2020, "
            "dong2019), the gene table and Reactome sets (annotation), or OncoLnc's tables (atlas).",
        ),
    ],
    out: Annotated[
        str | None, typer.Option(metavar="DIR", help="The folder to fill. Default: SOURCE.")
    ] = None,
    layers: Annotated[
        str | None,
        typer.Option(
            metavar="A,B",
            help="For TCGA: any of mrna, mirna, methylation (the default three), cnv, mutation.",
        ),
    ] = None,
    hub: Annotated[
        str | None, typer.Option(metavar="NAME", help="For TCGA: Xena's tcga hub (default) or its gdc hub.")
    ] = None,
    platform: Annotated[
        str | None, typer.Option(metavar="GPL", help="For a GEO series on several platforms: which one.")
    ] = None,
    mirror: Annotated[
        str | None,
        typer.Option(
            metavar="ADDRESS",
            envvar="PROGNOTYPE_MIRROR",
            help="A server or folder that holds each file at HOST/PATH of its public address.",
        ),
    ] = None,
    cache: Annotated[
        Path | None, typer.Option(metavar="DIR", envvar="PROGNOTYPE_CACHE", help="Where downloads are kept.")
    ] = None,
) -> None:
    """Download a public cohort, with a study file that runs.

    Each file is verified before it is kept. DIR/sources.json records its address, date and checksum.

    \b
    Example:
      prognotype fetch TCGA-LIHC --out lihc --layers mrna,mirna
    """
    from prognotype.cli.terminal import progress_bars
    from prognotype.readers.public.downloads import Downloader
    from prognotype.readers.public.recipes import Request, fetch_source
    from prognotype.storage.addresses import local_output

    names = None if layers is None else tuple(name.strip().lower() for name in layers.split(","))
    with stoppable(RESUME), progress_bars() as bars:
        tasks = {}

        def progress(name: str, done: int, total: int | None) -> None:
            if name not in tasks:
                tasks[name] = bars.add_task(name)
            bars.update(tasks[name], completed=done, total=total)

        downloader = Downloader(local_output(out or source), mirror, cache, progress)
        fetched = fetch_source(Request(source, names, hub, platform), downloader)

    for remark in fetched.remarks:
        typer.echo(remark)
    if fetched.study is not None:
        study = shlex.quote(str(fetched.study))
        preset = f" --preset {fetched.preset}" if fetched.preset else ""
        typer.echo(f"Wrote {fetched.study}. Next:")
        typer.echo(f"  prognotype inspect {study}\n  prognotype run {study} --out results{preset}")
