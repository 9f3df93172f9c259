"""The default preset's risk models compare patients only within their strata."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest

from prognotype.core.fitted import Calls
from prognotype.methods.base import Job
from prognotype.methods.registry import method_types
from prognotype.simulation import Scenario, simulate

METHODS = ("ridge-cox", "clinical-cox", "compact-rsc", "compact-rsc+clinical", "panel")
COHORT = simulate(Scenario(patients=500, features=(200, 30, 30), structure="gradient", shift=1)).cohort
STRATA = np.arange(500) % 2
TRAINING = np.arange(500) < 250


def with_an_atlas(profiles):
    mrna = profiles.layers["mrna"]
    weights = dict(zip(mrna.features, np.random.default_rng(0).normal(size=200), strict=True))
    return replace(profiles, layers={"mrna": replace(mrna, atlas_weights=weights)})


PROFILES = with_an_atlas(COHORT.profiles)


@cache
def method_named(name):
    kind = method_types()[name]
    return kind(kind.settings_type(), 3)


def calls_of(method, profiles, outcome) -> Calls:
    """Everyone's calls by a fit to the training patients."""
    recipe = method.fit_recipe(profiles.take(TRAINING), {})
    features, _ = recipe.apply(profiles)
    taught = calls_of(method.teacher, profiles, outcome).take(TRAINING) if method.teacher else None
    job = Job(features.take(TRAINING), outcome.take(TRAINING), 0, recipe, teacher=taught)
    encoder = method.fit(job).encoder
    left_out = recipe.leave_one_out(features, np.flatnonzero(TRAINING)).take(TRAINING)
    return method.cluster(encoder.encode(left_out), job.outcome, 0).assign(encoder.encode(features))


@pytest.mark.parametrize("name", METHODS)
def test_a_stratum_whose_patients_all_live_ten_times_as_long_changes_no_call(name):
    outcome = replace(COHORT.outcome, strata=STRATA)
    longer = replace(outcome, time=outcome.time * 10.0**STRATA)
    before, after = (calls_of(method_named(name), PROFILES, each) for each in (outcome, longer))
    np.testing.assert_allclose(after.risk, before.risk, atol=1e-5)
    np.testing.assert_array_equal(after.subtype, before.subtype)
    unstratified = calls_of(method_named(name), PROFILES, replace(longer, strata=None))
    assert np.abs(unstratified.risk - before.risk).max() > 0.1
