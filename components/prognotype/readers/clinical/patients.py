"""A cohort's clinical tables: who is in them, who is selected, and their variables."""

from collections.abc import Mapping
from dataclasses import dataclass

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


@dataclass(frozen=True)
class PatientRows:
    """A table, and the patient of each of its rows."""

    table: Table
    patients: pd.Series

    def take(self, rows: pd.Series) -> "PatientRows":
        return PatientRows(self.table.take(rows), self.patients[rows])


def read_clinical(
    sources: Sources, spec: ClinicalSpec, sheet: Mapping[str, Link], notes: list[str]
) -> list[PatientRows]:
    """The table with the outcome, then the extra tables."""
    variables = [*spec.covariates.values(), *spec.describe, *spec.keep, *filter(None, [spec.batch])]
    main = _read(sources, spec, outcome_columns(spec) + variables, sheet, notes)
    check_limit(main.table.address, main.patients.nunique(), MAX_SAMPLES, "patients")
    known = KnownIds(main.patients)
    tables = [main]
    for extra_spec in spec.extra_tables:
        extra = _read(sources, extra_spec, variables, sheet, notes)
        own = pd.Series(known.match(extra.patients.tolist()), extra.patients.index, object)
        if own.isna().all():
            raise InputError(
                f"{extra.table.address}: none of its patients, such as {listing(extra.patients[:3])}, "
                f"is in {main.table.address}."
            )
        tables.append(PatientRows(extra.table, own).take(own.notna()))
    return tables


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


def read_variables(
    tables: list[PatientRows], spec: ClinicalSpec, notes: list[str]
) -> tuple[dict[str, pd.Series], dict[str, pd.Series]]:
    """The covariates and the descriptors, each indexed by patient."""
    problems = Problems()

    def read(columns: Mapping[str, str], *, category: bool = False) -> dict[str, pd.Series]:
        variables = {}
        for name, column in columns.items():
            with problems.caught():
                rows = tables[_holder(tables, column)]
                variables[name] = read_variable(
                    rows.table, rows.patients, column, name, notes, category=category
                )
        return variables

    outcome = set(map(name_key, outcome_columns(spec)))
    for name, column in spec.covariates.items():
        if name_key(column) in outcome:
            address = tables[0].table.address
            problems.append(
                f"{address}: the covariate {quoted(name)} is the outcome's column {quoted(column)}."
            )
    covariates = read(spec.covariates)
    descriptors = read({column: column for column in spec.describe})
    descriptors |= read({"batch": spec.batch} if spec.batch else {}, category=True)
    problems.raise_any()
    return covariates, descriptors


def _read(
    sources: Sources, spec: TableSpec, expected: list[str], sheet: Mapping[str, Link], notes: list[str]
) -> PatientRows:
    table = read_table(sources.file(spec.path), [spec.id, *expected], sheet=spec.sheet, decimal=spec.decimal)
    ids = table.text(spec.id)
    if unnamed := int((ids == "").sum()):
        notes.append(f"Left out {counted(unnamed, 'clinical row')} without an id in {quoted(spec.id)}.")
    # A table may have a row per sample, under the sample's id.
    patients = {link.patient for link in sheet.values()}
    owners = ids.map(
        lambda own: sheet[own].patient if own in sheet and own not in patients else patient_id(own)
    )
    return PatientRows(table, owners).take(ids != "")


def _holder(tables: list[PatientRows], column: str) -> int:
    """The first table that has the column. If none has, the last one words the error."""
    return next((place for place, rows in enumerate(tables) if rows.table.find(column)), len(tables) - 1)
