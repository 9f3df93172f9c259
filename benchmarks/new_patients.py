"""Which samples a saved model refuses, through the product's own builder and scorer.

    python benchmarks/new_patients.py LAYER STUDY OTHER_STUDY...

Five-fold ridge-cox models of one layer call their held-out tumours, as they are and thinned to fewer reads,
and the other studies' tumours.
"""

import sys
from dataclasses import replace

import numpy as np
import pandas as pd
from quick_models import read, saved_model

from prognotype.core.cohort import Profiles
from prognotype.core.splits import assign_folds, make_splits
from prognotype.prediction.scorer import score_samples

DEPTHS = (2_000_000, 1_000_000, 500_000, 100_000)


def thinned(profiles: Profiles, name: str, depth: int) -> Profiles:
    counts = np.nan_to_num(profiles.layers[name].values)
    shares = np.minimum(depth / counts.sum(axis=1, keepdims=True), 1)
    values = np.random.default_rng(0).binomial(counts.astype(int), shares).astype(np.float32)
    return replace(profiles, layers={name: replace(profiles.layers[name], values=values)})


def refusals(layer: str, study: str, *other_studies: str) -> None:
    training, outcome = read(study, layer)
    others = {other: read(other, layer)[0] for other in other_studies}
    patients = training.patients
    rows = []
    for split in make_splits(assign_folds(patients, outcome.event, 1), patients)[1:]:
        model = saved_model("ridge-cox", training.take(split.training), outcome.take(split.training))
        held_out = training.take(split.held_out)
        whole = score_samples(model, held_out)["subtype"]
        rows.append(pd.DataFrame({"samples": "held out", "called": whole.notna()}))
        for other, profiles in others.items():
            rows.append(
                pd.DataFrame({"samples": other, "called": score_samples(model, profiles)["risk"].notna()})
            )
        for depth in DEPTHS if held_out.layers[layer].scale == "counts" else ():
            calls = score_samples(model, thinned(held_out, layer, depth))["subtype"]
            changed = (calls != whole).fillna(False)
            rows.append(
                pd.DataFrame({"samples": f"{depth:,} reads", "called": calls.notna(), "changed": changed})
            )
    print(pd.concat(rows).set_index("samples").astype(float).groupby("samples", sort=False).mean().round(3))


if __name__ == "__main__":
    refusals(*sys.argv[1:])
