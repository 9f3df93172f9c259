"""The ranked list: each feature with evidence of marking a subtype, and all that evidence in one row."""

import numpy as np
import pandas as pd

from prognotype.artifacts.folder import Tables
from prognotype.biology.measured import Measured
from prognotype.biology.recurrence import Selection
from prognotype.core.cohort import Outcome
from prognotype.statistics.features import median_split
from prognotype.statistics.wgcna import standardise

STABLE_SHARE = 0.5
SHORTLIST = 15
# Genes on one copy-number segment are one finding.
SAME_SEGMENT = 0.8


def rank_biomarkers(
    tables: Tables, measured: Measured, selection: Selection, outcome: Outcome
) -> pd.DataFrame:
    """A layer's features that are stable across folds, robust, differential or hubs.

    Those that are both stable and differential lead, since a small p alone favours small, steady changes.
    Then selection frequency decides, and then p. External cohorts have no say, so that they remain a test.
    """
    table = _evidence(tables, measured.name, selection)
    is_stable = table["selection_frequency"] > STABLE_SHARE
    table["leads"] = table["differential"] & (is_stable | table["selection_frequency"].isna())
    has_evidence = is_stable | table[["robust", "differential", "hub"]].any(axis=1)
    table = table[table["effect"].notna() & has_evidence]
    ascending = {"leads": False, "selection_frequency": False, "p": True, "feature": True}
    table = table.sort_values(list(ascending), ascending=list(ascending.values()), ignore_index=True)
    values = measured.of_features(table["feature"])
    shortlist = _distinct(values) if measured.is_copy_number else range(SHORTLIST)
    return table.join(median_split(values, outcome, even_ties=measured.layer.has_ties)).assign(
        rank=table.index + 1,
        direction=np.where(table["effect"] > 0, "up", "down"),
        odds_ratio=2 ** table["effect"] if measured.is_binary else np.nan,
        differential_hub=table["hub"] & table["differential"],
        shortlist=table.index.isin(shortlist),
    )


def _evidence(tables: Tables, layer: str, selection: Selection) -> pd.DataFrame:
    """A row per feature, for the subtype that it marks most clearly."""
    names = ("differential", "differential_counts", "robust_features", "modules")
    differential, counts, recurring, genes = (tables[name][tables[name]["layer"] == layer] for name in names)
    clearest = differential.sort_values(["differential", "p"], ascending=[False, True], kind="stable")
    table = (
        clearest.drop_duplicates("feature")
        .merge(counts[["subtype", "unit"]])
        .merge(selection.features[["feature", "selection_frequency", "shuffled_frequency"]], how="left")
        .merge(genes[["feature", "module", "gene_significance"]], how="left")
    )
    marked = {
        "robust": selection.features.query("robust"),
        "novel": recurring.query("novel"),
        "hub": genes.query("hub"),
    }
    return table.assign(**{name: table["feature"].isin(rows["feature"]) for name, rows in marked.items()})


def _distinct(values: np.ndarray) -> list[int]:
    """The first columns that do not repeat an earlier one."""
    columns = standardise(values)
    is_open = np.ones(columns.shape[1], dtype=bool)
    kept: list[int] = []
    while is_open.any() and len(kept) < SHORTLIST:
        kept.append(int(is_open.argmax()))
        is_open &= columns[:, kept[-1]] @ columns < SAME_SEGMENT
        is_open[kept[-1]] = False
    return kept
