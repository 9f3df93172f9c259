"""Ridge Cox regression, as the methods fit it."""

from prognotype.core.arrays import Floats
from prognotype.core.cohort import Outcome
from prognotype.core.threads import blas_threads
from prognotype.statistics.cox_model import CoxModel


@blas_threads(1)
def ridge_cox(x: Floats, outcome: Outcome, penalty: float, offset: Floats | None = None) -> Floats:
    """The coefficients of a ``CoxModel`` of ``x`` (patients, columns), in log hazard per unit.

    Ties are Breslow's, as in the networks' loss.
    """
    return CoxModel.fit(x, outcome, penalty, offset, ties="breslow").coefficients
