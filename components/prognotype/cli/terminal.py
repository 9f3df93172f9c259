"""What long commands show as they work, and when they are cut short.

Markup is off, so that a user's ``[b]`` or ``:smile:`` stays as written.
"""

from collections.abc import Iterator
from contextlib import contextmanager

import typer
from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

from prognotype.core.errors import describe_full_disk, is_full_disk


def progress_bars(*, only_live: bool = False) -> Progress:
    """Bars on standard error, which leaves standard output to the result.

    Without a terminal they appear once, at the end. ``only_live`` disables them there.
    """
    stderr = Console(stderr=True, markup=False, emoji=False, highlight=False)
    columns = TextColumn("{task.description:<22}", markup=False), BarColumn(), TaskProgressColumn()
    is_hidden = only_live and not stderr.is_interactive
    return Progress(*columns, TimeElapsedColumn(), console=stderr, disable=is_hidden, refresh_per_second=4)


@contextmanager
def stoppable(resume: str) -> Iterator[None]:
    """End on Ctrl-C or a full disk with ``resume``, a sentence on how to go on."""
    try:
        yield
    except KeyboardInterrupt:
        typer.echo(f"Stopped. {resume}", err=True)
        raise typer.Exit(130) from None
    except OSError as error:
        if not is_full_disk(error):
            raise
        typer.echo(f"Error: {describe_full_disk(error)} {resume}", err=True)
        raise typer.Exit(1) from None
