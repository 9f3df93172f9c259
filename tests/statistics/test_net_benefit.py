"""Net benefit, against cases worked by hand."""

import numpy as np
import pytest

from prognotype.core.cohort import Outcome
from prognotype.statistics.horizons import net_benefit


def test_a_worked_case_with_censoring():
    outcome = Outcome(np.array([1.0, 2, 3, 3, 9, 4, 8, 9]), np.array([1, 0, 1, 0, 0, 1, 1, 0], dtype=bool))
    probability = np.array([0.9, 0.8, 0.7, 0.6, 0.5, 0.3, 0.2, 0.1])
    benefit = net_benefit(probability, outcome, 5, np.array([0.05, 0.5, 0.75, 0.85, 0.95]))
    # Everyone: survival to day 5 is 7/8 * 5/6 * 3/4 = 35/64. The first five: 4/5 * 2/3 = 8/15.
    assert benefit[0] == pytest.approx(29 / 64 - 35 / 64 * 0.05 / 0.95)
    assert benefit[1] == pytest.approx(5 / 8 * (7 / 15 - 8 / 15))
    # Of the first two, nobody is followed to day 5. The first has the event. Then nobody is treated.
    np.testing.assert_array_equal(benefit[2:], [np.nan, 1 / 8, 0])


@pytest.mark.parametrize("seed", range(3))
def test_without_censoring_it_counts_true_and_false_positives(seed):
    random = np.random.default_rng(seed)
    time, probability, thresholds = random.integers(1, 20, 60) * 1.0, random.random(60), np.array([0.2, 0.6])
    treated = probability >= thresholds[:, None]
    expected = (treated & (time <= 10)).mean(axis=1) - (treated & (time > 10)).mean(axis=1) * [0.25, 1.5]
    np.testing.assert_allclose(net_benefit(probability, Outcome(time, time > 0), 10, thresholds), expected)
