"""The search for gaps, and the model that it leaves, on components that are made here."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import adjusted_rand_score

from prognotype.core.cohort import Outcome
from prognotype.core.fitted import Calls, Features
from prognotype.methods.base import Job
from prognotype.methods.molecular_subtypes import MolecularSettings, MolecularSubtypes
from prognotype.statistics.gaps import is_bend
from prognotype.statistics.valley import find_valley

PATIENTS, NEW = 240, 200


def noise(seed, columns=24):
    """Training and then new patients. Five continuous factors are far stronger than any planted gap."""
    values = np.random.default_rng(seed).normal(size=(PATIENTS + NEW, columns))
    values[:, :5] *= 12
    return values


def groups(*shares, seed=0):
    random = np.random.default_rng(seed)
    labels = [
        np.repeat(range(len(shares)), np.round(np.array(shares) * n).astype(int)) for n in (PATIENTS, NEW)
    ]
    return np.concatenate([random.permutation(part) for part in labels])


def shifted(values, column, by):
    values[:, column] += by
    return values


def fit(layers, technical=None, k=None, patients=PATIENTS):
    """The calls of the new patients, and the table of gaps."""
    features = Features(layers=layers, covariates=np.empty((PATIENTS + NEW, 0)))
    training, outcome = (
        features.take(np.arange(patients)),
        Outcome(np.arange(patients) + 1.0, np.ones(patients, bool)),
    )
    table = pd.DataFrame(technical or {}, index=range(PATIENTS + NEW))[:patients]
    method = MolecularSubtypes(MolecularSettings(k=k))
    trained = method.fit(Job(training, outcome, 0, whole_cohort=True, technical=table))
    subtyper = method.cluster_whole_cohort(trained.encoder.encode(training), outcome, 0)
    calls = subtyper.assign(trained.encoder.encode(features.take(np.arange(PATIENTS, PATIENTS + NEW))))
    return calls, trained.tables["molecular_gaps"]


def recovery(calls, truth):
    return adjusted_rand_score(calls.subtype, truth[PATIENTS:])


@pytest.mark.parametrize("shares", [(0.75, 0.25), (0.935, 0.065), (0.4, 0.3, 0.2, 0.1)])
def test_groups_behind_strong_factors_in_one_layer_are_found(shares):
    truth, values = groups(*shares), noise(1)
    values[:, 5 : 5 + len(shares)] += 8 * (truth[:, None] == np.arange(len(shares)))
    calls, gaps = fit({"other": noise(2), "marked": values})
    assert calls.k == len(shares)
    assert (np.diff(np.bincount(calls.subtype)) < 0).all()
    assert recovery(calls, truth) > 0.97
    assert set(gaps["layers"]) == {"marked"}
    np.testing.assert_allclose(calls.probabilities.sum(axis=1), 1)


def test_three_groups_in_a_row_are_all_found():
    truth = groups(0.35, 0.3, 0.35)
    assert recovery(fit({"a": shifted(noise(1), 6, 8 * truth)})[0], truth) > 0.97


def test_a_gap_that_only_the_layers_together_show_is_found():
    truth = groups(0.5, 0.5)
    calls, gaps = fit({name: shifted(noise(seed, 8), 6, 3 * truth) for seed, name in enumerate("abcd")})
    assert list(gaps["layers"]) == ["a + b + c + d"]
    assert recovery(calls, truth) > 0.9


def test_a_layer_that_never_varies_is_passed_over():
    truth = groups(0.6, 0.4)
    assert recovery(fit({"flat": 0 * noise(2), "a": shifted(noise(1), 6, 8 * truth)})[0], truth) > 0.97


def test_a_small_cohort_is_split():
    truth = np.arange(PATIENTS + NEW) % 2
    assert recovery(fit({"a": shifted(noise(1), 0, 120 * truth)}, patients=36)[0], truth) > 0.97


def test_a_patient_who_lacks_a_layer_is_called_from_the_other_with_less_certainty():
    truth, lacks = groups(0.6, 0.4), np.arange(PATIENTS + NEW) % 4 == 0
    clear, faint = shifted(noise(1), 6, 9 * truth), shifted(noise(2), 6, 2.5 * truth)
    clear[lacks] = np.nan
    calls, _ = fit({"clear": clear, "faint": faint})
    right = calls.subtype == truth[PATIENTS:]
    right, certainty, lacks = right == (right.mean() > 0.5), calls.probabilities.max(axis=1), lacks[PATIENTS:]
    assert right[~lacks].all()
    assert 0.8 < certainty[lacks].mean() < 0.95
    assert right[lacks].mean() == pytest.approx(certainty[lacks].mean(), abs=0.1)


def test_a_patient_whose_layers_do_not_show_the_subtypes_gets_none():
    """One subtype shows in both layers. The other two differ only in the layer that some patients lack."""
    truth, lacks = groups(0.4, 0.35, 0.25), np.arange(PATIENTS + NEW) % 4 == 0
    full = shifted(shifted(noise(1), 6, 9 * (truth == 0)), 7, 9 * (truth == 1))
    full[lacks] = np.nan
    calls, _ = fit({"full": full, "partial": shifted(noise(2), 6, 9 * (truth == 0))})
    np.testing.assert_array_equal(calls.is_called, (~lacks | (truth == 0))[PATIENTS:])
    assert adjusted_rand_score(calls.subtype[calls.is_called], truth[PATIENTS:][calls.is_called]) == 1


def test_normal_tissue_beside_one_subtype_gets_none_and_hides_none():
    truth = groups(0.55, 0.3, 0.15)
    is_normal = truth == 2
    values = shifted(shifted(noise(1), 6, 20 * (truth > 0)), 7, 8 * is_normal)
    calls, gaps = fit({"a": values}, {"normal tissue": pd.Categorical(is_normal)})
    assert gaps[["follows", "artefact"]].fillna("").to_numpy().tolist() == [
        ["normal tissue", True],
        ["", False],
    ]
    np.testing.assert_array_equal(np.where(calls.is_called, calls.subtype, 2), truth[PATIENTS:])


def test_a_subtype_that_is_commoner_in_one_sex_is_kept():
    truth = groups(0.5, 0.5)
    sex = np.where(np.arange(PATIENTS + NEW) % 4 == 0, 1 - truth, truth)
    calls, _ = fit({"a": shifted(noise(1), 20, 8 * truth)}, {"sex": pd.Categorical(sex)})
    assert recovery(calls, truth) > 0.97


def test_more_batches_than_searches_hide_no_subtype():
    truth, batch = groups(0.7, 0.3), np.arange(PATIENTS + NEW) % 10
    values = shifted(noise(1, 40), 6, 8 * truth)
    values[:, 20:30] += 40 * (batch[:, None] == np.arange(10))
    assert recovery(fit({"a": values}, {"batch": pd.Categorical(batch)})[0], truth) > 0.97


def test_a_fixed_k_does_not_cut_along_a_batch():
    batch = groups(0.5, 0.5)
    calls, _ = fit({"a": shifted(noise(1), 7, 80 * batch)}, {"batch": pd.Categorical(batch)}, k=2)
    assert abs(recovery(calls, batch)) < 0.05


ONE_CLOUD = {
    "skewed": lambda random, shape: random.lognormal(size=shape),
    "heavy tails": lambda random, shape: (
        random.normal(size=shape) / np.sqrt(random.chisquare(3, (shape[0], 1)))
    ),
    "graded": lambda random, shape: random.random(shape) + random.normal(0, 0.02, shape),
}


@pytest.mark.parametrize("shape", ONE_CLOUD)
def test_one_cloud_stays_one_group(shape):
    clouds = (ONE_CLOUD[shape](np.random.default_rng(seed), (PATIENTS + NEW, 24)) for seed in range(5))
    assert [fit({"a": cloud})[0].k for cloud in clouds] == [1] * 5


@pytest.mark.parametrize("has_gap", [False, True])
def test_the_valley_in_the_shadow_of_an_arc_counts_only_if_the_arc_is_broken(has_gap):
    """The guard misses some curves, as docs/subtypes.md says. benchmarks/subtypes.py counts them."""
    random = np.random.default_rng(0)
    side = np.arange(400) >= 200
    angle = np.linspace(0, np.pi, 400) + 0.5 * has_gap * side
    points = np.column_stack([np.cos(angle), np.sin(angle), np.zeros((400, 6))]) + random.normal(
        0, 0.03, (400, 8)
    )
    assert find_valley(points[:, 0]).p < 0.01
    assert is_bend(points, side) != has_gap


@pytest.mark.parametrize(
    ("variable", "values"),
    [
        ("batch", lambda side: pd.Categorical(side)),
        ("sex", lambda side: pd.Categorical(side)),
        ("source site", lambda side: pd.Categorical(2 * side + np.arange(len(side)) % 3)),
        ("sequencing depth of a", lambda side: 1e6 * (1 + 4 * side)),
    ],
)
def test_an_artefact_is_named_and_hides_no_subtype(variable, values):
    truth, side = groups(0.75, 0.25), groups(0.5, 0.5, seed=1)
    layers = {"a": shifted(shifted(noise(1), 6, 8 * truth), 7, 40 * side), "b": noise(2)}
    calls, gaps = fit(layers, {variable: values(side)})
    assert list(gaps["artefact"]) == [True, False]
    assert gaps["follows"][0] == variable
    assert recovery(calls, truth) > 0.97


def test_a_faint_gap_that_follows_the_site_is_set_aside_even_in_every_layer():
    side = groups(0.6, 0.4)
    layers = {name: shifted(noise(seed), 20, 8 * side) for seed, name in enumerate("ab")}
    calls, gaps = fit(layers, {"source site": pd.Categorical(side)})
    assert (calls.k, gaps["artefact"].all()) == (1, True)


def test_subtypes_in_every_layer_are_kept_and_named_when_hospitals_differ_in_them():
    truth = groups(0.6, 0.4)
    layers = {name: shifted(noise(seed), 6, 8 * truth) for seed, name in enumerate("ab")}
    calls, gaps = fit(layers, {"source site": pd.Categorical(truth)})
    assert gaps[["follows", "artefact"]].to_numpy().tolist() == [["source site", False]]
    assert recovery(calls, truth) > 0.97


@pytest.mark.parametrize(("k", "proved"), [(2, 1), (4, 2)])
def test_a_fixed_k_stops_the_search_or_cuts_on(k, proved):
    calls, gaps = fit({"a": shifted(noise(1), 6, 8 * groups(0.35, 0.3, 0.35))}, k=k)
    assert (len(set(calls.subtype)), len(gaps)) == (k, proved)


def test_a_folds_groups_take_the_numbers_of_the_groups_that_hold_their_training_patients():
    whole = Calls(np.array([0, 0, 0, 0, 1, 1, 0, 0]), np.zeros(8), 2)
    fold = replace(whole, subtype=np.array([2, 2, 1, 1, 0, 0, 0, 1]), k=3)
    outcome = Outcome(np.arange(8.0, 0, -1), np.ones(8, bool))
    matched = MolecularSubtypes(MolecularSettings()).reported_calls(fold, whole, np.arange(6), outcome)
    assert (matched.subtype.tolist(), matched.k) == ([0, 0, 0, 0, 1, 1, 1, 0], 2)
    assert matched.risk[6] == matched.risk[4] > matched.risk[7]
