"""The forest plot of one model in several cohorts, with the pooled estimate."""

from collections.abc import Sequence

from matplotlib.figure import Figure

from prognotype.artifacts.findings import CHANCE_C
from prognotype.artifacts.results import Row
from prognotype.reporting.drawing import GREY
from prognotype.reporting.forest import Estimate, Forest, forest_figure


def cohort_forest(cohorts: Sequence[Row], pooled: Row | None, apart: Sequence[Row] = ()) -> Figure:
    """Harrell's C and the hazard ratio per standard deviation, from rows with the columns of ``external``.

    ``pooled`` is a row of ``external_pooled``. The cohorts ``apart`` come below it.
    """

    def lines(column: str, prefix: str) -> dict[str, list[Estimate]]:
        def line(name: str, row: Row, *, is_marked: bool = False) -> Estimate:
            return Estimate(name, row[column], row[f"{prefix}lower"], row[f"{prefix}upper"], is_marked)

        estimates = [line(row["cohort"], row) for row in cohorts]
        if pooled:
            estimates.append(line("Pooled", pooled, is_marked=True))
            lower = pooled.get(f"{prefix}prediction_lower")
            upper = pooled.get(f"{prefix}prediction_upper")
            if lower is not None:
                estimates.append(Estimate("A further cohort", pooled[column], lower, upper, colour=GREY))
        return {"": estimates + [line(row["cohort"], row) for row in apart]}

    return forest_figure(
        Forest("Harrell's C", CHANCE_C, lines("c_index", "c_")),
        Forest("Hazard ratio per standard deviation of risk", 1, lines("ratio_per_sd", "per_sd_")),
    )
