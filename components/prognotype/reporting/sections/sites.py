"""How the classifier of Dong et al. came to its methylation sites, and which they are."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, MaxNLocator, NullFormatter, ScalarFormatter

from prognotype.artifacts.findings import ALPHA
from prognotype.artifacts.results import Row, StoredResult, records
from prognotype.reporting.drawing import GREY, INK, OTHER_COLOURS, legend_above, panels
from prognotype.reporting.figures import Figures

TITLE = "The classifier's sites"
ORDER = 96
STEPS = ["measured", "complete", "differential", "prognostic", "eliminated", "candidates", "chosen"]
SELECTIONS = {"elimination": "Recursive elimination", "forward": "Forward selection"}
SITES_SHOWN = 15
SETS_SHOWN = 10


def build(result: StoredResult, figures: Figures) -> Row | None:
    """The funnel of sites and those chosen, if ``methylation-svm`` ran."""
    if "site_funnel" not in result.tables:
        return None
    if (fits := result.table("site_funnel").query("shuffle == 0")).empty:
        return None
    settings = result.plan.method(fits["method"].iloc[0]).settings
    whole, folds = fits[fits["fold"].isna()], fits[fits["fold"].notna()]
    sites = result.table("site_frequency").dropna(subset="step")
    enriched = [row for row in result.rows("site_enrichment") if row["q"] < ALPHA][:SETS_SHOWN]
    grid = pd.DataFrame([row for row in result.rows("site_differences") if row["shuffle"] == 0])
    curves = pd.DataFrame(result.rows("site_selection_curves"))
    return {
        "settings": settings,
        "funnel": {step: (_counts(whole[step]), _counts(folds[step])) for step in STEPS},
        "fits": len(fits),
        "without_normals": int((fits["normals"] == 0).sum()),
        "normals": int(fits["normals"].max()),
        "capped": int((fits["eliminated"] > fits["candidates"]).sum()),
        "by_chance": round(settings["cox_p"] * whole["differential"].max()) if len(whole) else None,
        "sites": records(sites.sort_values("folds_chosen", ascending=False, kind="stable")[:SITES_SHOWN]),
        "chosen": len(sites),
        "never_again": int((sites["folds_chosen"] == 0).sum()),
        "has_genes": sites["genes"].notna().any(),
        "enrichment": enriched if "site_enrichment" in result.tables else None,
        "differences": figures.save("site_differences", _differences(grid, settings)) if len(grid) else None,
        "curves": figures.save("site_selection_curves", _curves(curves)) if len(curves) else None,
    }


def _counts(counts: pd.Series) -> str:
    ends = (counts.min(), counts.max()) if len(counts) else ()
    return " to ".join(dict.fromkeys(f"{end:,}" for end in ends))


def _differences(grid: pd.DataFrame, settings: Row) -> Figure:
    figure, (plot,) = panels(1, (5.6, 3.2))
    for passed, cells in grid.groupby("differential"):
        name = f"{'Kept' if passed else 'Left out'}: {cells['sites'].sum():,}"
        size = 5 + 3 * np.round(np.log10(cells["sites"]))
        shade = OTHER_COLOURS[0] if passed else GREY
        plot.scatter(cells["difference"], cells["minus_log10_q"], size, shade, linewidths=0, label=name)
    for edge in (-settings["difference"], settings["difference"]):
        plot.axvline(edge, color=INK, linestyle=":", linewidth=1)
    plot.set(xlabel="Mean beta, tumour less normal", ylabel="\N{MINUS SIGN}log10 q")
    legend_above(figure, plot)
    return figure


def _curves(curves: pd.DataFrame) -> Figure:
    figure, plots = panels(2, (5, 3), sharey=True)
    styles = {
        "Whole cohort": (curves["fold"].isna() & (curves["shuffle"] == 0), OTHER_COLOURS[0], 1.6),
        "Whole cohort, shuffled outcomes": (curves["shuffle"] > 0, OTHER_COLOURS[1], 1.2),
        "Within each fold": (curves["repeat"].isin([0]), GREY, 0.7),
    }
    for plot, (selection, title) in zip(plots, SELECTIONS.items(), strict=True):
        for label, (rows, shade, width) in reversed(styles.items()):
            for _, curve in curves[rows & (curves["selection"] == selection)].groupby("fold", dropna=False):
                best = curve.loc[curve["accuracy"].idxmax()]
                plot.plot(curve["sites"], curve["accuracy"], color=shade, linewidth=width, label=label)
                plot.plot(best["sites"], best["accuracy"], "o", color=shade, markersize=4)
        plot.set(title=title, xlabel="Sites", ylabel="Inner accuracy (optimistic)", ylim=(0, 1.03))
        plot.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
        if selection == "elimination" and curves["sites"].max() > 300:
            plot.set_xscale("log")
            plot.xaxis.set(major_locator=LogLocator(), major_formatter=ScalarFormatter())
            plot.xaxis.set_minor_formatter(NullFormatter())
    legend_above(figure, *plots)
    return figure
