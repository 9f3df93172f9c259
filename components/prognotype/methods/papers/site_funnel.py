"""The sites that each step of ``methylation-svm`` left, and the tables that show them."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from prognotype.core.arrays import Floats, Integers
from prognotype.statistics.survival_classes import CLASSES, class_sizes
from prognotype.transforms.differential_sites import DifferentialSites, Screen

if TYPE_CHECKING:
    from prognotype.statistics.svm_selection import Selection

# The plot of the differential sites counts them on a grid, since an array has half a million.
DIFFERENCE_STEP = 0.01
Q_STEPS = 60


@dataclass(frozen=True)
class Sites:
    """The columns that each step left, best first from ``eliminated`` on, with both selections' curves."""

    cox_p: Floats
    prognostic: Integers
    eliminated: Integers
    candidates: Integers
    chosen: Integers
    curves: dict[str, "Selection"]


def site_tables(
    recipe: DifferentialSites, sites: Sites, classes: Integers, *, whole_cohort: bool
) -> dict[str, pd.DataFrame]:
    """One fit's tables: the sites left by each step, those chosen, and the selections' curves."""
    screen = recipe.screen
    assert screen is not None
    ((layer, kept),) = recipe.filters.items()
    counts = {"layer": layer, "normals": screen.normals, "measured": screen.measured}
    counts |= {"complete": len(screen.passed), "differential": len(kept.features)}
    steps = ("prognostic", "eliminated", "candidates", "chosen")
    counts |= {step: len(getattr(sites, step)) for step in steps}
    counts |= dict(zip(CLASSES, class_sizes(classes), strict=True))
    tests = {"difference": screen.difference[screen.passed], "q": screen.q[screen.passed]}
    about = pd.DataFrame({"site": kept.features, **tests, "cox_p": sites.cox_p})
    tables = {
        "site_funnel": pd.DataFrame([counts]),
        "chosen_sites": about.iloc[sites.chosen].assign(step=np.arange(1, len(sites.chosen) + 1)),
    }
    if sites.curves:
        tables["site_selection_curves"] = pd.concat(
            pd.DataFrame({"selection": name, "sites": curve.sizes, "accuracy": curve.accuracy})
            for name, curve in sites.curves.items()
        ).reset_index(drop=True)
    if whole_cohort:
        tables["prognostic_sites"] = about.iloc[sites.prognostic]
        tables["site_differences"] = _on_a_grid(screen)
    return tables


def _on_a_grid(screen: Screen) -> pd.DataFrame:
    """How many sites lie at each difference and -log10 q. Untested sites are left out."""
    height = -np.log10(np.maximum(screen.q, 1e-300))
    step = np.fmax.reduce(height, initial=1) / Q_STEPS
    cells = {
        "difference": np.round(screen.difference / DIFFERENCE_STEP) * DIFFERENCE_STEP,
        "minus_log10_q": np.round(height / step) * step,
        "differential": screen.passed,
    }
    return pd.DataFrame(cells).value_counts(sort=False).reset_index(name="sites")
