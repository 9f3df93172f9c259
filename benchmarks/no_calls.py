"""Measures what lies behind the rules of ``predict``, on held-out patients of the given studies.

    python benchmarks/no_calls.py STUDY...

Each study's first fold is held out of a ridge-cox model. No external cohort is read.
"""

import sys
from dataclasses import replace

import numpy as np
import pandas as pd

from prognotype.core.cohort import Cohort, Layer
from prognotype.core.splits import assign_folds, make_splits
from prognotype.methods.base import Job
from prognotype.methods.linear_cox import RidgeCox, RidgeSettings
from prognotype.prediction.reference import Reference
from prognotype.readers.cohort.assembly import read_cohort
from prognotype.readers.study import load_study

COVERAGES = (0.95, 0.9, 0.8, 0.7, 0.5, 0.3)
DRAWS = 5
MISTAKES = {
    "log": {"unlogged": np.exp2},
    "zscore": {"unlogged": lambda x: np.exp2(np.minimum(x, 30))},
    "linear": {"logged": lambda x: np.log2(x + 1)},
    "counts": {"logged": lambda x: np.log2(x + 1)},
    "beta": {"M-values": lambda x: np.log2((x + 1e-3) / (1.001 - x))},
}


def measure(cohort: Cohort) -> tuple[list[dict], list[dict]]:
    profiles, outcome = cohort.profiles, cohort.outcome
    split = make_splits(assign_folds(profiles.patients, outcome.event, 1), profiles.patients)[1]
    method, random = RidgeCox(RidgeSettings()), np.random.default_rng(0)
    coverage_rows, scale_rows = [], []
    for name, layer in profiles.layers.items():
        alone = replace(profiles, layers={name: layer})
        training, held_out = alone.take(split.training), alone.take(split.held_out)
        recipe = method.recipe.fit(training)
        features, known = recipe.apply(training)[0], outcome.take(split.training)
        encoder = method.fit(Job(features, known, 0)).encoder
        subtyper = method.cluster(encoder.encode(features), known, 0)
        whole = subtyper.assign(encoder.encode(recipe.apply(held_out)[0]))
        for coverage in np.repeat(COVERAGES, DRAWS):
            kept, new = random.random(len(layer.features)) < coverage, held_out.layers[name]
            fewer = replace(new, features=new.features[kept], values=new.values[:, kept])
            calls = subtyper.assign(encoder.encode(recipe.apply(replace(held_out, layers={name: fewer}))[0]))
            coverage_rows.append(
                {"coverage": coverage, "same_group": np.mean(calls.subtype == whole.subtype)}
                | {"slope": np.polyfit(whole.risk, calls.risk, 1)[0]}
                | {"correlation": np.corrcoef(whole.risk, calls.risk)[0, 1]}
            )
        kept_features = recipe.filters[name]
        reference = Reference.fit(training.layers[name].select(kept_features.features))
        scale_rows += _off_scale(name, layer, reference, recipe.select(name, held_out))
    return coverage_rows, scale_rows


def _off_scale(name: str, layer: Layer, reference: Reference, values: np.ndarray) -> list[dict]:
    rows = []
    for given, change in ({"right": np.copy} | MISTAKES[layer.scale]).items():
        reasons = reference.check(change(values), np.ones(values.shape[1], dtype=bool)).reasons
        rows.append({"layer": name, "scale": layer.scale, "given": given, "samples": len(values)})
        rows[-1]["no_call"] = int(pd.notna(reasons).sum())
    return rows


def main(studies: list[str]) -> None:
    coverage, scale = [], []
    for study in map(load_study, studies):
        coverage_rows, scale_rows = measure(read_cohort(study).cohort)
        coverage += coverage_rows
        scale += [{"study": study.name} | row for row in scale_rows]
    print(pd.DataFrame(coverage).groupby("coverage").mean().round(3)[::-1].to_string())
    print(pd.DataFrame(scale).to_string(index=False))
    print(pd.DataFrame(scale).groupby("given")[["samples", "no_call"]].sum().to_string())


if __name__ == "__main__":
    main(sys.argv[1:])
