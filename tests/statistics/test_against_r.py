"""Each survival statistic against R's survival package. data/survival.R made the inputs and the answers."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from prognotype.core.cohort import Outcome
from prognotype.statistics.association import categorical_association, numeric_association
from prognotype.statistics.concordance import harrell_c, weighted_c
from prognotype.statistics.cox import score_test, univariate_cox
from prognotype.statistics.horizons import censoring_weights, event_probability, uno_c
from prognotype.statistics.kaplan_meier import kaplan_meier
from prognotype.statistics.logrank import logrank_p, observed_expected, trend_z, two_group_logrank
from prognotype.statistics.regression import fit_cox, proportional_hazards_p

DATA = Path(__file__).parent / "data"
COHORT = {name: column.to_numpy() for name, column in pd.read_table(DATA / "survival_cohort.tsv").items()}
OUTCOME = Outcome(COHORT["time"].astype(float), COHORT["event"] == 1)
LINES = [line.split("\t") for line in (DATA / "survival_expected.tsv").read_text().splitlines()[1:]]
R = {name: np.array(values, dtype=float) for name, *values in LINES}
HORIZON = 12


@pytest.mark.parametrize("column", ["x", "age", "binary"])
def test_univariate_cox_with_tied_times(column):
    x = COHORT[column][:, None].astype(float)
    fit = univariate_cox(x, OUTCOME).iloc[0]
    found = fit[["hazard_ratio", "lower", "upper", "wald_p", "score_p"]].astype(float)
    assert_allclose(found, R[f"cox_{column}"], rtol=1e-6)
    assert_allclose(score_test(x, OUTCOME), R[f"cox_{column}"][-1], rtol=1e-8)
    assert not fit["diverged"]


def test_logrank_of_three_groups():
    assert_allclose(observed_expected(COHORT["group"], OUTCOME, 3), [R["observed"], R["expected"]])
    assert_allclose(logrank_p(COHORT["group"], OUTCOME), R["logrank_p"])


def test_logrank_of_two_groups():
    assert_allclose(two_group_logrank(COHORT["binary"][:, None] == 1, OUTCOME).iloc[0], R["two_groups"])


def test_stratified_trend():
    assert_allclose(trend_z(COHORT["group"] / 2, OUTCOME, COHORT["stratum"]), R["trend_z"])


def test_harrell_c_with_tied_times_and_scores():
    assert_allclose(harrell_c(COHORT["risk"], OUTCOME), R["harrell_c"])
    weights = 1.0 + np.arange(1, len(OUTCOME) + 1) % 3
    assert_allclose(weighted_c(COHORT["risk"], OUTCOME, weights[None]), R["weighted_c"])


def test_censoring_weights():
    assert_allclose(censoring_weights(OUTCOME, OUTCOME, HORIZON), R["censoring_weights"])


def test_uno_c():
    assert_allclose(uno_c(COHORT["risk"], OUTCOME, OUTCOME, HORIZON), R["uno_c"])


def test_event_probability():
    found = event_probability(np.array([-1.0, 0, 2]), COHORT["risk"], OUTCOME, HORIZON)
    assert_allclose(found, R["event_probability"])


def test_kaplan_meier():
    curve = kaplan_meier(OUTCOME).set_index("day")
    assert_allclose(curve.loc[HORIZON, ["at_risk", "survival", "lower", "upper"]], R["kaplan_meier"])


def test_stratified_cox_and_its_proportional_hazards_test():
    design = np.column_stack([COHORT["x"], COHORT["age"], COHORT["group"] == 1, COHORT["group"] == 2])
    fit = fit_cox(design, OUTCOME, COHORT["stratum"])
    assert_allclose(fit.table().to_numpy().ravel(), R["adjusted"], rtol=1e-4)
    terms = list(np.array([[1, 0, 0, 0], [0, 1, 0, 0], [0, 0, 1, 1], [1, 1, 1, 1]], dtype=bool))
    found = proportional_hazards_p(design, fit, OUTCOME, terms)
    assert_allclose(found, R["proportional_p"], rtol=1e-4)


def test_associations():
    assert_allclose(categorical_association(COHORT["group"], COHORT["binary"]).p, R["chi_square_p"])
    assert_allclose(numeric_association(COHORT["group"], COHORT["risk"]).p, R["kruskal_p"])


def test_c_and_the_log_rank_test_compare_patients_within_the_outcomes_strata():
    outcome = Outcome(OUTCOME.time, OUTCOME.event, COHORT["stratum"])
    assert_allclose(harrell_c(COHORT["risk"], outcome), R["stratified_c"])
    assert_allclose(logrank_p(COHORT["group"], outcome), R["stratified_logrank_p"])
