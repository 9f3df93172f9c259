"""Counts of the fits and replicates that gave nothing, with their reasons."""

import numpy as np
import pandas as pd

from prognotype.core.plan import Plan
from prognotype.evaluation.calls import of_method


def failed_fits(fits: pd.DataFrame) -> pd.DataFrame:
    """A row per method, kind of fit and reason: how many ``failed`` of that kind's ``fits``."""
    seeded = fits[fits["seed"].notna()]
    kind = np.select([seeded["shuffle"] > 0, seeded["repeat"].isna()], ["shuffled", "full cohort"], "fold")
    seeded = seeded.assign(kind=kind.astype(object))
    seeded["fits"] = seeded.groupby(["method", "kind"])["shuffle"].transform("size")
    counts = seeded.groupby(["method", "kind", "failure"], sort=False, as_index=False)
    return counts.agg(failed=("fits", "size"), fits=("fits", "first")).rename(columns={"failure": "reason"})


def replicate_outcomes(plan: Plan, fits: pd.DataFrame) -> pd.DataFrame:
    """A row per replicate, on the observed outcomes. It has ``failed`` when none of those fits survived."""
    rows = []
    for replicate in plan.replicates:
        observed = of_method(fits, replicate.method).query("seed in @replicate.seeds and shuffle == 0")
        reasons = observed["failure"].dropna()
        devices = ", ".join(sorted(observed["device"].dropna().unique()))
        rows.append(
            {"replicate": replicate.id, "method": replicate.method, "device": devices}
            | {"fits": len(observed), "failed_fits": len(reasons), "failed": len(reasons) == len(observed)}
            | {"reason": reasons.mode().iloc[0] if len(reasons) else None}
        )
    return pd.DataFrame(rows)
