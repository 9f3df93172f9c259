"""The default model of each cohort, validated with no option in every other cohort of its family.

    python benchmarks/other_platforms.py FAMILIES MODELS

FAMILIES has a folder per cancer, and in it a folder per cohort with a study.yaml. Each cohort's model is
kept under MODELS, and is not trained again.
"""

import sys
from itertools import permutations
from pathlib import Path

import numpy as np
import pandas as pd

from prognotype.core.plan import RunOptions
from prognotype.evaluation.validation import ValidationRequest, validate_saved_model
from prognotype.stages.cluster import cluster, consensus
from prognotype.stages.ingest import ingest
from prognotype.stages.preprocess import preprocess
from prognotype.stages.train import train

METHOD = "compact-rsc"
COLUMNS = ["patients", "no_calls", "events", "share", "scaling", "c_index"]


def model_of(study: Path, models: Path) -> Path:
    """The model that a run saves. Its folds, shuffles, biology and report have no part in that."""
    folder = models / study.parent.name
    cohort, features, subtypes = folder / "cohort", folder / "features", folder / "subtypes"
    if not subtypes.exists():
        plan = ingest(str(study), RunOptions(methods=(METHOD,), repeats=0, permutations=0), cohort)
        preprocess(cohort, features)
        (replicate,) = plan.replicates
        train(cohort, features, replicate.id, folder / "train")
        cluster(cohort, folder / "train", folder / "cluster")
        consensus(cohort, [folder / "cluster"], subtypes)
    return subtypes / "models" / METHOD


def main(families: Path, models: Path) -> None:
    rows = []
    for family in sorted(folder for folder in families.iterdir() if folder.is_dir()):
        for trained, tested in permutations(sorted(family.glob("*/study.yaml")), 2):
            request = ValidationRequest(str(model_of(trained, models)), (str(tested),))
            estimates = validate_saved_model(request).tables["external"].iloc[0]
            pair = {"family": family.name, "trained": trained.parent.name, "tested": tested.parent.name}
            rows.append(pair | estimates[COLUMNS].to_dict())
    table = pd.DataFrame(rows)
    print(table.round(3).to_string(index=False))

    judged = table.dropna(subset="c_index")
    means = {
        family: np.average(pairs["c_index"], weights=pairs["events"])
        for family, pairs in judged.groupby("family")
    }
    print(f"{len(judged)} of {len(table)} pairs have an estimate.")
    print(pd.Series(means | {"mean": np.mean(list(means.values()))}).round(3).to_string())


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
