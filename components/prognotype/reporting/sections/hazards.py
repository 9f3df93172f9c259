"""The gain over the covariates, and the subtypes' hazard ratios with and without them."""

from prognotype.artifacts.results import Row, StoredResult
from prognotype.reporting.figures import Figures
from prognotype.reporting.judgements import significant
from prognotype.reporting.privacy import rare_levels

TITLE = "Added value"
ORDER = 50


def adjusted_for(result: StoredResult) -> list[str]:
    """The covariates of the adjusted Cox model."""
    return list(result.table("hazard_ratios")["covariate"].dropna().unique())


def build(result: StoredResult, figures: Figures) -> Row | None:
    """The hazard ratios, if the labels are held out."""
    if result.label_role != "held_out":
        return None
    rare = set(rare_levels(result))
    ratios = [row for row in result.rows("hazard_ratios") if not rare & _levels(row)]
    drifting = [row for row in ratios if significant(row["proportional_p"])]
    return {
        "methods": result.by_method("c_index"),
        "covariates": adjusted_for(result),
        "ratios": ratios,
        "drifting": list(dict.fromkeys(row["covariate"] or f"the {result.noun}" for row in drifting)),
    }


def _levels(ratio: Row) -> set[tuple[str, str]]:
    """The covariate and level on each side of a contrast, however often "against" occurs in it."""
    words = ratio["contrast"].split(" against ")
    sides = (side for cut in range(1, len(words)) for side in (words[:cut], words[cut:]))
    return {(ratio["covariate"], " against ".join(side)) for side in sides}
