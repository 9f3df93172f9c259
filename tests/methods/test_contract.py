"""What every method promises. Methods are discovered, so a new one is covered without being listed."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from methods import tiny
from prognotype.core.cohort import Outcome
from prognotype.core.splits import WHOLE_COHORT, assign_folds
from prognotype.methods.ensemble import Ensemble
from prognotype.methods.matching import MatchesFolds
from prognotype.methods.registry import method_types
from stage_runs import find_subtypes

METHODS = ("compact-rsc", *(name for name in method_types() if name != "compact-rsc"))
MATCHED = [name for name, kind in method_types().items() if issubclass(kind, MatchesFolds)]
# With this shift there are molecular subtypes, whose numbers could leak.
COHORT = tiny.cohort(shift=2.5)
PATIENTS = COHORT.profiles.patients
# Two folds keep this quick. Fold 0 is the one that is tampered with.
FOLDS = assign_folds(PATIENTS, COHORT.outcome.event, 1).assign(fold=lambda table: (table["fold"] > 0) * 1)
HELD_OUT = (FOLDS["fold"] == 0).to_numpy()
TAMPERED = HELD_OUT & (np.cumsum(HELD_OUT) % 2 == 0)

every_method = pytest.mark.parametrize("method", METHODS)


def run(cohort, folder):
    """An atlas of noise lets the methods that use one be checked with it."""
    genes, atlas = COHORT.profiles.layers["mrna"].features, folder / "atlas.tsv"
    z = np.random.default_rng(0).normal(size=len(genes))
    pd.DataFrame({"kind": "mrna", "feature": genes, "other": z}).to_csv(atlas, sep="\t", index=False)
    study = {"settings": tiny.SETTINGS, "atlas": {"path": str(atlas), "leave_out": []}}
    return find_subtypes(cohort, folder, FOLDS, study, methods=METHODS, seeds=1, permutations=20)


def rows(artifacts, method, fold, table="predictions", *, reported=False):
    """The calls of the first seed, or those without a seed, which are the ones that the report uses."""
    calls = artifacts.table(table)
    in_fold = calls["fold"].isna() if fold is None else calls["fold"].isin([fold])
    of_seed = calls["seed"].isna() if reported else calls["seed"].isin([0])
    in_scheme = calls["scheme"].isin([WHOLE_COHORT.name, artifacts.cohort.plan.scheme.name])
    return calls[(calls["method"] == method) & of_seed & in_fold & in_scheme].reset_index(drop=True)


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    return run(COHORT, tmp_path_factory.mktemp("original"))


@pytest.fixture(scope="module")
def other_outcomes(tmp_path_factory):
    time, event = COHORT.outcome.time, COHORT.outcome.event
    outcome = Outcome(np.where(HELD_OUT, time.max() + 1 - time, time), event ^ HELD_OUT)
    return run(replace(COHORT, outcome=outcome), tmp_path_factory.mktemp("outcomes"))


@pytest.fixture(scope="module")
def other_features(tmp_path_factory):
    """Half of the held-out patients get extreme values, new gaps and other covariates."""

    def tamper(layer, chosen):
        values = layer.values.copy()
        values[chosen] = np.nanmax(values, axis=0)[::-1]
        values[np.ix_(chosen, [0, 1, 2])] = np.nan
        return replace(layer, values=values)

    covariates = COHORT.profiles.covariates.copy()
    covariates.loc[TAMPERED, ["age", "stage"]] = [99.0, "IV"]
    layers = {name: tamper(layer, TAMPERED) for name, layer in COHORT.profiles.layers.items()}
    normals = {
        name: (donors, tamper(layer, np.isin(donors, PATIENTS[TAMPERED])))
        for name, (donors, layer) in COHORT.normals.items()
    }
    profiles = replace(COHORT.profiles, layers=layers, covariates=covariates)
    return run(replace(COHORT, profiles=profiles, normals=normals), tmp_path_factory.mktemp("features"))


def saved(artifacts, method):
    return Ensemble.read(artifacts.subtypes / "models" / method, method_types()[method])


def assert_same_calls(calls, subtype, risk):
    np.testing.assert_array_equal(calls.subtype, subtype)
    np.testing.assert_allclose(calls.risk, risk, atol=1e-5)


def test_the_documented_methods_are_discovered():
    assert {"compact-rsc", "compact-rsc+clinical", "ridge-cox", "clinical-cox", "ae-rsc"} < set(METHODS)


@every_method
def test_every_patient_is_scored_once_held_out(original, method):
    calls = original.table("predictions")
    calls = calls[(calls["method"] == method) & calls["seed"].isna() & (calls["role"] == "held_out")]
    assert sorted(calls["patient"]) == list(PATIENTS)
    assert np.isfinite(calls["risk"]).all()
    assert ((calls["subtype"] >= 0) & (calls["subtype"] < calls["k"])).all()


@every_method
@pytest.mark.parametrize("reported", [False, True])
def test_held_out_outcomes_change_nothing_in_their_fold(original, other_outcomes, method, reported):
    before, after = (rows(run, method, fold=0, reported=reported) for run in (original, other_outcomes))
    assert len(before) == len(PATIENTS)
    pd.testing.assert_frame_equal(after, before, check_exact=True)


@pytest.mark.parametrize("method", MATCHED)
def test_no_outcome_numbers_the_groups_that_are_matched_across_folds(original, other_outcomes, method):
    before, after = (rows(run, method, fold=None, reported=True) for run in (original, other_outcomes))
    assert before["subtype"].nunique() > 1
    assert before["subtype"].tolist() == after["subtype"].tolist()
    assert before["subtype"].value_counts().sort_index().is_monotonic_decreasing


def test_held_out_outcomes_change_nothing_under_shuffles(original, other_outcomes):
    before, after = (rows(run, "compact-rsc", 0, "shuffled") for run in (original, other_outcomes))
    assert set(before["shuffle"]) == set(range(1, 21))
    pd.testing.assert_frame_equal(after, before, check_exact=True)


@every_method
def test_held_out_features_change_nobody_elses_call(original, other_features, method):
    before, after = (rows(run, method, fold=0)[~TAMPERED] for run in (original, other_features))
    assert len(before) == (~TAMPERED).sum()
    pd.testing.assert_frame_equal(after, before, check_exact=True)


@every_method
def test_held_out_features_can_only_relabel_the_reported_groups(original, other_features, method):
    """Matching to the whole cohort's groups sees every profile. It may rename or join groups, but no more."""
    before, after = (
        rows(run, method, fold=0, reported=True)[~TAMPERED] for run in (original, other_features)
    )
    if method in MATCHED:
        own_groups = rows(original, method, fold=0)["subtype"][~TAMPERED]
        assert (after["subtype"].groupby(own_groups).nunique() == 1).all()
    else:
        pd.testing.assert_frame_equal(after, before, check_exact=True)


@pytest.mark.parametrize("tampered", ["other_outcomes", "other_features"])
def test_the_tampering_does_move_the_fits_that_may_see_it(original, tampered, request):
    before, after = (rows(run, "ridge-cox", fold=1) for run in (original, request.getfixturevalue(tampered)))
    assert not np.allclose(before["risk"][~HELD_OUT], after["risk"][~HELD_OUT], atol=0.01)


@every_method
def test_the_saved_model_repeats_the_full_cohort_fit(original, method):
    fitted = rows(original, method, fold=None)
    calls, _ = saved(original, method).assign(original.cohort.profiles)
    assert_same_calls(calls, fitted["subtype"], fitted["risk"])


@every_method
def test_reordered_features_and_layers_give_the_same_calls(original, method):
    profiles, model = original.cohort.profiles, saved(original, method)
    layers = {
        name: replace(layer, features=layer.features[::-1], values=layer.values[:, ::-1])
        for name, layer in reversed(profiles.layers.items())
    }
    reordered = replace(profiles, layers=layers, covariates=profiles.covariates.iloc[:, ::-1])
    expected, _ = model.assign(profiles)
    assert_same_calls(model.assign(reordered)[0], expected.subtype, expected.risk)


@every_method
def test_a_patient_alone_gets_the_call_that_they_get_in_a_batch(original, method):
    profiles, model = original.cohort.profiles, saved(original, method)
    together, _ = model.assign(profiles)
    for row in range(0, len(profiles), 12):
        alone, _ = model.assign(profiles.take(np.array([row])))
        assert_same_calls(alone, together.subtype[[row]], together.risk[[row]])
