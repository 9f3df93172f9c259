"""What the sections on biomarkers, modules and pathways share."""

import pandas as pd

from prognotype.artifacts.results import StoredResult


def skipped(result: StoredResult, part: str) -> str | None:
    """Why a part of the robustness stage did not run, if it did not."""
    return next((row["reason"] for row in result.rows("biology_skipped") if row["part"] == part), None)


def labelled(table: pd.DataFrame) -> pd.DataFrame:
    """Add each feature's ``label``: its symbol, but a microRNA's own name, which is the better known."""
    is_mirna = table["feature"].str.match(r"(?i)([a-z]{3}-)?(mir|let)-").astype(bool)
    return table.assign(label=table["symbol"].where(table["symbol"].notna() & ~is_mirna, table["feature"]))
