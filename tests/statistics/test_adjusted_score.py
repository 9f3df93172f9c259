"""The adjusted score test against R's survival package. data/adjusted_score.R made the answers."""

from pathlib import Path

import numpy as np
import pandas as pd
from numpy.testing import assert_allclose

from prognotype.core.cohort import Outcome
from prognotype.statistics.adjusted_score import NullModel
from prognotype.statistics.global_test import global_z

DATA = Path(__file__).parent / "data"
COHORT = pd.read_table(DATA / "survival_cohort.tsv")
R = pd.read_table(DATA / "adjusted_score_expected.tsv", comment="#", header=None, index_col=0)[1]
OUTCOME = Outcome(COHORT["time"].to_numpy(float), COHORT["event"].to_numpy() == 1)
RISK, STRATA = COHORT["risk"].to_numpy(), COHORT["stratum"].to_numpy()
GROUPS = COHORT["group"].to_numpy()[:, None] == np.arange(3)


def null_model(*columns):
    return NullModel.fit(np.column_stack([np.empty((len(COHORT), 0)), *columns]), OUTCOME, STRATA)


def test_one_term_with_tied_times_alone_and_adjusted():
    assert_allclose(null_model().z(RISK), np.sqrt(R["alone"]), rtol=1e-9)
    assert_allclose(null_model(COHORT["x"], COHORT["age"]).z(-RISK), -np.sqrt(R["adjusted"]), rtol=1e-4)


def test_groups_together_and_one_by_one():
    model = null_model(COHORT["x"], COHORT["age"])
    assert_allclose([model.p(GROUPS), model.p(GROUPS[:, 1:])], R["groups_p"], rtol=1e-4)
    assert_allclose(model.joint_z(GROUPS[None, :, 1:])[0], R[["group_1_z", "group_2_z"]], rtol=1e-4)


def test_a_term_that_the_adjusters_or_strata_determine_shows_nothing():
    model = null_model(COHORT["x"], COHORT["age"])
    for term in (3 * COHORT["x"] - COHORT["age"], COHORT["stratum"], 0 * COHORT["x"] + 0.1):
        assert model.z(term.to_numpy()) == 0
        assert model.p(term.to_numpy()[:, None]) == 1


def test_repeated_and_constant_adjusters_change_nothing():
    model = null_model(COHORT["x"], COHORT["age"], 2 * COHORT["x"], np.ones(len(COHORT)))
    assert_allclose(model.z(RISK), np.sqrt(R["adjusted"]), rtol=1e-4)


def test_a_level_without_events_counts_as_if_its_patients_were_absent():
    spared = ~OUTCOME.event & (COHORT["binary"] == 1).to_numpy()
    without = NullModel.fit(COHORT[["x"]].to_numpy()[~spared], OUTCOME.take(~spared), STRATA[~spared])
    assert_allclose(null_model(COHORT["x"], spared).z(RISK), without.z(RISK[~spared]), rtol=1e-3)


def test_an_extreme_adjuster_in_the_longest_survivor_counts_as_if_they_were_absent():
    random = np.random.default_rng(0)
    x, term, strata = random.normal(size=(120, 1)), random.normal(size=120), np.arange(120) % 3
    outcome = Outcome(random.exponential(np.exp(-x[:, 0])), np.arange(120) > 0)
    x[0], outcome.time[0] = -300, outcome.time.max() + 1
    without = NullModel.fit(x[1:], outcome.take(np.arange(1, 120)), strata[1:])
    assert_allclose(NullModel.fit(x, outcome, strata).z(term), without.z(term[1:]), rtol=1e-3)


def test_the_global_test_is_standard_where_columns_only_mirror_a_covariate_and_large_where_they_add():
    z = []
    for seed in range(200):
        random = np.random.default_rng(seed)
        covariates, factor = random.normal(size=(80, 3)), random.normal(size=80)
        x = random.normal(size=(80, 60)) + np.outer(covariates[:, 0], random.normal(size=60))
        x += np.outer(factor, random.normal(size=60)) / 2
        times = [random.exponential(np.exp(-covariates[:, 0] - effect * factor)) for effect in (0, 1)]
        z.append([global_z(x, covariates, Outcome(time, random.random(80) < 0.7)) for time in times])
    null, real = np.transpose(z)
    assert_allclose([null.mean(), null.std()], [0, 1], atol=0.2)
    assert np.mean(real > 2) > 0.9
