"""The multivariable Cox model against R's survival package. data/cox_model.R made the answers."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from prognotype.core.cohort import Outcome
from prognotype.statistics.cox_model import CoxModel
from prognotype.statistics.global_test import global_z

DATA = Path(__file__).parent / "data"
COHORT = pd.read_table(DATA / "survival_cohort.tsv")
R = pd.read_table(DATA / "cox_model_expected.tsv", comment="#", index_col="ties")
OUTCOME = Outcome(
    COHORT["time"].to_numpy(float), COHORT["event"].to_numpy() == 1, COHORT["stratum"].to_numpy()
)
TERMS = ["x", "age", "binary"]
X = COHORT[TERMS].to_numpy()


@pytest.mark.parametrize("ties", ["efron", "breslow"])
def test_strata_an_offset_and_a_penalty_together(ties):
    model = CoxModel.fit(X, OUTCOME, 7, COHORT["risk"].to_numpy(), ties)
    penalty = 7 / 2 * np.square(model.coefficients).sum()
    assert_allclose(model.coefficients, R.loc[ties, TERMS], rtol=1e-7)
    assert_allclose(penalty - model.loss, R.loc[ties, "log_likelihood"], rtol=1e-9)
    assert_allclose(model.residuals()[:10], R.loc[ties].filter(like="residual"), rtol=1e-6)


def test_a_stratum_may_have_any_level_of_each_column_and_any_pace_of_events():
    moved = X + 50 * OUTCOME.strata[:, None]
    paced = Outcome(OUTCOME.time * 10.0**OUTCOME.strata, OUTCOME.event, OUTCOME.strata)
    assert_allclose(CoxModel.fit(moved, paced, 1).coefficients, CoxModel.fit(X, OUTCOME, 1).coefficients)


def test_the_global_test_sees_nothing_in_columns_that_only_tell_strata_apart():
    random = np.random.default_rng(0)
    strata = np.arange(200) % 2
    x = random.normal(size=(200, 40)) + np.outer(strata, random.normal(size=40))
    time, event = random.exponential(np.exp(-1.5 * strata)), np.ones(200, dtype=bool)
    assert global_z(x, x[:, :0], Outcome(time, event)) > 10
    assert abs(global_z(x, x[:, :0], Outcome(time, event, strata))) < 2.5
