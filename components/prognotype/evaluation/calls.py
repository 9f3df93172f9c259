"""Choosing among predictions, and the one label under which each patient is counted."""

import numpy as np
import pandas as pd

from prognotype.core.arrays import Names


def with_rows(table: pd.DataFrame, patients: Names) -> pd.DataFrame:
    """Add each patient's row in the cohort."""
    rows = pd.Index(patients).get_indexer(table["patient"])
    if (rows < 0).any():
        raise ValueError("The predictions name patients who are not in the cohort.")
    return table.assign(row=rows)


def consensus(predictions: pd.DataFrame, role: str) -> pd.DataFrame:
    """The consensus calls over seeds whose role is ``held_out``, ``training`` or ``apparent``."""
    return predictions[predictions["seed"].isna() & (predictions["role"] == role)]


def of_method(table: pd.DataFrame, method: str) -> pd.DataFrame:
    """One method's rows."""
    return table[table["method"] == method]


def first_repeat(calls: pd.DataFrame) -> pd.DataFrame:
    """The rows of repeat 0, in which each patient is held out once."""
    return calls[calls["repeat"].isin([0])]


def first_seed(table: pd.DataFrame) -> pd.DataFrame:
    """The rows of each method's first seed that has any."""
    return table[table["seed"] == table.groupby("method")["seed"].transform("min")]


def position(calls: pd.DataFrame) -> pd.Series:
    """A subtype's place from 0, the lowest risk, to 1, which makes fits of different k comparable."""
    return calls["subtype"] / (calls["k"] - 1).clip(lower=1)


def one_label(calls: pd.DataFrame) -> pd.DataFrame:
    """Put the calls of one repeat, or of one fit, on a common k. The column ``k`` stays each fold's own.

    That k is the one that most folds chose, the smaller of a tie. A subtype of any other fold joins the
    one nearest to its place in the order of risk, the lower of a tie.
    """
    if calls.empty:
        return calls
    k = calls.drop_duplicates("fold")["k"].mode().min()
    subtype = np.ceil(position(calls) * (k - 1) - 0.5 - 1e-9).astype(int)
    return calls.assign(subtype=subtype).sort_values("row", ignore_index=True)
