"""Why ae-rc's silhouette is far below the paper's.

python benchmarks/rc_silhouette.py LIHC_STUDY
"""

import sys

import numpy as np
from folds import method_named

from prognotype.core.fitted import Features
from prognotype.methods.base import Job
from prognotype.readers.cohort.assembly import read_cohort
from prognotype.readers.study import load_study
from prognotype.statistics.silhouette import silhouette

PAPER_WIDTH, PAPER_METHYLATION_SHARE = 35_024, 0.56


def rc_silhouette(study: str) -> None:
    """ae-rc's silhouette as published, with a lighter penalty, and with columns repeated to its width."""
    cohort = read_cohort(load_study(study)).cohort
    features, _ = method_named("ae-rc").fit_recipe(cohort.profiles, {}).apply(cohort.profiles)
    methylation = features.layers["methylation"]
    others = np.hstack([values for name, values in features.layers.items() if name != "methylation"])
    columns = np.arange(PAPER_WIDTH)
    split = round(PAPER_METHYLATION_SHARE * PAPER_WIDTH)
    layers = {
        "a": methylation.take(columns[:split], 1, mode="wrap"),
        "b": others.take(columns[split:], 1, mode="wrap"),
    }
    wide = Features(layers=layers, covariates=features.covariates)
    for inputs, penalty, seeds in ((features, 1e-3, 3), (features, 1e-4, 3), (wide, 1e-3, 1)):
        method, scores = method_named("ae-rc", penalty=penalty), []
        for seed in range(seeds):
            embedding = method.fit(Job(inputs, cohort.outcome, seed)).encoder.encode(inputs)
            labels = method.cluster(embedding, cohort.outcome, seed).assign(embedding).subtype
            scores.append(round(silhouette(embedding.codes, labels), 2))
        print(f"{inputs.joined().shape[1]} features, penalty {penalty}: {scores}", flush=True)


if __name__ == "__main__":
    rc_silhouette(sys.argv[1])
