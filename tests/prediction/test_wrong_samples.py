"""Samples that a model cannot judge get no call, and the reason."""

import numpy as np
import pandas as pd
import pytest

import prognotype
from prognotype.core.cohort import Cohort, Layer, Outcome, Profiles
from stage_runs import find_subtypes

FEATURES = np.array([f"mir-{number:03}" for number in range(200)], dtype=object)
RANDOM = np.random.default_rng(0)
LEVELS, LOADINGS = RANDOM.normal(0, 2.5, 200), RANDOM.normal(0, 0.4, (3, 200))


def tumours(count, seed, depth=4e6, levels=LEVELS):
    random = np.random.default_rng(seed)
    shares = np.exp(levels + random.normal(size=(count, 3)) @ LOADINGS + random.normal(0, 0.5, (count, 200)))
    counts = random.poisson(depth * shares / shares.sum(axis=1, keepdims=True)).astype(np.float32)
    return pd.DataFrame(counts, [f"S{seed}-{number:03}" for number in range(count)], FEATURES)


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    values, random = tumours(120, 1), np.random.default_rng(1)
    layer = Layer("mirna", "counts", FEATURES, values.to_numpy())
    profiles = Profiles(values.index.to_numpy(), {"mirna": layer}, pd.DataFrame(index=range(120)))
    outcome = Outcome(np.ceil(random.exponential(900, 120)), random.random(120) < 0.6)
    layers = {"mirna": {"path": "mirna.tsv", "kind": "mirna", "scale": "counts", "max_missing": 0.95}}
    run = find_subtypes(
        Cohort(profiles, outcome, pd.DataFrame()),
        tmp_path_factory.mktemp("counts"),
        study={"layers": layers},
        methods=("ridge-cox",),
        repeats=0,
    )
    return prognotype.load_model(run.subtypes / "models/ridge-cox")


def reasons(model, values):
    return model.predict({"mirna": values})["reason"].fillna("called")


@pytest.mark.parametrize("depth", [2e6, 4e6, 4e7])
def test_new_tumours_of_the_same_tissue_are_called(model, depth):
    assert (reasons(model, tumours(200, 2, depth)) == "called").all()


def test_another_tissue_gets_no_call_although_most_of_its_values_are_usual(model):
    levels = LEVELS + 3 * np.resize([1, -1], 200) * (np.arange(200) % 7 == 0)
    refused = reasons(model, tumours(50, 3, levels=levels))
    assert (refused != "called").all()
    assert "unlike the training tumours" in refused.mode().item()


@pytest.mark.parametrize("depth", [1e5, 5e5])
def test_a_shallow_library_gets_no_call(model, depth):
    assert reasons(model, tumours(50, 4, depth)).str.contains("too few reads").all()


def test_a_high_max_missing_does_not_lower_the_coverage_that_a_sample_needs(model):
    assert reasons(model, tumours(20, 5).iloc[:, :20]).str.contains("too few of the model's features").all()


def test_a_model_that_held_nobody_out_claims_no_confidence(model):
    assert model.predict({"mirna": tumours(5, 6)})["confidence"].isna().all()
