"""Whether `confidence` is how often a model of separate patients repeats a call.

    python benchmarks/confidence.py METHOD DRAWS STUDY...

In each draw a sixth of a study is set aside, and the rest is cut into two cohorts that share nobody. A model
of the mRNA of each calls the patients who were set aside.
"""

import sys

import numpy as np
import pandas as pd
from quick_models import read, saved_model

from prognotype.core.cohort import Outcome, Profiles
from prognotype.methods.vote import match_labels
from prognotype.prediction.scorer import score_samples

BANDS = [0, 0.45, 0.55, 0.7, 0.85, 1]


def compared_calls(method: str, profiles: Profiles, outcome: Outcome, draw: int) -> pd.DataFrame:
    order = np.random.default_rng(draw).permutation(len(outcome))
    new, rest = np.split(order, [len(order) // 6])
    models = [
        saved_model(method, profiles.take(half), outcome.take(half), 1) for half in np.array_split(rest, 2)
    ]
    tables = [score_samples(model, profiles.take(new)) for model in models]
    called = tables[0]["reason"].isna() & tables[1]["reason"].isna()
    first, second = (table["subtype"][called].to_numpy(int) for table in tables)
    if method.endswith("kmeans"):
        # Clusters have no order that two cohorts would share.
        second = match_labels(second, first, 1 + max(first.max(), second.max()))[second]
    return pd.concat([table.loc[called, ["confidence"]].assign(repeated=first == second) for table in tables])


def summary(calls: pd.DataFrame, by: pd.Series) -> str:
    with_confidence = calls["confidence"].notna()
    table = calls[with_confidence].groupby(by, observed=True)[["confidence", "repeated"]].mean()
    table = table.reindex(by.dropna().drop_duplicates().sort_values())
    table["share_with_confidence"] = with_confidence.groupby(by, observed=True).mean()
    table["repeated_without"] = calls[~with_confidence].groupby(by, observed=True)["repeated"].mean()
    return table.assign(calls=by.value_counts()).round(2).to_string()


def main(method: str, draws: str, *studies: str) -> None:
    parts = []
    for study in studies:
        profiles, outcome = read(study, "mrna")
        for draw in range(int(draws)):
            parts.append(compared_calls(method, profiles, outcome, draw).assign(study=study))
    calls = pd.concat(parts, ignore_index=True)
    print(summary(calls, calls["study"]))
    print(summary(calls, pd.cut(calls["confidence"], BANDS)))
    print(calls.dropna()[["confidence", "repeated"]].mean().round(3).to_string())


if __name__ == "__main__":
    main(*sys.argv[1:])
