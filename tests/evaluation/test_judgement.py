"""The claims made of a fixed score in a new cohort, on cases where they are false."""

import numpy as np
import pandas as pd
import pytest

from prognotype.core.cohort import BATCH, Cohort, Outcome, Profiles
from prognotype.evaluation.in_depth import miscalibration
from prognotype.evaluation.judgement import judge_calls
from prognotype.readers.cohort.new_cohort import NewCohort

THREE_YEARS = 3 * 365.25


def survival(log_hazard, random):
    event_time = random.exponential(1500 * np.exp(-log_hazard))
    follow_up = random.uniform(500, 4000, len(log_hazard))
    return Outcome(np.minimum(event_time, follow_up), event_time <= follow_up)


def chances(log_hazard):
    return 1 - np.exp(-THREE_YEARS / 1500 * np.exp(log_hazard))


def judged(risk, outcome, batch=None, **calls):
    patients = np.arange(len(risk)).astype(str).astype(object)
    covariates = pd.DataFrame({"age": np.random.default_rng(0).normal(60, 10, len(risk))})
    descriptors = covariates[[]] if batch is None else pd.DataFrame({BATCH: pd.Categorical(batch)})
    new = NewCohort("New", "survival", Cohort(Profiles(patients, {}, covariates), outcome, descriptors))
    calls = {
        "patient": patients,
        "risk": risk,
        "subtype": 1 * (risk > np.median(risk)),
        "reason": None,
    } | calls
    return judge_calls(pd.DataFrame(calls), new, "score")


def test_a_score_that_reads_only_a_declared_hospital_shows_nothing():
    random = np.random.default_rng(0)
    hospital = np.arange(400) % 2
    risk = hospital + random.normal(0, 0.3, 400)
    outcome = survival(1.2 * hospital, random)
    for batch, is_fooled in ((None, True), (hospital, False)):
        judgement = judged(risk, outcome, batch)
        ratios = judgement.tables["external_hazard_ratios"].query("covariate != 'age'")
        claims = [
            judgement.row["replication"] == "replicated",
            judgement.row["per_sd_lower"] > 1,
            judgement.row["logrank_p"] < 0.05,
            judgement.tables["external_added_value"]["conclusion"].item() == "adds",
            judgement.tables["external_added_value"]["lower"].item() > 0,
            judgement.tables["external_horizons"]["auc"].mean() > 0.6,
            *(ratios["lower"] > 1),
        ]
        assert claims == [is_fooled] * 10


@pytest.mark.parametrize(("shift", "stretch", "fault"), [(0, 1, None), (-0.7, 1, "level"), (0, 3, "spread")])
def test_probabilities_are_called_poorly_calibrated_only_if_they_are(shift, stretch, fault):
    random = np.random.default_rng(0)
    truth = random.normal(0, 0.5, 400)
    assert miscalibration(chances(stretch * truth + shift), survival(truth, random), THREE_YEARS) == fault


@pytest.mark.parametrize("closed_at", [THREE_YEARS, 1095, 1080])
def test_follow_up_that_was_closed_at_three_years_gives_three_year_estimates(closed_at):
    has_event = np.arange(60) < 30
    outcome = Outcome(np.where(has_event, np.linspace(30, closed_at, 60), closed_at), has_event)
    risk = 1.0 * has_event + np.linspace(0, 0.5, 60)
    horizons = judged(risk, outcome, event_free_3_years=0.4).tables["external_horizons"].set_index("horizon")
    figures = horizons.loc["3 years", ["observed", "auc", "brier"]].tolist()
    assert figures == pytest.approx([0.5, 1, (0.4**2 + 0.6**2) / 2])
    assert "followed for longer" in horizons.loc["5 years", "reason"]
