from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from prognotype.statistics.pooling import pool

R = pd.read_csv(Path(__file__).parent / "data/pooling_expected.tsv", sep="\t", comment="#", index_col="case")


@pytest.mark.parametrize(
    ("case", "widest"), [("unlike", "knha"), ("two", "knha"), ("agreeing", "usual"), ("uneven", "jackknife")]
)
def test_pooling_agrees_with_metafor(case, widest):
    expected = R.loc[case]
    pooled = pool(*(np.array(expected[name].split(","), float) for name in ("values", "errors")))
    for name in ("value", "between", "heterogeneity"):
        assert getattr(pooled, name) == pytest.approx(expected[name])
    assert pooled.upper == pytest.approx(expected[f"{widest}_upper"])
    assert pooled.upper - pooled.value == pytest.approx(pooled.value - pooled.lower)
    if widest != "jackknife":
        assert pooled.prediction_upper == pytest.approx(expected["prediction_upper"], nan_ok=True)


@pytest.mark.parametrize("errors", [(0.13, 0.13), (0.06, 0.3), (0.06, 0.25, 0.25)])
def test_the_interval_holds_its_level_with_a_few_unlike_cohorts(errors):
    errors = np.array(errors)
    trials = np.random.default_rng(0).normal(0, np.hypot(errors, 0.3), (1000, len(errors)))
    intervals = [pool(values, errors) for values in trials]
    assert np.mean([one.lower < 0 < one.upper for one in intervals]) > 0.935


def test_one_cohort_keeps_its_own_interval():
    assert pool(np.array([1.0]), np.array([0.5]))[:3] == pytest.approx((1, 0.02, 1.98), abs=1e-3)
