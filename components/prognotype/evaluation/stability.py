"""Whether the same patients stay together across seeds and folds. This says nothing about prognosis."""

from itertools import combinations

import numpy as np
import pandas as pd
from sklearn.metrics import adjusted_rand_score

from prognotype.core.plan import Plan
from prognotype.evaluation.calls import consensus, first_repeat, of_method, position

CONFIDENT = 0.8


def stability(plan: Plan, predictions: pd.DataFrame) -> pd.DataFrame:
    """Each method's mean adjusted Rand indices, NaN where there is no pair to compare.

    ``between_seeds`` compares the first repeat's held-out calls, or the full-cohort fits if there are none.
    ``between_folds`` compares that repeat's models on all patients, most of whom trained both.
    ``between_repeats`` compares held-out calls only, and is the stricter of the two.
    """
    rows = []
    for method in plan.methods:
        calls = of_method(predictions, method.name)
        first, held_out = first_repeat(calls), consensus(calls, "held_out")
        counted = first[first["role"] == "held_out"] if plan.repeats else calls
        confidence = counted.loc[counted["seed"].isna(), "confidence"].dropna()
        rows.append(
            {
                "method": method.name,
                "between_seeds": _mean_rand_index(counted[counted["seed"].notna()], "seed"),
                "between_folds": _mean_rand_index(first[first["seed"].isna()], "fold"),
                "between_repeats": _mean_rand_index(held_out, "repeat"),
                "mean_confidence": confidence.mean(),
                "confident_share": (confidence >= CONFIDENT).mean(),
                "k": ", ".join(map(str, sorted(calls.loc[calls["seed"].isna(), "k"].unique()))),
            }
        )
    return pd.DataFrame(rows)


def _mean_rand_index(calls: pd.DataFrame, between: str) -> float:
    labels = calls.assign(label=pd.factorize(position(calls))[0])
    columns = labels.pivot(index="row", columns=between, values="label").to_numpy(dtype=float).T
    indices = []
    for one, other in combinations(columns, 2):
        both = ~np.isnan(one + other)
        if both.sum() > 1:
            indices.append(adjusted_rand_score(one[both].astype(int), other[both].astype(int)))
    return float(np.mean(indices)) if indices else np.nan
