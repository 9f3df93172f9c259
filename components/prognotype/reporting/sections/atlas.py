"""What the atlas added to the cohort, and what the cohort added to the atlas."""

from prognotype.artifacts.results import Row, StoredResult
from prognotype.reporting.figures import Figures

TITLE = "What was already known"
ORDER = 32
ATLAS_ALONE, COHORT_ALONE, BOTH = "atlas-score", "compact-rsc-no-atlas", "compact-rsc"


def build(result: StoredResult, figures: Figures) -> Row | None:
    """The primary method's paired gain in C over each of the atlas's comparators, where it has them."""
    gains = {
        row["method"]: {
            "c_index": row["c_index"],
            "gain": -row["difference"],
            "lower": -row["difference_upper"],
            "upper": -row["difference_lower"],
        }
        for row in result.rows("c_index")
        if row["difference_lower"] is not None
    }
    taught, added = gains.get(ATLAS_ALONE), gains.get(COHORT_ALONE) if result.plan.primary == BOTH else None
    return {"taught": taught, "added": added} if taught or added else None
