"""Confidence is how often a model of separate patients makes the same call."""

from itertools import permutations

import numpy as np
import pandas as pd
import pytest

from prognotype.core.cohort import Outcome
from prognotype.core.fitted import Calls, Features
from prognotype.methods.base import Job
from prognotype.prediction.calibration import shows_signal
from prognotype.prediction.confidence import STAND_IN, RiskConfidence, SeparateHalves

PATIENTS = 150
SPREADS = 0.5 / np.arange(1, 13) ** 0.5


def cohort(seed, effect):
    random = np.random.default_rng(seed)
    factors = random.normal(size=(PATIENTS, len(SPREADS)))
    outcome = Outcome(random.exponential(np.exp(-effect * factors[:, 1])), random.random(PATIENTS) < 0.6)
    return Features(layers={"mrna": factors * SPREADS}, covariates=np.zeros((PATIENTS, 0))), outcome


def encoder_of(features, outcome):
    return STAND_IN.fit(Job(features, outcome, 0)).encoder


def calls_with_confidence(features, outcome, new):
    encoder = encoder_of(features, outcome)
    risk = encoder.encode(features).risk
    cuts = np.quantile(risk, [1 / 3, 2 / 3])
    halves = SeparateHalves.fit(features, features, outcome)
    repeatability = halves.repeatability(risk, np.ones(PATIENTS, bool), omics=True, covariates=False)
    calls = Calls.cut(encoder.encode(new).risk, cuts)
    return calls.subtype, RiskConfidence.of(Calls.cut(risk, cuts), repeatability).apply(calls)


@pytest.mark.parametrize("effect", [0.5, 1.2])
def test_confidence_is_the_share_of_calls_that_other_cohorts_repeat(effect):
    new, _ = cohort(99, effect)
    models = [calls_with_confidence(*cohort(seed, effect), new) for seed in range(12)]
    calls = pd.concat(
        pd.DataFrame({"confidence": confidence, "repeated": groups == other_groups})
        for (groups, confidence), (other_groups, _) in permutations(models, 2)
    )
    thirds = calls.groupby(pd.qcut(calls["confidence"], 3, labels=False).to_numpy()).mean()
    np.testing.assert_allclose(thirds["confidence"], thirds["repeated"], atol=0.07)
    assert thirds["repeated"].iloc[-1] > thirds["repeated"].iloc[0] + 0.25


@pytest.mark.parametrize(("effect", "least", "most"), [(0, 0, 0.05), (0.8, 0.95, 1)])
def test_only_a_model_with_signal_is_found_to_show_one(effect, least, most):
    fold = np.arange(PATIENTS) % 5
    shown = []
    for seed in range(40):
        features, outcome = cohort(seed, effect)
        held_out = []
        for rows in (np.flatnonzero(fold == number) for number in range(5)):
            training = np.setdiff1d(np.arange(PATIENTS), rows)
            encoder = encoder_of(features.take(training), outcome.take(training))
            held_out.append((rows, encoder.encode(features.take(rows)).risk))
        shown.append(shows_signal(held_out, outcome))
    assert least <= np.mean(shown) <= most
