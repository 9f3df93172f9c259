"""``prognotype report``."""

from typing import Annotated

import typer


def report(
    result: Annotated[str, typer.Argument(metavar="RESULT", help="A result folder, or a pipeline's output.")],
    out: Annotated[str, typer.Option(metavar="DIR", help="A new folder for report.html and figures/.")],
) -> None:
    """Draw a result's report and figures again.

    It needs none of the study's files, and leaves the result as it is. Paths may be gs:// addresses.

    \b
    Example:
      prognotype report results --out redrawn
    """
    from prognotype.runner.redraw import redraw

    typer.echo(f"Report: {redraw(result, out)}/report.html")
