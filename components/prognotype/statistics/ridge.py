"""The Cox model under a ridge penalty. lifelines fits the same model, too slowly for thousands of refits."""

import numpy as np

from prognotype.core.arrays import Floats
from prognotype.core.cohort import Outcome
from prognotype.core.threads import blas_threads

MAX_ITERATIONS = 50
TOLERANCE = 1e-8


@blas_threads(1)
def ridge_cox(x: Floats, outcome: Outcome, penalty: float, offset: Floats | None = None) -> Floats:
    """Ridge Cox coefficients for ``x`` (patients, columns), in log hazard per unit.

    They minimise the summed Breslow loss plus ``penalty / 2`` times their squares. ``offset``, (patients,),
    is a part of the log hazard that is already known.
    """
    order = np.argsort(-outcome.time, kind="stable")
    x, time, event = x[order].astype(np.float64), -outcome.time[order], outcome.event[order]
    # Latest first, so each event's risk set is the rows up to its end.
    ends = np.searchsorted(time, time[event], side="right") - 1
    known = 0 if offset is None else offset[order]
    ridge = penalty * np.eye(x.shape[1])

    def evaluate(beta: Floats) -> tuple[float, Floats, Floats]:
        predictor = x @ beta + known
        predictor = np.maximum(predictor - predictor.max(initial=-np.inf), -600)
        hazard = np.exp(predictor)
        totals = np.cumsum(hazard)[ends]
        return np.sum(np.log(totals) - predictor[event]) + penalty * beta @ beta / 2, hazard, totals

    beta = np.zeros(x.shape[1])
    loss, hazard, totals = evaluate(beta)
    for _ in range(MAX_ITERATIONS):
        expected = hazard * np.cumsum(np.bincount(ends, 1 / totals, len(x))[::-1])[::-1]
        means = np.cumsum(hazard[:, None] * x, axis=0)[ends] / totals[:, None]
        gradient = x.T @ (expected - event) + penalty * beta
        step = np.linalg.solve((x.T * expected) @ x - means.T @ means + ridge, gradient)
        if gradient @ step < TOLERANCE:
            return beta - step
        while (trial := evaluate(beta - step))[0] > loss:
            step /= 2
        beta, (loss, hazard, totals) = beta - step, trial
    return beta
