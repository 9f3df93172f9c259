"""External cohorts, and the patients who joined a scheduled study after its first run."""

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FormatStrFormatter, MaxNLocator, NullLocator

from prognotype.artifacts.findings import CHANCE_C
from prognotype.artifacts.results import Row, StoredResult, records
from prognotype.reporting.curves import survival_figure
from prognotype.reporting.drawing import GREY, INK
from prognotype.reporting.figures import Figures, SavedFigure
from prognotype.reporting.wording import wrapped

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
    panels = {wrapped(cohort["cohort"]): result.table(name)}
    return figures.save(name, survival_figure(panels, cohort["endpoint"], result.noun))


def _forest(lines: list[Row]) -> Figure:
    figure = Figure(figsize=(9, 0.9 + 0.4 * len(lines)))
    ranking, hazards = figure.subplots(1, 2, sharey=True)
    _draw(ranking, lines, ("c_index", "c_lower", "c_upper"), chance=CHANCE_C)
    _draw(hazards, lines, ("ratio_per_sd", "per_sd_lower", "per_sd_upper"), chance=1)
    ranking.set_yticks(range(len(lines)), [wrapped(row["cohort"], 30) for row in lines])
    ranking.set(ylim=(len(lines) - 0.5, -0.5), xlabel="Harrell's C")
    ranking.locator_params(axis="x", nbins=6, steps=[1, 2, 5, 10])
    hazards.set(xscale="log", xlabel="Hazard ratio per standard deviation of risk")
    hazards.xaxis.set(
        major_locator=MaxNLocator(5), minor_locator=NullLocator(), major_formatter=FormatStrFormatter("%g")
    )
    hazards.tick_params(left=False)
    return figure


def _draw(plot: Axes, lines: list[Row], keys: tuple[str, str, str], chance: float) -> None:
    plot.axvline(chance, color=GREY, linestyle="--", linewidth=1)
    for line, row in enumerate(lines):
        value, lower, upper = (row[key] for key in keys)
        if value is not None:
            pooled = row["source"] == "pooled"
            plot.plot([lower, upper], [line, line], color=INK, linewidth=2 if pooled else 1)
            plot.plot(value, line, "D" if pooled else "s", color=INK, markersize=7 if pooled else 5)
