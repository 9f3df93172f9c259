"""The ``prognotype`` command. Each command imports what it needs when it runs, so ``--help`` is quick."""

import atexit
import gc
import sys
from collections.abc import Sequence
from typing import Annotated

import typer

from prognotype import __version__
from prognotype.cli.inspect import inspect
from prognotype.cli.pipeline import Schedule, Submit, compile
from prognotype.cli.predict import predict, validate
from prognotype.cli.prepare import atlas, fetch, init
from prognotype.cli.run import demo, diff, report, run
from prognotype.core.errors import InputError, describe_full_disk, is_full_disk
from prognotype.core.memory import memory_explained, rare_collections, watch_for_aborts

COMMANDS = (
    demo,
    fetch,
    init,
    inspect,
    atlas,
    run,
    report,
    diff,
    predict,
    validate,
    compile,
    Submit,
    Schedule,
)

# Help and errors are plain text, and a traceback shows no local variable, which could be a token.
app = typer.Typer(
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    add_completion=False,
    no_args_is_help=True,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)
for command in COMMANDS:
    app.command()(command)


def _answer(context: typer.Context, option: typer.CallbackParam, asked: bool) -> None:
    if asked:
        typer.echo(context.get_help() if option.name == "help" else f"prognotype {__version__}")
        raise typer.Exit


Help = Annotated[bool, typer.Option("-h", "--help", callback=_answer, help="Show this message.")]
Version = Annotated[bool, typer.Option("--version", callback=_answer, help="Show the version.")]


# The group's built-in help option would make Typer load pydantic, which doubles the wait for any help.
@app.callback(add_help_option=False)
def prognotype(help: Help = False, version: Version = False) -> None:
    """Find prognostic cancer subtypes in multi-omics data, and judge them on held-out patients.

    \b
    Example:
      prognotype demo
    """


def main(arguments: Sequence[str] | None = None) -> None:
    """Exits 2 on a user's mistake, 1 when a service or the software fails, and 130 on Ctrl-C."""
    if arguments is None:
        watch_for_aborts()
        # Python would spend a second searching the libraries for garbage as it exits.
        atexit.register(gc.freeze)
    try:
        with memory_explained(), rare_collections():
            app(arguments, prog_name="prognotype")
    except (InputError, PermissionError, ConnectionError) as error:
        typer.echo(f"Error: {error}", err=True)
        sys.exit(1 if isinstance(error, ConnectionError) else 2)
    except OSError as error:
        if not is_full_disk(error):
            raise
        typer.echo(f"Error: {describe_full_disk(error)} Then give the same command again.", err=True)
        sys.exit(1)
