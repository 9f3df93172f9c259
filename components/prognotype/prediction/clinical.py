"""The covariates of new patients, read as the model's training patients' were."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from prognotype.core.arrays import Names
from prognotype.core.errors import InputError
from prognotype.core.study import TableSpec
from prognotype.prediction.saved import SavedModel
from prognotype.readers.clinical.covariates import per_patient, stage_of
from prognotype.readers.ids import KnownIds, patient_id
from prognotype.readers.problems import listing, quoted
from prognotype.readers.study import load_section
from prognotype.readers.tabular.cells import value_key
from prognotype.readers.tabular.files import File
from prognotype.readers.tabular.tables import ROW_NAMES, Table, read_table
from prognotype.transforms.covariates import Covariate

ID_COLUMNS = ("sample", "patient", "sample_id", "patient_id", "id", ROW_NAMES)


def read_covariates(
    saved: SavedModel, options: Mapping[str, Any], samples: Names | None, notes: list[str]
) -> tuple[Names, pd.DataFrame]:
    """A row for each of ``samples``, or without them for each patient of the table.

    A covariate is found under its column in training, or under its own name.
    """
    layout = saved.card.layout
    spec = load_section(TableSpec, {"id": layout.id_column} | dict(options), "The clinical table")
    ids = (spec.id,) if "id" in options else (spec.id, *ID_COLUMNS)
    expected = [spec.id, *layout.covariate_columns.values()]
    table = read_table(File.at(spec.path), expected, spec).without_codes(spec.missing_values)
    patients = table.ids(_column(table, "the ids", *ids)).map(patient_id)
    table, patients = table.take(patients != ""), patients[patients != ""]
    if samples is None:
        samples = np.array(patients.unique(), dtype=object)
    owners = KnownIds(patients).match([patient_id(sample) for sample in samples])
    if not any(owners):
        raise InputError(
            f"{table.address}: none of its patients, such as {listing(patients[:3])}, is among the samples, "
            f"such as {listing(samples[:3])}."
        )
    columns = {}
    for name, covariate in saved.model.recipe.covariates.covariates.items():
        column = _column(table, f"the covariate {quoted(name)}", layout.covariate_columns[name], name)
        values = _typed(table, patients, column, covariate)
        if unread := sorted(set(table.values(column)[patients.isin(values.index[values.isna()])]) - {""}):
            notes.append(f"In {quoted(column)}, unclear values count as missing: {listing(unread)}.")
        columns[name] = values.reindex(owners).reset_index(drop=True)
    return samples, pd.DataFrame(columns)


def _column(table: Table, what: str, *names: str) -> str:
    if (column := table.find(*names)) is None:
        raise InputError(
            f"{table.address}: no column for {what}. Name it one of {listing(dict.fromkeys(names), 6)}; "
            f"the table has {listing(table.names, 12)}."
        )
    return column


def _typed(table: Table, patients: pd.Series, column: str, covariate: Covariate) -> pd.Series:
    """The type is training's, never guessed from these rows, so that a patient reads the same alone."""
    if covariate.levels is None:
        values = pd.Series(table.numbers(column), patients.index)
    elif covariate.ordered:
        values = table.values(column).map(stage_of)
    else:
        levels = {value_key(level): level for level in covariate.levels}
        values = table.values(column).map(lambda cell: levels.get(value_key(cell), cell or None))
    return per_patient(values, patients)[0]
