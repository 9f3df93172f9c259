"""What a saved model makes of samples that it never saw, through the product's own builder and scorer.

    python benchmarks/new_patients.py refusals LAYER STUDY OTHER_STUDY...
    python benchmarks/new_patients.py confidence STUDY...

refusals     five-fold models of one layer call their held-out tumours, as they are and thinned to fewer
             reads, and the other studies' tumours
confidence   a run on four fifths of the patients calls the rest, and so do runs on other draws of them
"""

import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

import prognotype
from prognotype.core.cohort import Cohort, Profiles
from prognotype.core.splits import assign_folds, make_splits
from prognotype.prediction.saved import SavedModel, open_model
from prognotype.prediction.scorer import score_samples
from prognotype.readers.cohort.assembly import read_cohort
from prognotype.readers.study import load_study
from prognotype.simulation import write_study

DEPTHS = (2_000_000, 1_000_000, 500_000, 100_000)
DRAWS = 4
# Draws on either side of 60 events would otherwise have different numbers of groups.
THREE_GROUPS = {"compact-rsc": {"k": 3}}


def cohort_of(study: str, layers: tuple[str, ...] | None = None) -> Cohort:
    cohort = read_cohort(load_study(study)).cohort
    kept = {name: cohort.profiles.layers[name] for name in layers or cohort.profiles.layers}
    return replace(cohort, profiles=replace(cohort.profiles, layers=kept))


def model_of(cohort: Cohort, rows: np.ndarray, repeats: int) -> SavedModel:
    part = Cohort(cohort.profiles.take(rows), cohort.outcome.take(rows), pd.DataFrame())
    with tempfile.TemporaryDirectory() as scratch:
        study = write_study(part, Path(scratch, "study"), settings=THREE_GROUPS)
        prognotype.run(study, f"{scratch}/result", methods=["compact-rsc"], repeats=repeats, permutations=0)
        return open_model(f"{scratch}/result")


def thinned(profiles: Profiles, name: str, depth: int) -> Profiles:
    counts = np.nan_to_num(profiles.layers[name].values)
    shares = np.minimum(depth / counts.sum(axis=1, keepdims=True), 1)
    values = np.random.default_rng(0).binomial(counts.astype(int), shares).astype(np.float32)
    return replace(profiles, layers={name: replace(profiles.layers[name], values=values)})


def refusals(layer: str, study: str, *other_studies: str) -> None:
    cohort, rows = cohort_of(study, (layer,)), []
    others = {other: cohort_of(other, (layer,)).profiles for other in other_studies}
    patients = cohort.profiles.patients
    for split in make_splits(assign_folds(patients, cohort.outcome.event, 1), patients)[1:]:
        model, held_out = model_of(cohort, split.training, repeats=0), cohort.profiles.take(split.held_out)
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


def confidence(*studies: str) -> None:
    rows = []
    for study in studies:
        cohort, random = cohort_of(study), np.random.default_rng(0)
        order = random.permutation(len(cohort.outcome))
        new, pool = cohort.profiles.take(order[: len(order) // 5]), order[len(order) // 5 :]
        draws = [np.sort(random.permutation(pool)[: len(pool) * 4 // 5]) for _ in range(DRAWS)]
        models = [model_of(cohort, rows, repeats=3) for rows in draws]
        calls = [score_samples(model, new) for model in models]
        first = next(iter(new.layers))
        partial = [score_samples(model, replace(new, layers={first: new.layers[first]})) for model in models]
        for layers, tables in {"all": calls, "one": partial}.items():
            rows += [
                table.assign(study=study, given=layers, repeated=table["subtype"] == other["subtype"])
                for number, table in enumerate(tables)
                for other in calls[:number] + calls[number + 1 :]
            ]
    table = pd.concat(rows).dropna(subset=["confidence", "repeated"]).astype({"repeated": float})
    table["band"] = pd.cut(table["confidence"], [0, 0.6, 0.7, 0.8, 0.9, 1])
    for keys in (["study", "given"], ["study", "given", "band"]):
        groups = table.groupby(keys, observed=True)
        means = groups[["confidence", "repeated"]].mean().round(2)
        print(means.assign(calls=groups.size() // (DRAWS - 1)).to_string())


if __name__ == "__main__":
    {"refusals": refusals, "confidence": confidence}[sys.argv[1]](*sys.argv[2:])
