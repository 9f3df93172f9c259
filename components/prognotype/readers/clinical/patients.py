"""A cohort's clinical tables: who is in them, who is selected, and their variables."""

from collections.abc import Mapping
from typing import NamedTuple

import pandas as pd

from prognotype.core.errors import InputError
from prognotype.core.study import ClinicalSpec, TableSpec
from prognotype.readers.clinical.covariates import read_variable
from prognotype.readers.clinical.outcomes import outcome_columns
from prognotype.readers.clinical.samples import Link
from prognotype.readers.ids import KnownIds, patient_id
from prognotype.readers.problems import Problems, counted, listing, quoted
from prognotype.readers.tabular.cells import name_key, value_key
from prognotype.readers.tabular.files import Sources
from prognotype.readers.tabular.limits import MAX_SAMPLES, check_limit
from prognotype.readers.tabular.tables import Table, read_table

Variables = dict[str, pd.Series]
"""Each clinical variable by its name, indexed by patient."""


class PatientRows(NamedTuple):
    """A table, and the patient of each of its rows."""

    table: Table
    patients: pd.Series

    def take(self, rows: pd.Series) -> "PatientRows":
        """The rows that a mask selects."""
        return PatientRows(self.table.take(rows), self.patients[rows])


def read_clinical(
    sources: Sources, spec: ClinicalSpec, sheet: Mapping[str, Link]
) -> tuple[list[PatientRows], list[str]]:
    """The table with the outcome and then the extra tables, and notes on rows that were left out."""
    variables = [*spec.covariates.values(), *spec.describe, *spec.keep, *filter(None, [spec.batch])]
    main, notes = _read(sources, spec, outcome_columns(spec) + variables, sheet)
    check_limit(main.table.address, main.patients.nunique(), MAX_SAMPLES, "patients")
    known, tables = KnownIds(main.patients), [main]
    for extra_spec in spec.extra_tables:
        extra, extra_notes = _read(sources, extra_spec, variables, sheet)
        patients = pd.Series(known.match(extra.patients.tolist()), extra.patients.index, object)
        if patients.isna().all():
            raise InputError(
                f"{extra.table.address}: none of its patients, such as {listing(extra.patients[:3])}, "
                f"is in {main.table.address}."
            )
        tables.append(PatientRows(extra.table, patients).take(patients.notna()))
        notes += extra_notes
    return tables, notes


def select_rows(tables: list[PatientRows], spec: ClinicalSpec) -> list[PatientRows]:
    """Apply ``keep``. A patient without a selected row in an extra table leaves the main table too."""
    tables = list(tables)
    for column, values in spec.keep.items():
        place = _holder(tables, column)
        table = tables[place].table
        chosen = table.text(column).map(value_key).isin([value_key(value) for value in values])
        if not chosen.any():
            raise InputError(
                f"{table.address}: `keep` asks for {listing(values)} in column {quoted(column)}, "
                f"which holds {listing(sorted(set(table.text(column))), 12)}."
            )
        tables[place] = tables[place].take(chosen)
        tables[0] = tables[0].take(tables[0].patients.isin(tables[place].patients))
    return tables


def read_variables(tables: list[PatientRows], spec: ClinicalSpec) -> tuple[Variables, Variables, list[str]]:
    """The covariates, the descriptors, and notes on values that count as missing."""
    outcome = set(map(name_key, outcome_columns(spec)))
    problems = Problems(
        f"{tables[0].table.address}: the covariate {quoted(name)} is the outcome's column {quoted(column)}."
        for name, column in spec.covariates.items()
        if name_key(column) in outcome
    )
    notes = []

    def read(columns: Mapping[str, str], *, category: bool = False) -> Variables:
        variables = {}
        for name, column in columns.items():
            with problems.caught():
                table, patients = tables[_holder(tables, column)]
                variables[name], remarks = read_variable(table, patients, column, name, category=category)
                notes.extend(remarks)
        return variables

    covariates = read(spec.covariates)
    descriptors = read({column: column for column in spec.describe})
    descriptors |= read({"batch": spec.batch} if spec.batch else {}, category=True)
    problems.raise_any()
    return covariates, descriptors, notes


def _read(
    sources: Sources, spec: TableSpec, expected: list[str], sheet: Mapping[str, Link]
) -> tuple[PatientRows, list[str]]:
    table = read_table(sources.file(spec.path), [spec.id, *expected], sheet=spec.sheet, decimal=spec.decimal)
    ids = table.text(spec.id)
    unnamed = int((ids == "").sum())
    note = f"Left out {counted(unnamed, 'clinical row')} without an id in {quoted(spec.id)}."
    # A table may have a row per sample, under the sample's id.
    samples = sheet.keys() - {link.patient for link in sheet.values()}
    patients = ids.map(lambda label: sheet[label].patient if label in samples else patient_id(label))
    return PatientRows(table, patients).take(ids != ""), [note] if unnamed else []


def _holder(tables: list[PatientRows], column: str) -> int:
    """The first table that has the column. If none has, the last one words the error."""
    return next((place for place, rows in enumerate(tables) if rows.table.find(column)), len(tables) - 1)
