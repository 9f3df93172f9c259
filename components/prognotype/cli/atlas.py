"""``prognotype atlas``."""

from typing import Annotated

import typer

from prognotype.core.errors import InputError


def atlas(
    studies: Annotated[list[str], typer.Argument(metavar="STUDY...", help="A study file for each cohort.")],
    out: Annotated[str, typer.Option(metavar="FILE", help="The .tsv, .csv or .parquet table to write.")],
) -> None:
    """Sum up earlier cohorts in an atlas, from which a new study's models can start.

    The table has each feature's survival z in each cohort, under the study's name, and no patient's data.

    \b
    Example:
      prognotype atlas colon/study.yaml lung/study.yaml --out atlas.tsv
    """
    import pandas as pd

    from prognotype.artifacts.spreadsheets import as_text
    from prognotype.readers.atlas.tables import KEYS, cohort_column
    from prognotype.readers.cohort.assembly import read_cohort
    from prognotype.readers.drafting.document import require_unused, write_new
    from prognotype.readers.problems import listing
    from prognotype.readers.study import load_study
    from prognotype.storage.addresses import local_output

    path, specs = local_output(out), [load_study(study) for study in studies]
    require_unused(path)
    if (suffix := path.suffix.lower()) not in ("", ".tsv", ".txt", ".csv", ".parquet"):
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
        path.parent.mkdir(parents=True, exist_ok=True)
        table.to_parquet(path, index=False)
    else:
        separator = "," if suffix == ".csv" else "\t"
        write_new(path, as_text(table).to_csv(sep=separator, index=False, lineterminator="\n"))
    typer.echo(f"Wrote {path}. In a study file:\n  atlas: {{path: {path}, leave_out: []}}")
