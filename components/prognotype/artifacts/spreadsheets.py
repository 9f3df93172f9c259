"""Keeps users' text from becoming a formula when a table is opened in a spreadsheet."""

import re

import pandas as pd

# A spreadsheet runs a cell that starts with one of these as a formula.
FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")


def as_text(table: pd.DataFrame) -> pd.DataFrame:
    """Put an apostrophe before text that a spreadsheet would run. Numbers stay numbers."""
    guarded = table.copy()
    for name, column in table.select_dtypes(include=["object", "category", "string"]).items():
        # Most columns repeat a few harmless values, so only the distinct ones are looked at first.
        if any(map(_is_formula, column.unique())):
            guarded[name] = column.astype(object).map(_guard)
    return guarded.rename(columns=_guard)


def _is_formula(value: object) -> bool:
    return isinstance(value, str) and FORMULA.match(value) is not None


def _guard(value: object) -> object:
    return f"'{value}" if _is_formula(value) else value
