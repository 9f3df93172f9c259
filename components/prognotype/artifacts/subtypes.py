"""Collects the rows of the subtype tables, fit by fit."""

from collections import defaultdict
from typing import Any

import numpy as np
import pandas as pd

from prognotype.artifacts.schemas import SUBTYPE_TABLES, conform
from prognotype.core.arrays import Floats, Mask, Names
from prognotype.core.fitted import Calls, Embedding
from prognotype.core.plan import Plan
from prognotype.core.splits import WHOLE_COHORT, Scheme, Split

Key = dict[str, Any]


def fit_key(method: str, seed: int | None, split: Split) -> Key:
    """The columns that name a fit. ``seed`` is None for the consensus."""
    return {
        "method": method,
        "scheme": split.scheme.name,
        "seed": seed,
        "repeat": split.repeat,
        "fold": split.fold,
    }


def as_cell(values: Floats | None) -> Names:
    """A column of one row, whose cell is a list."""
    return np.fromiter([values], dtype=object)


def of_schemes(table: pd.DataFrame, *schemes: Scheme) -> pd.DataFrame:
    """The rows of the fits under these schemes."""
    return table[table["scheme"].isin([scheme.name for scheme in schemes])]


def of_main_schemes(table: pd.DataFrame, plan: Plan) -> pd.DataFrame:
    """A table without the fits on whole sites, on which no finding rests."""
    if "scheme" not in table:
        return table
    return of_schemes(table, WHOLE_COHORT, plan.scheme).reset_index(drop=True)


class SubtypeRows:
    """The tables of ``SUBTYPE_TABLES``, as they grow."""

    def __init__(self, patients: Names) -> None:
        self._patients = patients
        self._columns: dict[str, dict[str, list[np.ndarray]]] = defaultdict(lambda: defaultdict(list))

    def add(self, table: str, rows: int = 1, **columns: Any) -> None:
        """Each column is an array, or one value for all the rows. Those left out are null."""
        for name, kind in SUBTYPE_TABLES[table].items():
            # As objects, numbers would be converted one by one. As floats they can still be null.
            values = np.asarray(columns.get(name), object if kind == "object" else float)
            self._columns[table][name].append(np.broadcast_to(values, rows))

    def add_predictions(self, key: Key, split: Split, calls: Calls, flagged: Mask) -> None:
        """The calls of one fit to the observed outcomes. A patient who got none has no row."""
        role = np.full(len(self._patients), "apparent" if split.is_whole_cohort else "training", dtype=object)
        role[split.held_out] = "held_out"
        rows = np.flatnonzero(calls.is_called)
        calls = calls.take(rows)
        columns = {"subtype": calls.subtype, "risk": calls.risk, "k": calls.k, "margin": calls.clearance}
        columns |= {"role": role[rows], "patient": self._patients[rows], "flagged": flagged[rows]}
        self.add("predictions", len(rows), **key, **columns)

    def add_shuffled(self, key: Key, split: Split, shuffle: int, calls: Calls) -> None:
        """The scored patients' calls by one fit to shuffled outcomes."""
        rows = split.scored[calls.is_called[split.scored]]
        columns = {"subtype": calls.subtype[rows], "risk": calls.risk[rows], "k": calls.k, "shuffle": shuffle}
        role = "apparent" if split.is_whole_cohort else "held_out"
        self.add("shuffled", len(rows), role=role, patient=self._patients[rows], **key, **columns)

    def add_embedding(self, key: Key, split: Split, embedding: Embedding) -> None:
        """The codes of the full-cohort fit, and each layer's share of a held-out patient's risk."""
        if split.is_whole_cohort:
            codes = np.fromiter(embedding.codes.astype(np.float64), dtype=object)
            self.add("codes", len(codes), patient=self._patients, code=codes, **key)
        for layer, risk in embedding.layer_risks.items():
            rows = split.held_out[~np.isnan(risk[split.held_out])]
            patients = self._patients[rows]
            self.add("layer_risks", len(rows), patient=patients, layer=layer, risk=risk[rows], **key)

    def add_history(self, key: Key, history: dict[str, Floats]) -> None:
        """One fit's loss terms per epoch."""
        for term, values in history.items():
            epochs = np.arange(1, len(values) + 1)
            self.add("history", len(values), epoch=epochs, term=term, value=values, **key)

    def table(self, name: str) -> pd.DataFrame:
        """The rows so far, under the table's schema."""
        columns = {column: np.concatenate(parts) for column, parts in self._columns[name].items()}
        return conform(SUBTYPE_TABLES[name], [pd.DataFrame(columns)])
