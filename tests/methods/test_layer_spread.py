"""A patient's risk group does not depend on how many layers they have."""

from dataclasses import replace

import numpy as np
import pytest

from methods.test_strata import COHORT, TRAINING, calls_of, method_named
from prognotype.core.fitted import Embedding
from prognotype.methods.layer_spread import LayerSpread
from prognotype.methods.linear_cox import mean_over_layers


def embedding_of(risks):
    layer_risks = dict(zip("abc", risks.T, strict=True))
    return Embedding(codes=np.nan_to_num(risks), risk=mean_over_layers(layer_risks), layer_risks=layer_risks)


@pytest.mark.parametrize("shared", [0, 1])
def test_every_set_of_layers_fills_the_groups_evenly(shared):
    random = np.random.default_rng(0)
    risks = (random.normal(size=(14_000, 3)) + shared * random.normal(size=(14_000, 1))) * [1, 0.5, 0.1]
    layer_sets = 1 + np.arange(14_000) % 7
    risks[(layer_sets[:, None] & [1, 2, 4]) == 0] = np.nan
    embedding, outcome = embedding_of(risks), COHORT.outcome.take(np.arange(14_000) % 500)
    calls = method_named("ridge-cox").cluster(embedding, outcome, 0).assign(embedding)
    for layer_set in range(1, 8):
        np.testing.assert_allclose(
            np.bincount(calls.subtype[layer_sets == layer_set]) / 2000, 1 / 3, atol=0.04
        )
    np.testing.assert_array_equal(calls.risk[layer_sets == 7], embedding.risk[layer_sets == 7])


def test_layers_that_no_patient_shares_and_a_constant_one_give_finite_risks():
    risks = np.random.default_rng(0).normal(size=(300, 3)) * [1, 3, 0]
    risks[np.arange(300)[:, None] % 3 != np.arange(3)] = np.nan
    embedding = embedding_of(risks)
    risk = LayerSpread.fit(embedding.layer_risks).stretched_risk(embedding)
    assert risk[0::3].std() == pytest.approx(risk[1::3].std())
    assert not risk[2::3].any()


def test_patients_who_lack_the_panels_layer_do_not_push_the_others_out_of_the_middle_group():
    lacks = np.arange(500) % 5 < 3
    mrna = COHORT.profiles.layers["mrna"]
    partial = replace(mrna, values=np.where(lacks[:, None], np.nan, mrna.values))
    profiles = replace(COHORT.profiles, layers=COHORT.profiles.layers | {"mrna": partial})
    groups = calls_of(method_named("panel"), profiles, COHORT.outcome).subtype[~lacks & ~TRAINING]
    np.testing.assert_allclose(np.bincount(groups) / len(groups), 1 / 3, atol=0.13)
