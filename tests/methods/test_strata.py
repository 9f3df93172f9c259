"""The default preset's risk models compare patients only within their strata, and do not follow a batch."""

from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
import pytest

from prognotype.core.fitted import Calls
from prognotype.core.strata import batch_strata
from prognotype.methods.base import Job
from prognotype.methods.registry import method_types
from prognotype.simulation import Scenario, simulate
from prognotype.statistics.association import adjusted_rand_index
from prognotype.statistics.concordance import harrell_c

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
    left_out = recipe.leave_one_out(features, np.flatnonzero(TRAINING)) if recipe.reduces else features
    return method.cluster(encoder.encode(left_out.take(TRAINING)), job.outcome, 0).assign(
        encoder.encode(features)
    )


@pytest.mark.parametrize("name", METHODS)
def test_a_stratum_whose_patients_all_live_ten_times_as_long_changes_no_call(name):
    outcome = replace(COHORT.outcome, strata=STRATA)
    longer = replace(outcome, time=outcome.time * 10.0**STRATA)
    before, after = (calls_of(method_named(name), PROFILES, each) for each in (outcome, longer))
    np.testing.assert_allclose(after.risk, before.risk, atol=1e-5)
    np.testing.assert_array_equal(after.subtype, before.subtype)
    unstratified = calls_of(method_named(name), PROFILES, replace(longer, strata=None))
    assert np.abs(unstratified.risk - before.risk).max() > 0.1


# One batch holds most of the events, and moves every gene, in part as the atlas's weights do.
RANDOM = np.random.default_rng(1)
BATCH = (RANDOM.random(500) < np.where(COHORT.outcome.event, 0.7, 0.4)).astype(int)
MRNA = PROFILES.layers["mrna"]
SHIFT = RANDOM.normal(size=200) + np.array(list(MRNA.atlas_weights.values())) / 2
SHIFTED = replace(
    PROFILES, layers={"mrna": replace(MRNA, values=MRNA.values + np.outer(BATCH, SHIFT).astype("f4"))}
)


def c_within_batches(risk):
    batches = [~TRAINING & np.equal(BATCH, batch) for batch in (0, 1)]
    return np.mean([harrell_c(risk[rows], COHORT.outcome.take(rows)) for rows in batches])


@pytest.mark.parametrize("name", ["ridge-cox", "compact-rsc", "compact-rsc+clinical", "panel", "atlas-score"])
def test_new_patients_risk_does_not_follow_a_declared_batch(name):
    method, declared = method_named(name), replace(COHORT.outcome, strata=BATCH)
    unshifted, removed = (calls_of(method, profiles, declared) for profiles in (PROFILES, SHIFTED))
    ignored = calls_of(method, SHIFTED, COHORT.outcome)
    assert np.corrcoef(ignored.risk[~TRAINING], BATCH[~TRAINING])[0, 1] > 0.4
    assert abs(np.corrcoef(removed.risk[~TRAINING], BATCH[~TRAINING])[0, 1]) < 0.2
    assert c_within_batches(removed.risk) > c_within_batches(unshifted.risk) - 0.02


def test_the_comparators_clusters_are_the_batch_only_until_it_is_declared():
    method = method_named("pca-kmeans")
    ignored = calls_of(method, SHIFTED, COHORT.outcome)
    removed = calls_of(method, SHIFTED, replace(COHORT.outcome, strata=BATCH))
    assert adjusted_rand_index(ignored.subtype[~TRAINING], BATCH[~TRAINING]) > 0.9
    assert adjusted_rand_index(removed.subtype[~TRAINING], BATCH[~TRAINING]) < 0.05


def test_very_small_batches_and_patients_without_one_share_a_stratum():
    strata = batch_strata(pd.Series([*"aaaaabbbbbccd", None]))
    assert strata.tolist() == [1] * 5 + [2] * 5 + [0] * 4
    assert batch_strata(pd.Series(["a"] * 9)) is None
    assert batch_strata(pd.Series(range(9))) is None
