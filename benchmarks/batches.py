"""Whether the default preset's models follow a declared batch, and what removing it costs.

python benchmarks/batches.py STUDY.yaml [METHOD...]

Each feature of the study's mRNA is shifted between batches, by a normal amount of the given size in its own
standard deviations. The first batch holds 70% of the patients with an event and 40% of the others, unless
there are many. Figures are of held-out patients, and are means over two draws of the batches.
"""

import sys
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from folds import method_named

from prognotype.core.arrays import Floats, Integers
from prognotype.core.cohort import Outcome, Profiles
from prognotype.core.fitted import Calls
from prognotype.core.splits import Split, assign_folds, make_splits
from prognotype.core.strata import batch_strata
from prognotype.methods.base import Job, Method
from prognotype.readers.cohort.assembly import read_cohort
from prognotype.readers.study import load_study
from prognotype.statistics.association import adjusted_rand_index
from prognotype.statistics.strata import stratum_means

METHODS = ("compact-rsc", "ridge-cox", "panel", "compact-rsc+clinical", "pca-kmeans")
# The number of batches, and the size of the shift.
CASES = ((2, 0.0), (2, 1.0), (20, 0.0), (20, 0.5))
DRAWS = 2


def drawn_batches(event: Any, count: int, random: np.random.Generator) -> Integers:
    if count == 2:
        return (random.random(len(event)) >= np.where(event, 0.7, 0.4)).astype(int)
    return random.integers(count, size=len(event))


def shifted(profiles: Profiles, batches: Integers, size: float, random: np.random.Generator) -> Profiles:
    mrna = profiles.layers["mrna"]
    shifts = random.normal(0, size / np.sqrt(2), (batches.max() + 1, len(mrna.features)))
    values = mrna.values + (shifts[batches] * np.nanstd(mrna.values, axis=0)).astype(np.float32)
    return replace(profiles, layers={"mrna": replace(mrna, values=values)})


def calls_of(method: Method[Any], profiles: Profiles, outcome: Outcome, split: Split, cache: dict) -> Calls:
    """Everyone's calls by a fit to the split's training patients. ``cache`` keeps the fitted recipes."""
    key, rows = (method.recipe_key, split.fold), split.training
    if key not in cache:
        recipe = method.fit_recipe(profiles.take(rows), {})
        cache[key] = recipe, recipe.apply(profiles)[0]
    recipe, features = cache[key]
    taught = calls_of(method.teacher, profiles, outcome, split, cache).take(rows) if method.teacher else None
    job = Job(features.take(rows), outcome.take(rows), 0, recipe, cohort_size=len(outcome), teacher=taught)
    encoder = method.fit(job).encoder
    left_out = recipe.leave_one_out(features, rows).take(rows) if recipe.reduces else job.features
    return method.cluster(encoder.encode(left_out), job.outcome, 0).assign(encoder.encode(features))


def c_within(risk: Floats, outcome: Outcome, batches: Integers) -> float:
    """Harrell's C over the pairs of patients who share a batch."""
    pairs = outcome.event[:, None] & (outcome.time[:, None] < outcome.time) & (batches[:, None] == batches)
    return float(np.sign(risk[:, None] - risk)[pairs].mean() + 1) / 2


def correlation(risk: Floats, batches: Integers) -> float:
    """With two batches it is Pearson's. With more it is the correlation ratio, less its part from chance."""
    count = len(np.unique(batches))
    unexplained = 1 - stratum_means(risk, batches).var() / risk.var()
    if count > 2:
        unexplained *= (len(risk) - 1) / (len(risk) - count)
    return float(np.sqrt(max(0, 1 - unexplained)))


def main(study: str, *methods: str) -> None:
    cohort = read_cohort(load_study(study)).cohort
    patients, outcome = cohort.profiles.patients, cohort.outcome
    splits = make_splits(assign_folds(patients, outcome.event, 1), patients)[1:]
    rows = []
    for (count, size), draw in ((case, draw) for case in CASES for draw in range(DRAWS)):
        random = np.random.default_rng(draw)
        batches = drawn_batches(outcome.event, count, random)
        profiles, cache = shifted(cohort.profiles, batches, size, random), {}
        for declared, strata in {False: None, True: batch_strata(pd.Series(batches))}.items():
            for name in methods or METHODS:
                risk, group = np.zeros(len(outcome)), np.zeros(len(outcome), dtype=int)
                for split in splits:
                    calls = calls_of(
                        method_named(name), profiles, replace(outcome, strata=strata), split, cache
                    )
                    risk[split.held_out] = calls.risk[split.held_out]
                    group[split.held_out] = calls.subtype[split.held_out]
                row = {"method": name, "batches": count, "shift": size, "declared": declared}
                row["C within"] = c_within(risk, outcome, batches)
                row["correlation"] = correlation(risk, batches)
                row["ARI of groups"] = adjusted_rand_index(group, batches)
                rows.append(row)
    print(pd.DataFrame(rows).groupby(["method", "batches", "shift", "declared"]).mean().round(3).to_string())


if __name__ == "__main__":
    main(*sys.argv[1:])
