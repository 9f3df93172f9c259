import tracemalloc

import numpy as np
import pytest

from prognotype.core.cohort import has_layer


@pytest.mark.parametrize("features", [0, 1, 15, 16, 17, 200])
def test_one_value_anywhere_means_that_a_patient_has_the_layer(features):
    values = np.where(np.eye(features + 1, features), 1, np.nan)
    assert has_layer(values).tolist() == [True] * features + [False]


def test_a_masked_first_probe_does_not_cost_a_copy_of_the_layer():
    values = np.ones((100, 10_000), np.float32)
    values[:, 0] = np.nan
    tracemalloc.start()
    present = has_layer(values)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert present.all()
    assert peak < values.nbytes / 10
