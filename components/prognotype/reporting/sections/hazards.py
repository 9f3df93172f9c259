"""The gain over the covariates, and the subtypes' hazard ratios with and without them."""

from prognotype.artifacts.results import Row, StoredResult
from prognotype.reporting.drawing import INK, label
from prognotype.reporting.figures import Figures
from prognotype.reporting.forest import Estimate, Forest, forest_figure
from prognotype.reporting.groups import Groups, reported_groups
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
    models = named_ratios(result)
    ratios = [row for rows in models.values() for row in rows]
    drifting = [row["covariate"] for row in ratios if significant(row.get("proportional_p"))]
    blocks = {model: list(map(_estimate, rows)) for model, rows in models.items()}
    forest = Forest(f"Hazard ratio for {label(result.plan.endpoint)}", 1, blocks)
    return {
        "methods": result.by_method("c_index"),
        "covariates": list(map(label, adjusted_for(result))),
        "models": models,
        "ratios": ratios,
        "figure": figures.save("hazard_ratios", forest_figure(forest)) if models else None,
        "drifting": [label(name or f"the {result.noun}") for name in dict.fromkeys(drifting)],
    }


def named_ratios(result: StoredResult) -> dict[str, list[Row]]:
    """The univariable and the adjusted ratios, each with its ``term`` in words. None names a rare level."""
    rows, models = [*result.rows("hazard_ratios"), *result.rows("univariable")], dict[str, list[Row]]()
    for row in with_terms(sorted(rows, key=_is_adjusted), rare_levels(result), reported_groups(result)):
        models.setdefault("Adjusted" if _is_adjusted(row) else "Univariable", []).append(row)
    return models


def with_terms(ratios: list[Row], rare: list[tuple[str, str]], groups: Groups) -> list[Row]:
    """The ratios that name no ``rare`` level, each with its ``term`` in words and its ``colour``."""
    named = []
    for row in (row for row in ratios if _levels(row).isdisjoint(rare)):
        if row["covariate"] is None:
            term, colour = groups.contrast(row["contrast"]), groups.colour(row["subtype"])
        else:
            contrast = " against ".join(map(label, row["contrast"].split(" against ")))
            term, colour = f"{label(row['covariate'])}, {contrast}", INK
        named.append(row | {"term": term, "colour": colour})
    return named


def _is_adjusted(ratio: Row) -> bool:
    return ratio.get("model") == "adjusted"


def _estimate(ratio: Row) -> Estimate:
    numbers = ratio["hazard_ratio"], ratio["lower"], ratio["upper"]
    return Estimate(ratio["term"], *numbers, colour=ratio["colour"])


def _levels(ratio: Row) -> set[tuple[str, str]]:
    """The covariate and level on each side of a contrast, however often "against" occurs in it."""
    words = ratio["contrast"].split(" against ")
    sides = (side for cut in range(1, len(words)) for side in (words[:cut], words[cut:]))
    return {(ratio["covariate"], " against ".join(side)) for side in sides}
