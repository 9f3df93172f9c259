"""What a risk score means: its place among the training patients, and the chance of no event."""

from typing import Self

import numpy as np

from prognotype.core.arrays import Floats
from prognotype.core.cohort import Outcome
from prognotype.core.fitted import Fitted
from prognotype.prediction.confidence import Confidence
from prognotype.statistics.ridge import ridge_cox

PERCENTILES = np.linspace(0, 100, 201)
SLOPE_PENALTY = 1e-3
# Scores this close are the same score, computed in another batch.
TIE = 1e-6


class Survival(Fitted):
    """A Cox model of held-out scores: its ``slope``, and per horizon an average score's summed hazard."""

    slope: float
    hazards: Floats

    @classmethod
    def fit(cls, scores: Floats, outcome: Outcome, days: list[float]) -> Self:
        """``scores`` are centred. One that ran against survival gets no weight, and is never flipped."""
        from prognotype.statistics.horizons import event_probability  # Loads SciPy, unlike predict.

        slope = max(0.0, float(ridge_cox(scores[:, None], outcome, SLOPE_PENALTY)[0]))
        chances = np.array([event_probability(np.zeros(1), slope * scores, outcome, day)[0] for day in days])
        return cls(slope=slope, hazards=-np.log1p(-chances))


class RiskScale(Fitted):
    """For scores made from ``layers``. ``quantiles`` and ``mean`` are those of the training patients' scores.

    ``agreement`` is, for a subset of the model's layers, the probability of the call that all would give.
    """

    layers: tuple[str, ...]
    quantiles: Floats
    mean: float
    survival: Survival | None
    agreement: Confidence | None = None

    @classmethod
    def fit(
        cls,
        layers: tuple[str, ...],
        training: Floats,
        survival: Survival | None,
        agreement: Confidence | None = None,
    ) -> Self:
        """``training`` holds the training patients' leave-one-out scores, (patients,)."""
        quantiles, mean = np.percentile(training, PERCENTILES), float(training.mean())
        return cls(layers=layers, quantiles=quantiles, mean=mean, survival=survival, agreement=agreement)

    def percentile(self, risk: Floats) -> Floats:
        """Tied patients count one half."""
        below, up_to = (np.interp(risk + step, self.quantiles, PERCENTILES) for step in (-TIE, TIE))
        return (below + up_to) / 2

    def event_free(self, risk: Floats) -> Floats | None:
        """Patients by horizons. None if no held-out patient was scored from these layers."""
        if self.survival is None:
            return None
        relative = np.exp(np.minimum(self.survival.slope * (risk - self.mean), 50))
        return np.exp(-np.outer(relative, self.survival.hazards))
