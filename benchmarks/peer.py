"""The peer: MOFA with 15 factors and a Cox model of them, cross-validated.

    python benchmarks/peer.py FILE

It runs in an environment of its own, which `make benchmark` makes. FILE is written by speed.py. Prints the
seconds after its imports, and the held-out C.
"""

import contextlib
import io
import sys
import time

import numpy as np
import pandas as pd
from lifelines import CoxPHFitter
from lifelines.utils import concordance_index
from mofapy2.run.entry_point import entry_point

FACTORS = 15
LARGEST_Z = 5


def standardised(values: np.ndarray, training: np.ndarray) -> np.ndarray:
    """Z-scores of the features that vary in training, clipped, with gaps at the mean."""
    mean, spread = np.nanmean(values[training], axis=0), np.nanstd(values[training], axis=0)
    return np.nan_to_num((values - mean)[:, spread > 0] / spread[spread > 0]).clip(-LARGEST_Z, LARGEST_Z)


def factors(layers: list[np.ndarray], training: np.ndarray) -> np.ndarray:
    """Everyone's factors. MOFA cannot place a new patient, so all are projected on its weights."""
    with contextlib.redirect_stdout(io.StringIO()):
        mofa = entry_point()
        mofa.set_data_matrix([[values[training]] for values in layers], ["gaussian"] * len(layers))
        mofa.set_model_options(factors=FACTORS)
        mofa.set_train_options(convergence_mode="fast", seed=0, quiet=True)
        mofa.build()
        mofa.run()
    weights = np.vstack([view["E"] for view in mofa.model.nodes["W"].getExpectations()])
    return np.hstack(layers) @ np.linalg.pinv(weights).T


if __name__ == "__main__":
    study, c_indices = dict(np.load(sys.argv[1])), []
    started = time.perf_counter()
    outcome = pd.DataFrame({"time": study["time"], "event": study["event"]})
    for training in study["training"]:
        layers = [standardised(study[name], training) for name in study if name.startswith("layer")]
        table = pd.DataFrame(factors(layers, training)).join(outcome)
        cox, held_out = CoxPHFitter(penalizer=0.1).fit(table[training], "time", "event"), table[~training]
        risk = cox.predict_log_partial_hazard(held_out)
        c_indices.append(concordance_index(held_out["time"], -risk, held_out["event"]))
    print(time.perf_counter() - started, np.mean(c_indices))
