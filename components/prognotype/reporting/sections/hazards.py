"""The gain over the covariates, and the subtypes' hazard ratios with and without them."""

from prognotype.artifacts.results import Row, StoredResult
from prognotype.reporting.figures import Figures
from prognotype.reporting.judgements import significant

TITLE = "Added value"
ORDER = 50


def adjusted_for(result: StoredResult) -> list[str]:
    """The covariates of the adjusted Cox model."""
    return list(result.table("hazard_ratios")["covariate"].dropna().unique())


def build(result: StoredResult, figures: Figures) -> Row | None:
    """The hazard ratios, if the labels are held out."""
    if result.label_role != "held_out":
        return None
    ratios = result.rows("hazard_ratios")
    drifting = [row for row in ratios if significant(row["proportional_p"])]
    return {
        "methods": result.by_method("c_index"),
        "covariates": adjusted_for(result),
        "ratios": ratios,
        "drifting": list(dict.fromkeys(row["covariate"] or f"the {result.noun}" for row in drifting)),
    }
