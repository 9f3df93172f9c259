from dataclasses import replace

import numpy as np
import pytest

from prognotype.evaluation.discrimination import fold_c
from prognotype.evaluation.run import Run, with_rows
from prognotype.simulation import Scenario, simulate
from prognotype.statistics.concordance import harrell_c
from stage_runs import find_subtypes

PLANTED = simulate(Scenario(patients=200, features=(150, 60, 80), hazard_ratio=4, shift=2))
METHODS = ("compact-rsc", "ridge-cox")


def consensus(artifacts, method, role):
    predictions = Run(artifacts.cohort, artifacts.subtypes).predictions
    calls = predictions.query("method == @method and role == @role and seed.isna()")
    return calls.sort_values("patient")


@pytest.fixture(scope="module")
def complete(tmp_path_factory):
    folder = tmp_path_factory.mktemp("complete")
    return find_subtypes(PLANTED.cohort, folder, methods=METHODS, seeds=3, repeats=1, permutations=0)


def test_planted_subtypes_get_risk_groups_that_keep_them_in_order(complete):
    groups = consensus(complete, "compact-rsc", "held_out")["subtype"].to_numpy()
    assert PLANTED.signal[groups == 0].mean() < 0.05
    assert PLANTED.signal[groups == groups.max()].mean() > 0.95
    assert complete.table("fits")["cuts"].notna().all()


def test_no_subtype_holds_under_a_tenth_of_the_training_patients(complete):
    calls = complete.table("predictions").query("role != 'held_out'")
    for _, fit in calls.groupby(["method", "seed", "fold"], dropna=False):
        assert np.bincount(fit["subtype"], minlength=fit["k"].iloc[0]).min() >= 0.1 * len(fit)


def test_seeds_differ_and_each_loss_term_is_recorded(complete):
    calls = complete.table("predictions").query("method == 'compact-rsc' and role == 'apparent'")
    assert calls.groupby("seed")["risk"].first().nunique() == 3
    history = (
        complete.table("history")
        .query("seed == 0 and fold == 0")
        .pivot(index="epoch", columns="term", values="value")
    )
    assert set(history) == {"survival", "reconstruction", "clustering", "penalty"}
    assert (history.iloc[-1] < history.iloc[0])[["survival", "reconstruction"]].all()


def test_patients_who_lack_a_layer_are_trained_on_and_scored(tmp_path):
    cohort = PLANTED.cohort
    lacks = np.arange(200) % 3
    layers = {
        name: replace(layer, values=np.where((lacks == number)[:, None], np.nan, layer.values))
        for number, (name, layer) in enumerate(cohort.profiles.layers.items())
    }
    partial = replace(cohort, profiles=replace(cohort.profiles, layers=layers))
    options = {"methods": METHODS, "seeds": 1, "repeats": 1, "permutations": 0}
    artifacts = find_subtypes(partial, tmp_path, study={"missing_layers": "keep"}, **options)
    for method in METHODS:
        calls = consensus(artifacts, method, "held_out")
        assert len(calls) == 200
        assert not calls["flagged"].any()
        assert harrell_c(calls["risk"].to_numpy(), cohort.outcome) > 0.6


def gain_over_the_covariates(folder, structure, seed=0):
    scenario = Scenario(60, (150, 60, 80), structure, hazard_ratio=8, shift=2, seed=seed)
    methods = ("compact-rsc+clinical", "clinical-cox")
    artifacts = find_subtypes(simulate(scenario).cohort, folder, methods=methods, seeds=1, permutations=0)
    calls = with_rows(artifacts.table("predictions"), artifacts.cohort.patients)
    held_out = calls.query("role == 'held_out' and seed.isna()")
    c_index = fold_c(held_out, artifacts.cohort.outcome, ["method"]).groupby("method")["c_index"].mean()
    return c_index[methods[0]] - c_index[methods[1]]


def test_the_combination_adds_what_the_omics_say(tmp_path):
    assert gain_over_the_covariates(tmp_path, "clusters") > 0.05


def test_noise_in_the_omics_does_not_drown_the_covariates(tmp_path):
    # In 24 such cohorts the mean loss was 0.004, and two lost over 0.02.
    gains = [gain_over_the_covariates(tmp_path / str(seed), "none", seed) for seed in range(4)]
    assert np.mean(gains) > -0.01
