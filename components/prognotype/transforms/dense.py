"""The forward pass of a trained encoder in NumPy, so that nothing after training needs TensorFlow."""

from typing import Literal

import numpy as np

from prognotype.core.arrays import Floats
from prognotype.core.fitted import Fitted

# A wide matrix is never copied whole into double precision.
INPUTS_AT_ONCE = 1024


class DenseStack(Fitted):
    """Dense layers that share one activation."""

    weights: tuple[Floats, ...]
    biases: tuple[Floats, ...]
    activation: Literal["sigmoid", "tanh"]

    def apply(self, values: Floats) -> Floats:
        """In double precision: under a strong L1 penalty, patients' codes differ only in late digits."""
        activate = _sigmoid if self.activation == "sigmoid" else np.tanh
        for weight, bias in zip(self.weights, self.biases, strict=True):
            blocks = [slice(start, start + INPUTS_AT_ONCE) for start in range(0, len(weight), INPUTS_AT_ONCE)]
            values = activate(sum(values[:, one].astype(np.float64) @ weight[one] for one in blocks) + bias)
        return values


def _sigmoid(values: Floats) -> Floats:
    """Through tanh, which cannot overflow and spares a new patient's call the import of SciPy."""
    return 0.5 + 0.5 * np.tanh(values / 2)
