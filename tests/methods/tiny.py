"""A small cohort that every method can be fitted on, and the settings that make each one quick."""

from prognotype.simulation import Scenario, simulate

NETWORK = {"hidden": 16, "bottleneck": 4, "epochs": 3}
FEW_K = {"max_k": 3}
SETTINGS = {
    **dict.fromkeys(("ae-rc", "ae-rs", "ae-rsc"), NETWORK),
    **dict.fromkeys(("ae-bce", "ae-mse"), NETWORK | {"unit_p": 1}),
    **dict.fromkeys(("dae", "ae-plain"), FEW_K | {"hidden": [16, 8], "epochs": 3}),
    **dict.fromkeys(("kmeans", "hierarchical", "kpca-kmeans", "icluster"), FEW_K),
    "consensus": FEW_K | {"resamples": 20},
    "sparse-kmeans": FEW_K | {"permutations": 2},
    # Under these boundaries, the few patients of one fold still fill every class.
    "methylation-svm": {"high_days": 1200, "low_days": 2100, "inner_folds": 2, "cox_p": 0.3, "candidates": 4},
}


def cohort(**changes):
    return simulate(Scenario(patients=96, features=(60, 30, 40), **changes)).cohort
