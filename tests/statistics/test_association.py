import numpy as np
import pandas as pd
import pytest
from scipy.stats import fisher_exact
from sklearn.metrics import adjusted_rand_score

from prognotype.statistics.association import (
    adjusted_rand_index,
    categorical_association,
    matches_a_group,
    numeric_association,
)

GROUPS = np.repeat([0, 1], 50)


def test_cramer_s_v_of_a_worked_table():
    # The table (40, 10; 10, 40) has a squared phi of 0.36. The correction takes 1/99 from it and from 1.
    levels = np.repeat([0, 1, 0, 1], [40, 10, 10, 40])
    assert categorical_association(GROUPS, levels).effect == pytest.approx(
        np.sqrt((0.36 - 1 / 99) / (98 / 99))
    )


def test_a_sparse_table_gets_a_simulated_p_near_the_exact_one():
    found = categorical_association(GROUPS, np.repeat([0, 1, 0, 1], [49, 1, 44, 6]))
    assert found.test == "chi-square, simulated"
    assert found.p == pytest.approx(fisher_exact([[49, 1], [44, 6]]).pvalue, abs=0.015)


def test_many_unrelated_levels_do_not_make_a_large_effect():
    random = np.random.default_rng(0)
    groups = random.integers(2, size=300)
    assert (
        np.mean([categorical_association(groups, random.integers(40, size=300)).effect for _ in range(10)])
        < 0.12
    )


def test_groups_that_split_a_number_in_half_explain_three_quarters_of_its_ranks():
    assert numeric_association(GROUPS, np.arange(100.0)).effect ** 2 == pytest.approx(0.75, abs=0.01)


def test_constants_and_identifiers_are_not_tested():
    untested = [
        categorical_association(GROUPS, 0 * GROUPS),
        categorical_association(GROUPS, np.arange(100)),
        categorical_association(GROUPS[:0], GROUPS[:0]),
        numeric_association(GROUPS, np.ones(100)),
        numeric_association(0 * GROUPS, np.arange(100.0)),
    ]
    assert np.isnan([association.p for association in untested]).all()


@pytest.mark.parametrize("levels", [1, 2, 5, 100])
def test_the_rand_index_equals_scikit_learn_s(levels):
    other = np.arange(100) * 7 % 100 * levels // 100
    for one in (GROUPS, other):
        assert adjusted_rand_index(one, other) == pytest.approx(adjusted_rand_score(one, other))


def test_a_column_matches_where_it_tells_one_group_from_the_rest():
    random = np.random.default_rng(0)
    groups = np.repeat([0, 1, 2], [100, 80, 20])
    noise = random.normal(size=200)
    assert matches_a_group(groups, pd.Series(noise + 5 * (groups == 2)))
    assert matches_a_group(groups, pd.Series(groups == 1).where(noise < 1).astype("category"))
    assert not matches_a_group(groups, pd.Series(noise + 0.7 * groups))
    assert not matches_a_group(groups, pd.Series(np.arange(200)).astype("category"))
    assert not any(matches_a_group(groups, pd.Series(random.normal(size=200))) for _ in range(50))
