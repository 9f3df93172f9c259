from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import norm, rankdata
from sklearn.decomposition import PCA

from prognotype.core.cohort import Layer, Profiles
from prognotype.transforms import components
from prognotype.transforms.components import Components, left_out_scores, principal_axes
from prognotype.transforms.covariates import CovariateCoding
from prognotype.transforms.feature_scores import EveryFeature
from prognotype.transforms.filters import FeatureFilter
from prognotype.transforms.normal_scores import NormalScores
from prognotype.transforms.scaling import MinMax, UnitLength, ZScores, quantiles

seeds = st.integers(0, 10_000)


def layer(values, scale="log", **options):
    names = np.array([f"f{number:03}" for number in range(values.shape[1])], dtype=object)
    return Layer("other", scale, names, values.astype(np.float32), **options)


def profiles(**layers):
    patients = len(next(iter(layers.values())).values)
    return Profiles(
        np.arange(patients).astype(str).astype(object), layers, pd.DataFrame(index=range(patients))
    )


def test_a_feature_absent_in_exactly_a_fifth_stays():
    values = np.ones((15, 3))
    values[:3, 0], values[:2, 1], values[2:4, 1] = np.nan, np.nan, 0
    assert list(MinMax.filter(layer(values, "counts")).features) == ["f000", "f002"]


@pytest.mark.parametrize(("scale", "unit"), [("counts", 1), ("linear", 1), ("linear", 1e-6)])
def test_the_default_filter_keeps_a_gene_that_only_one_subtype_expresses(scale, unit):
    random = np.random.default_rng(0)
    values = random.poisson(200, (100, 8)).astype(float)
    values[10:, 0] = 0  # The marker of a tenth of the patients.
    values[:, 1] = random.random(100) < 0.3  # Stray reads.
    values[2:, 2] = 0  # On in two patients, which is no subtype.
    values[:30, 3] = np.nan
    kept = Components.filter(layer(values * unit, scale)).features
    assert list(kept) == ["f000", "f004", "f005", "f006", "f007"]
    assert "f000" not in MinMax.filter(layer(values * unit, scale)).features


@pytest.mark.parametrize("features", [200, 2000])
def test_left_out_scores_are_each_patients_projection_on_the_others(features):
    values = np.random.default_rng(0).normal(size=(20, features))
    centred = values - values.mean(axis=0)
    axes = principal_axes(centred, 19)
    left_out = left_out_scores(centred @ axes, np.square(centred).sum())
    for row in range(20):
        others = np.delete(centred, row, axis=0)
        spread = (others - others.mean(axis=0)).T
        projected = (
            others.mean(axis=0) + spread @ np.linalg.lstsq(spread, centred[row] - others.mean(axis=0))[0]
        )
        np.testing.assert_allclose(left_out[row], projected @ axes, atol=1e-6)


@pytest.mark.parametrize("scale", ["counts", "log"])
def test_components_and_portable_models_see_the_same_normal_scores(scale):
    random = np.random.default_rng(0)
    values = random.poisson(50 * random.lognormal(0, 1, (40, 1)), (40, 12)).astype(float)
    values[random.random(values.shape) < 0.1] = np.nan
    cohort = profiles(a=layer(values, scale, impute="minimum", max_missing=0.5))
    scores, recipe = EveryFeature.fit(cohort).apply(cohort)[0].layers["a"], Components.fit(cohort)
    expected = (scores - recipe.steps["a"].centre) @ recipe.steps["a"].loadings
    np.testing.assert_allclose(recipe.apply(cohort)[0].layers["a"], expected, atol=1e-5)


@pytest.mark.parametrize("scale", ["log", "zscore", "beta"])
def test_a_zero_is_a_value_outside_abundances(scale):
    assert len(FeatureFilter.fit(layer(np.eye(5), scale)).features) == 5


def test_a_patient_with_many_gaps_is_flagged_and_scored_but_not_fitted_on():
    values = np.random.default_rng(0).random((20, 10))
    values[0, :3], values[0, 3:], values[1, :2] = np.nan, 1000, np.nan
    cohort = profiles(a=layer(values))
    features, flagged = MinMax.fit(cohort).apply(cohort)
    assert list(np.flatnonzero(flagged)) == [0]
    assert np.isfinite(features.layers["a"]).all()
    np.testing.assert_allclose(features.layers["a"][1:].min(axis=0), 0, atol=1e-6)
    np.testing.assert_allclose(features.layers["a"][1:].max(axis=0), 1, atol=1e-6)


def test_lacking_a_layer_neither_flags_a_patient_nor_filters_its_features():
    values = np.random.default_rng(0).random((20, 6))
    cohort = profiles(a=layer(values), b=layer(np.where(np.arange(20)[:, None] < 10, np.nan, values)))
    recipe = Components.fit(cohort)
    features, flagged = recipe.apply(cohort)
    assert not flagged.any()
    assert len(recipe.filters["b"].features) == 6
    assert list(np.isnan(features.layers["b"]).all(axis=1)) == [True] * 10 + [False] * 10


def test_unit_length_spans_the_joined_layers():
    cohort = profiles(a=layer(np.array([[3.0], [1.0]])), b=layer(np.array([[4.0], [0.0]])))
    np.testing.assert_allclose(UnitLength.fit(cohort).apply(cohort)[0].joined(), [[0.6, 0.8], [1, 0]])


def test_z_scores_log_counts_and_fill_with_the_median():
    cohort = profiles(a=layer(np.column_stack([[0, 1, 3, 63, np.nan], np.ones((5, 4))]), "counts"))
    logged = np.array([0, 1, 2, 6, 1.5])
    scores = ZScores.fit(cohort).apply(cohort)[0].layers["a"][:, 0]
    np.testing.assert_allclose(scores, (logged - logged.mean()) / logged.std(), atol=1e-6)


def test_a_gap_that_means_low_abundance_takes_the_minimum():
    values = np.array([[5.0, 1], [np.nan, 2], [9, 3], [7, 4]])
    cohort = profiles(a=layer(values, max_missing=0.5, impute="minimum"))
    np.testing.assert_allclose(MinMax.fit(cohort).apply(cohort)[0].layers["a"][:, 0], [0, 0, 1, 0.5])


@pytest.mark.parametrize("recipe", [MinMax, ZScores, Components])
def test_a_feature_that_was_constant_in_training_never_counts(recipe):
    values = np.column_stack([np.random.default_rng(0).random((12, 3)), np.full(12, 0.1)])
    fitted = recipe.fit(profiles(a=layer(values)))
    before, after = (fitted.apply(profiles(a=layer(values + shift * np.eye(4)[3])))[0] for shift in (0, 9))
    np.testing.assert_allclose(after.joined(), before.joined(), atol=1e-6)


@given(seeds)
def test_quantiles_equal_numpys(seed):
    random = np.random.default_rng(seed)
    values, shares = random.normal(size=(15, 6)), random.random(4)
    values[1:][random.random((14, 6)) < 0.3] = np.nan
    np.testing.assert_allclose(quantiles(values, shares), np.nanquantile(values, shares, axis=0), atol=1e-12)


def test_quantiles_of_a_matrix_larger_than_a_block_are_numpys():
    random = np.random.default_rng(0)
    values, shares = random.normal(size=(600, 1100)), random.random(4)
    values[random.random(values.shape) < 0.1] = np.nan
    np.testing.assert_allclose(quantiles(values, shares), np.nanquantile(values, shares, axis=0), atol=1e-12)


@given(seeds)
def test_normal_scores_follow_the_exact_ones(seed):
    values = np.random.default_rng(seed).lognormal(0, 2, (300, 3)).astype(np.float32)
    exact = norm.ppf((rankdata(values, axis=0) - 0.5) / 300)
    scores = NormalScores.fit(values).apply(values)
    assert np.abs(scores - exact).mean() < 0.05
    assert (np.diff(np.take_along_axis(scores, values.argsort(axis=0), axis=0), axis=0) >= -1e-6).all()


def test_normal_scores_bound_outliers_and_centre_ties_and_gaps():
    training = np.repeat([-1, 0, 1], [20, 60, 20]).astype(np.float32)[:, None]
    scores = NormalScores.fit(training).apply(np.array([[0], [np.nan], [5e3], [-3e38]], dtype=np.float32))
    np.testing.assert_allclose(scores[:, 0], [0, 0, 2.5, -2.5], atol=1e-6)


def test_sequencing_depth_does_not_move_a_patients_components():
    counts = layer(np.random.default_rng(0).poisson(200, (30, 40)), "counts")
    recipe = Components.fit(profiles(a=counts))
    shallow, deep = (recipe.apply(profiles(a=replace(counts, values=counts.values * d)))[0] for d in (1, 4))
    np.testing.assert_allclose(deep.joined(), shallow.joined(), atol=1e-4)


@pytest.mark.parametrize(("shape", "largest_gram"), [((30, 80), 1500), ((80, 30), 1500), ((60, 80), 10)])
def test_principal_axes_equal_scikit_learns(shape, largest_gram, monkeypatch):
    monkeypatch.setattr(components, "LARGEST_GRAM", largest_gram)
    values = np.random.default_rng(0).normal(size=shape) * 0.7 ** np.arange(shape[1])
    values -= values.mean(axis=0)
    overlap = PCA(4, svd_solver="full").fit(values).components_ @ principal_axes(values, 4)
    np.testing.assert_allclose(np.abs(overlap), np.eye(4), atol=1e-6)


def test_covariates_are_coded_and_imputed_from_training_alone():
    def table(age, stage, site):
        stage = pd.Categorical(stage, ["I", "II", "III"], ordered=True)
        return pd.DataFrame({"age": age, "stage": stage, "site": pd.Categorical(site), "same": 1.0})

    coding = CovariateCoding.fit(table([50, 70, np.nan, np.nan], ["I", "III", "I", "III"], [*"aaab"]))
    coded = coding.apply(table([80, np.nan, 6000], ["II", None, "III"], ["b", "new", None]).assign(same=7.0))
    np.testing.assert_allclose(coded, [[2, 0, -0.75, 0.75, 0], [0, 0, 0, 0, 0], [5, 1, 0, 0, 0]])
