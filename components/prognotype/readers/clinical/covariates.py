"""Gives a clinical column its type: a number, an ordered stage, or a category."""

import re

import numpy as np
import pandas as pd

from prognotype.readers.problems import counted, listing, quoted
from prognotype.readers.tabular.cells import value_key, words
from prognotype.readers.tabular.numbers import TWO_READINGS
from prognotype.readers.tabular.tables import Table

STAGES = ("0", "I", "II", "III", "IV")
STAGE = re.compile(
    r"(?:(?:ajcc|figo|uicc|stage|stadium)[ _:]*)*[pc]?(0|iv|i{1,3}|[1-4]) ?(?:[a-d][1-3]?|is)?"
)
STAGE_WORDS = {"stage", "staging", "figo", "stadium"}
MOST_CODES = 10

Variables = dict[str, pd.Series]
"""Each clinical variable by its name, indexed by patient."""


def read_variable(
    table: Table, patients: pd.Series, column: str, name: str, *, category: bool = False
) -> tuple[pd.Series, list[str]]:
    """One value per patient, and notes. Where a patient's rows disagree, the value is missing."""
    text, notes = table.values(column), []
    values = None if category or not STAGE_WORDS & (words(name) | words(column)) else _stages(text)
    if values is not None and (unread := sorted(set(text[values.isna()]) - {""})):
        notes.append(
            f"In {quoted(column)}, these are no single stage and count as missing: {listing(unread)}."
        )
    if values is None and not category:
        values = _numbers(table, column)
    values, disagree = per_patient(as_categories(text) if values is None else values, patients)
    if disagree:
        notes.append(
            f"{quoted(column)} counts as missing for {counted(len(disagree), 'patient')} whose rows "
            f"disagree: {listing(disagree, quote=False)}."
        )
    return values, notes


def per_patient(values: pd.Series, patients: pd.Series) -> tuple[pd.Series, list[str]]:
    """The value that each patient's rows agree on, and the patients whose rows do not."""
    groups = values.set_axis(patients.to_numpy()).groupby(level=0, observed=True)
    disagree = groups.nunique() > 1
    return groups.first().mask(disagree), disagree.index[disagree].tolist()


def stage_of(cell: str) -> str | None:
    """``III`` for ``Stage IIIA`` or ``3``. None for anything but a single stage."""
    if (match := STAGE.fullmatch(value_key(cell))) is None:
        return None
    return STAGES[int(match[1])] if match[1].isdigit() else match[1].upper()


def _stages(text: pd.Series) -> pd.Series | None:
    """Ordered stages. None for other systems, such as BCLC's letters, which are left as categories."""
    stages = text.map(stage_of)
    if stages.notna().sum() <= (text != "").sum() / 2:
        return None
    return stages.astype(pd.CategoricalDtype(STAGES if (stages == "0").any() else STAGES[1:], ordered=True))


def _numbers(table: Table, column: str) -> pd.Series | None:
    """Numbers, unless the column is mostly text or a short list of codes such as 1, 2, 3 and X."""
    parsed = table.parsed(column)
    text = table.values(column)
    numbers = int((~np.isnan(parsed.values)).sum())
    is_codes = text.nunique() <= MOST_CODES
    if parsed.reason != TWO_READINGS:
        if not numbers or (parsed.bad.any() and (parsed.bad.sum() >= numbers or is_codes)):
            return None
        # Beside counts such as 1 and 2, "none" is a level and no gap.
        if is_codes and (text.str.casefold() == "none").any():
            return None
    return pd.Series(table.numbers(column), text.index)


def as_categories(text: pd.Series) -> pd.Series:
    """Spellings that differ in letter case alone are one category, under the most common of them."""
    keys = text.map(value_key)
    spelling = text.groupby(keys).agg(lambda group: group.mode().min()).drop("", errors="ignore")
    return keys.map(spelling).astype(object).astype(pd.CategoricalDtype(sorted(spelling)))
