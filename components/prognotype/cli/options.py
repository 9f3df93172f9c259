"""Arguments and options that several commands share."""

from typing import TYPE_CHECKING, Annotated

import typer

from prognotype.core.errors import InputError

if TYPE_CHECKING:
    from prognotype.core.plan import RunOptions

Study = Annotated[
    str, typer.Argument(metavar="STUDY", help="The study file: a path, or a gs:// or s3:// address.")
]

Model = Annotated[
    str, typer.Argument(metavar="MODEL", help="A folder under a result's models/, or the result itself.")
]
References = Annotated[
    list[str] | None,
    typer.Option(
        metavar="NAME=FILE",
        help="For another platform: a layer's matrix of 20 or more of its tumours, of a case mix like the "
        "training cohort's. Each sample is scaled against those, whoever else is in the batch.",
    ),
]

Preset = Annotated[
    str | None, typer.Option(metavar="NAME", help="A named set of methods, such as owens2021.")
]
Methods = Annotated[str | None, typer.Option(metavar="A,B", help="Methods to run, the primary one first.")]
Seeds = Annotated[int | None, typer.Option(min=1, metavar="N", help="Seeds per method.")]
Repeats = Annotated[
    int | None,
    typer.Option(min=0, metavar="N", help="Repeats of cross-validation. 0 fits the full cohort only."),
]
Permutations = Annotated[
    int | None,
    typer.Option(min=0, metavar="N", help="Shuffles behind the verdict: 20 or more, or 0 for no test."),
]


def layer_files(options: list[str], flag: str = "--layer") -> dict[str, str]:
    """The file of each ``NAME=FILE`` that follows the flag, by name."""
    files: dict[str, str] = {}
    for option in options:
        name, _, path = option.partition("=")
        if not (name and path):
            raise InputError(f"{flag} {option}: write it as NAME=FILE, such as mrna=counts.tsv.")
        if files.setdefault(name, path) != path:
            raise InputError(f"{flag} {name} is given twice. Put its samples in one file.")
    return files


def run_options(
    preset: str | None, methods: str | None, seeds: int | None, repeats: int | None, permutations: int | None
) -> "RunOptions":
    """The options of a run, from the command line's."""
    from prognotype.core.plan import RunOptions
    from prognotype.kubeflow.parameters import split_names

    if methods is not None and not split_names(methods):
        raise typer.BadParameter("name at least one method.", param_hint="--methods")
    names = split_names(methods) if methods else None
    return RunOptions(preset=preset, methods=names, seeds=seeds, repeats=repeats, permutations=permutations)
