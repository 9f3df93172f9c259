"""External cohorts, and the patients who joined a scheduled study after its first run."""

from matplotlib.figure import Figure

from prognotype.artifacts.findings import CHANCE_C
from prognotype.artifacts.results import Row, StoredResult, records
from prognotype.reporting.curves import survival_figure
from prognotype.reporting.figures import Figures, SavedFigure
from prognotype.reporting.forest import Estimate, Forest, forest_figure
from prognotype.reporting.groups import model_groups
from prognotype.reporting.wording import p_is

TITLE = "Other cohorts"
ORDER = 75


def build(result: StoredResult, figures: Figures) -> Row:
    """Each cohort's estimates and curves, and the pooled ones."""
    primary, rows = result.plan.primary, result.rows("external")
    cohorts = [row for row in rows if row["method"] == primary or row["source"] == "prospective"]
    judged = [row for row in cohorts if row["c_index"] is not None]
    pooled = result.by_method("external_pooled")
    lines = list(judged)
    if primary in pooled and pooled[primary]["cohorts"] > 1:
        lines.append(pooled[primary] | {"cohort": "Pooled", "source": "pooled"})
    lines.sort(key=lambda row: row["source"] == "prospective")
    counts = result.table("external_subtypes")
    counts = counts[(counts["method"] == primary) & (counts["source"] == "external")]
    shared = result.table("external_shared").groupby(["cohort", "evidence"], sort=False, as_index=False)
    return {
        "cohorts": cohorts,
        "lines": lines,
        "forest": figures.save("external", _forest(lines)) if lines else None,
        "curves": [(row, _curves(result, figures, row, n)) for n, row in enumerate(judged, start=1)],
        "external": [row for row in rows if row["source"] == "external"],
        "pooled": pooled,
        "shared": records(shared.size()),
        "tissues": records(counts) if (counts["tissue"] == "normal").any() else [],
    }


def _curves(result: StoredResult, figures: Figures, cohort: Row, number: int) -> SavedFigure:
    name = f"external_curves_{number}"
    test = "" if cohort["logrank_p"] is None else f"\nLog-rank {p_is(cohort['logrank_p'])}"
    panels = {cohort["cohort"] + test: result.table(name)}
    return figures.save(name, survival_figure(panels, cohort["endpoint"], model_groups(result)))


def _forest(lines: list[Row]) -> Figure:
    def estimates(value: str, lower: str, upper: str) -> list[Estimate]:
        return [Estimate(r["cohort"], r[value], r[lower], r[upper], r["source"] == "pooled") for r in lines]

    per_sd = estimates("ratio_per_sd", "per_sd_lower", "per_sd_upper")
    return forest_figure(
        Forest("Harrell's C", CHANCE_C, {"": estimates("c_index", "c_lower", "c_upper")}),
        Forest("Hazard ratio per standard deviation of risk", 1, {"": per_sd}),
    )
