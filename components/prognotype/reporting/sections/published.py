"""The run's groups and risk beside published labels."""

from prognotype.artifacts.results import Row, StoredResult
from prognotype.reporting.figures import Figures
from prognotype.reporting.groups import method_groups
from prognotype.reporting.privacy import SMALLEST_SHOWN_LEVEL

TITLE = "Published labels"
ORDER = 55


def build(result: StoredResult, figures: Figures) -> Row:
    """Each label's figures, and its cross-table with each method's groups, less the rare levels."""
    pairs, counts = result.rows("published_agreement"), result.table("published_counts")
    for pair in pairs:
        cells = counts[(counts["label"] == pair["label"]) & (counts["method"] == pair["method"])]
        table = cells.pivot(index="level", columns="subtype", values="patients").fillna(0).astype(int)
        shown = table[table.sum(axis=1) >= SMALLEST_SHOWN_LEVEL]
        groups = method_groups(result, pair["method"], int(table.columns.max()) + 1)
        pair["names"] = [groups.name(subtype) for subtype in table.columns]
        pair["lines"] = shown.reset_index().to_numpy(object).tolist()
        pair["has_rare_levels"] = len(shown) < len(table)
    return {"labels": result.rows("published_labels"), "pairs": pairs}
