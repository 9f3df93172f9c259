"""Arguments and options that several commands share."""

from typing import TYPE_CHECKING, Annotated, Any

import typer

from prognotype.core.errors import InputError

if TYPE_CHECKING:
    from prognotype.core.plan import RunOptions


def argument(metavar: str, help: str) -> Any:
    """A positional argument, which the help shows as ``metavar``."""
    return typer.Argument(metavar=metavar, help=help)


def option(metavar: str, help: str, *flags: str, **settings: Any) -> Any:
    """An option that takes a value, which the help shows as ``metavar``. Its flag is its name by default."""
    return typer.Option(*flags, metavar=metavar, help=help, **settings)


Study = Annotated[str, argument("STUDY", "The study file: a path, or a gs:// or s3:// address.")]
Preset = Annotated[str | None, option("NAME", "A named set of methods, such as owens2021.")]
Methods = Annotated[str | None, option("A,B", "Methods to run, the primary one first.")]
Seeds = Annotated[int | None, option("N", "Seeds per method.", min=1)]
Repeats = Annotated[
    int | None, option("N", "Repeats of cross-validation. 0 fits the full cohort only.", min=0)
]
Permutations = Annotated[
    int | None, option("N", "Shuffles behind the verdict: 20 or more, or 0 for no test.", min=0)
]


def layer_files(options: list[str], flag: str = "--layer") -> dict[str, str]:
    """The file of each ``NAME=FILE`` that follows the flag, by name."""
    files: dict[str, str] = {}
    for pair in options:
        name, _, path = pair.partition("=")
        if not (name and path):
            raise InputError(f"{flag} {pair}: write it as NAME=FILE, such as mrna=counts.tsv.")
        if files.setdefault(name, path) != path:
            raise InputError(f"{flag} {name} is given twice. Put its samples in one file.")
    return files


def run_options(
    preset: str | None, methods: str | None, seeds: int | None, repeats: int | None, permutations: int | None
) -> "RunOptions":
    """The options of a run, from the command line's."""
    from prognotype.core.plan import RunOptions
    from prognotype.kubeflow.launch import split_names

    if methods is not None and not split_names(methods):
        raise typer.BadParameter("name at least one method.", param_hint="--methods")
    names = split_names(methods) if methods else None
    return RunOptions(preset=preset, methods=names, seeds=seeds, repeats=repeats, permutations=permutations)
