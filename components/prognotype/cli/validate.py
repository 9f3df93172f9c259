"""``prognotype validate``."""

from typing import Annotated

import typer

from prognotype.cli.options import Model, References, layer_files


def validate(
    model: Model,
    study: Annotated[str, typer.Argument(metavar="STUDY", help="The new cohort's study file.")],
    out: Annotated[str, typer.Option(metavar="DIR", help="A new folder for the report, summary and tables.")],
    training: Annotated[
        str | None,
        typer.Option(metavar="STUDY", help="The model's own study file, to leave out the patients in both."),
    ] = None,
    reference: References = None,
    scale_within_cohort: Annotated[
        bool | None,
        typer.Option(
            "--scale-within-cohort/--as-measured",
            help="Rank each feature within the cohort, or never. By default, only on another platform.",
            show_default=False,
        ),
    ] = None,
    replace: Annotated[
        bool, typer.Option("--replace", help="Replace the validation of another model or cohort at DIR.")
    ] = False,
) -> None:
    """Test a saved model, frozen, in a new cohort with outcomes.

    Nothing in the model is refitted or chosen. Paths may be gs:// or s3:// addresses.

    \b
    Example:
      prognotype validate results/models/panel other/study.yaml --training study.yaml --out validation
    """
    references = layer_files(reference or [], "--reference")

    from prognotype.evaluation.validation import Request
    from prognotype.runner.validation import run_validation

    request = Request(model, study, training, references, scale_within_cohort)
    result = run_validation(request, out, replace=replace)
    lines = [result.summary[key] for key in ("headline", "scaling_note")] + result.summary["advice"]
    if training is None:
        lines.append("Give --training to leave out any training patients who have another id here.")
    typer.echo("\n".join([*lines, f"Report: {result.address}/report.html"]))
