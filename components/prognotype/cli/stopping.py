"""What a long command says when it is cut short."""

import errno
from collections.abc import Iterator
from contextlib import contextmanager

import typer


@contextmanager
def stoppable(resume: str) -> Iterator[None]:
    """End on Ctrl-C or a full disk with ``resume``, a sentence on how to go on."""
    try:
        yield
    except KeyboardInterrupt:
        typer.echo(f"Stopped. {resume}", err=True)
        raise typer.Exit(130) from None
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT):
            raise
        where = f" at {error.filename}" if error.filename else ""
        typer.echo(f"Error: the disk is full{where}. Free some space. {resume}", err=True)
        raise typer.Exit(1) from None
