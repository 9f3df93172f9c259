"""``prognotype report``."""

from typing import Annotated

import typer


def report(
    result: Annotated[str, typer.Argument(metavar="RESULT", help="A result folder, or a pipeline's output.")],
    out: Annotated[
        str | None, typer.Option(metavar="DIR", help="A new folder. By default, redrawn/ inside the result.")
    ] = None,
    style: Annotated[
        str | None, typer.Option(metavar="FILE", help="Your names, colours, labels, time axis and width.")
    ] = None,
) -> None:
    """Draw a result's report again, with figures and tables for a paper.

    It writes each figure as SVG, PDF and PNG, and the main tables as one workbook. It needs none of the
    study's files, and changes no file of the result. A path may be a gs:// or s3:// address.

    \b
    Example:
      prognotype report results --style style.yaml
    """
    from prognotype.runner.redraw import redraw

    typer.echo(f"Report: {redraw(result, out, style)}/report.html")
