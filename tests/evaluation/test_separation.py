import numpy as np
import pandas as pd
import pytest

from prognotype.evaluation.separation import artefacts_in_valley, judge_separation, project

PATIENTS, FEATURES = 250, 40
FOLD = np.arange(PATIENTS) % 5


def judged(x, score, cuts=(0.5,) * 5):
    """Cut ``score`` at a training quantile in each fold, and judge the held-out patients."""
    places, labels = np.zeros(PATIENTS), np.zeros(PATIENTS, dtype=int)
    for fold, cut in enumerate(cuts):
        held_out = fold == FOLD
        subtypes = (score > np.quantile(score[~held_out], cut)).astype(int)
        places[held_out] = project(x[~held_out], subtypes[~held_out], x[held_out])
        labels[held_out] = subtypes[held_out]
    return judge_separation(places, labels)


def profiles(signal, random):
    """Ten markers of the signal, among noise and three stronger factors that have nothing to do with it."""
    nuisance = random.normal(size=(PATIENTS, 3)) @ random.normal(size=(3, FEATURES))
    return np.outer(signal, np.arange(FEATURES) < 10) + nuisance + random.normal(size=(PATIENTS, FEATURES))


@pytest.mark.parametrize("seed", range(3))
def test_clusters_are_distinct_though_the_cut_misplaces_some_patients(seed):
    random = np.random.default_rng(seed)
    signal = 2.5 * (random.random(PATIENTS) < 0.4)
    assert judged(profiles(signal, random), signal + random.normal(0, 0.7, PATIENTS)).structure == "distinct"


@pytest.mark.parametrize("shape", ["normal", "lognormal", "exponential", "uniform"])
def test_a_gradient_is_a_continuum_however_skewed(shape):
    random = np.random.default_rng(0)
    signal = getattr(random, shape)(size=PATIENTS)
    signal *= 2 / signal.std()
    assert judged(profiles(signal, random), signal).structure == "continuum"


def test_folds_that_cut_noise_in_different_places_open_no_valley():
    random = np.random.default_rng(0)
    x = random.normal(size=(PATIENTS, 400))
    assert judged(x, random.normal(size=PATIENTS), cuts=(0.15, 0.85, 0.15, 0.85, 0.15)).p > 0.05


def test_a_valley_that_the_subtypes_do_not_follow_is_not_theirs():
    random = np.random.default_rng(0)
    batch = 4.0 * (random.random(PATIENTS) < 0.5)
    found = judged(profiles(batch, random), 0.2 * batch + random.normal(size=PATIENTS))
    assert found.p < 0.05
    assert found.structure == "continuum"


def test_a_patient_s_place_does_not_depend_on_the_other_held_out_patients():
    random = np.random.default_rng(0)
    training, held_out = random.normal(size=(60, 8)), random.normal(size=(5, 8))
    training[:10, :4] = held_out[0, :4] = np.nan
    subtypes = np.arange(60) % 3
    assert project(training, subtypes, held_out)[0] == pytest.approx(
        project(training, subtypes, held_out[:1])[0]
    )


def test_one_subtype_is_not_tested():
    x = np.random.default_rng(0).normal(size=(30, 4))
    assert project(x, np.zeros(30, dtype=int), x) is None
    assert judge_separation(x[:, 0], np.zeros(30, dtype=int)).structure == "not_tested"


@pytest.mark.parametrize(
    ("side", "artefact", "expected"),
    [
        (FOLD < 2, True, ("depth",)),
        (FOLD >= 2, True, ("depth",)),
        (FOLD < 2, False, ()),
        (FOLD == 4, True, ()),
    ],
)
def test_a_valley_is_technical_where_it_is_a_gap_that_was_set_aside(side, artefact, expected):
    gaps = pd.DataFrame({"gap": [1], "follows": ["depth"], "artefact": [artefact]})
    sides = pd.DataFrame({"gap": 1, "row": range(PATIENTS), "side": side})[10:]
    assert artefacts_in_valley(pd.Series(FOLD < 2)[:-10], gaps, sides) == expected
