from itertools import combinations

import numpy as np
import pytest

from prognotype.statistics.drift import shift_p


def hotelling(values, is_new):
    """The textbook statistic, with the pooled covariance, less its constant factor."""
    groups = values[is_new], values[~is_new]
    difference = groups[0].mean(axis=0) - groups[1].mean(axis=0)
    pooled = sum((len(group) - 1) * np.cov(group.T) for group in groups)
    return difference @ np.linalg.solve(pooled, difference)


def test_p_is_that_of_every_relabelling_of_the_textbook_statistic():
    values = np.random.default_rng(0).normal(size=(13, 3)) @ [[5, 1, 0], [0, 1, 1], [0, 0, 0.1]]
    values[:4, 1] += 1.5
    statistics = [hotelling(values, np.isin(range(13), new)) for new in combinations(range(13), 4)]
    exact = np.mean(np.array(statistics) >= statistics[0])
    assert shift_p(values, np.arange(13) < 4) == pytest.approx(exact, abs=0.015)


def test_constant_and_repeated_columns_change_nothing():
    values = np.random.default_rng(1).normal(size=(40, 2))
    is_new = np.arange(40) < 6
    padded = np.column_stack([values, np.ones(40), values[:, 0]])
    assert shift_p(padded, is_new) == shift_p(values, is_new)
    assert np.isnan(shift_p(np.ones((40, 2)), is_new))
