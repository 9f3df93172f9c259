"""Whether some patients' profiles lie apart from the rest of their cohort."""

import numpy as np

from prognotype.core.arrays import Floats, Mask

RELABELLINGS = 4999
# The profile is reduced to at most this many axes, and to one for every four patients. With nearly as many
# axes as patients, every set of patients would lie equally far from the rest.
MOST_AXES = 30
PATIENTS_PER_AXIS = 4
# An axis with less than this share of the first one's spread is rounding error of 32-bit codes.
LEAST_SPREAD = 1e-4


def shift_p(values: Floats, is_new: Mask) -> float:
    """A permutation test of Hotelling's T-squared: the mean of ``values`` (patients, columns) in the new.

    The axes are found without knowing who is new, so the test is exact. NaN if nothing varies.
    """
    spread = values.std(axis=0)
    varying = spread > 0
    if not varying.any():
        return np.nan
    standardised = (values - values.mean(axis=0))[:, varying] / spread[varying]
    scores, axis_spread, _ = np.linalg.svd(standardised, full_matrices=False)
    most_axes = max(1, min(MOST_AXES, len(values) // PATIENTS_PER_AXIS))
    whitened = scores[:, axis_spread > LEAST_SPREAD * axis_spread[0]][:, :most_axes]

    # The scores are centred and uncorrelated, so T-squared rises with the length of the new patients' sum.
    relabelled = np.random.default_rng(0).permuted(np.tile(is_new, (RELABELLINGS, 1)), axis=1)
    labellings = np.vstack([is_new, relabelled]).astype(np.float64)
    lengths = np.linalg.norm(labellings @ whitened, axis=1)
    as_far = (lengths > lengths[0]) | np.isclose(lengths, lengths[0])
    return float(as_far.mean())
