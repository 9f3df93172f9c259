"""The methods of Guo et al., against scikit-learn and sparcl, and on planted clusters."""

from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist, pdist
from sklearn.cluster import AgglomerativeClustering, KMeans
from sklearn.decomposition import KernelPCA
from sklearn.metrics import adjusted_rand_score, davies_bouldin_score, silhouette_score

from prognotype.core.cohort import Layer, Outcome, Profiles
from prognotype.core.errors import FitFailure, InputError
from prognotype.core.fitted import Features
from prognotype.methods.balance import imbalance_notes
from prognotype.methods.base import Job
from prognotype.methods.partitions import Partition, Projection, choose, in_span
from prognotype.methods.registry import method_types
from prognotype.statistics import sparse_clustering as sparse
from prognotype.statistics.latent_factors import Factors
from prognotype.transforms.scaling import ZScores

DATA = Path(__file__).parent / "data"
MARKERS = 20
seeds = st.integers(0, 2**31)


def method_named(name, **settings):
    kind = method_types()[name]
    return kind(kind.settings_type(**settings))


def planted(patients, shift=2.5, seed=0, features=200):
    """Three clusters. Each layer's first features mark one of them, and the others are noise."""
    random = np.random.default_rng(seed)
    truth = np.arange(patients) % 3
    layers = {}
    for cluster, name in enumerate(["first", "second", "third"]):
        values = random.normal(size=(patients, features))
        values[truth == cluster, :MARKERS] += shift
        names = np.array([f"{name}{number:03}" for number in range(features)], dtype=object)
        layers[name] = Layer("other", "log", names, values.astype(np.float32))
    return Profiles(np.arange(patients).astype(str), layers, pd.DataFrame(index=range(patients))), truth


def job_of(profiles):
    recipe = ZScores.fit(profiles)
    outcome = Outcome(np.arange(1.0, len(profiles) + 1), np.ones(len(profiles), bool))
    return Job(recipe.apply(profiles)[0], outcome, 0, recipe, whole_cohort=True)


def calls(method, trained, job, profiles):
    subtyper = method.cluster(trained.encoder.encode(job.features), job.outcome, 0)
    return subtyper.assign(trained.encoder.encode(job.recipe.apply(profiles)[0])).subtype


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        *((name, {}) for name in ("kmeans", "hierarchical", "pca-kmeans", "kpca-kmeans")),
        ("sparse-kmeans", {"bound": 6}),
        ("icluster", {}),
        ("dae", {"single_layers": False}),
    ],
)
def test_unseen_patients_join_their_planted_cluster(name, settings):
    method, job = method_named(name, max_k=4, **settings), job_of(planted(90)[0])
    unseen, truth = planted(60, seed=1)
    assert adjusted_rand_score(calls(method, method.fit(job), job, unseen), truth) > 0.9


@pytest.mark.parametrize("name", list(method_types()))
def test_every_method_accepts_a_fixed_k(name):
    assert method_named(name, k=3).settings.k == 3


def test_a_fixed_k_is_the_only_one_tried():
    trained = method_named("icluster", k=3, max_k=2).fit(job_of(planted(90)[0]))
    assert list(trained.tables["cluster_scores"]["k"]) == [3]


def test_a_wide_layer_drowns_the_others_unless_they_are_balanced():
    """The wide layer has two factors and no clusters. The report names it."""
    (profiles, truth), random = planted(90, features=25), np.random.default_rng(0)
    values = random.normal(size=(90, 2)) @ random.normal(0, 0.5, (2, 900)) + random.normal(size=(90, 900))
    wide = Layer("cnv", "log", np.arange(900).astype(str).astype(object), values.astype(np.float32))
    profiles = replace(profiles, layers=profiles.layers | {"wide": wide})
    for balanced in (False, True):
        method = method_named("pca-kmeans", k=3, balance_layers=balanced)
        recipe = method.fit_recipe(profiles, {})
        job = replace(job_of(profiles), features=recipe.apply(profiles)[0], recipe=recipe)
        recovery = adjusted_rand_score(calls(method, method.fit(job), job, profiles), truth)
        assert recovery > 0.9 if balanced else recovery < 0.2
        notes = imbalance_notes(
            [SimpleNamespace(name="pca-kmeans", settings=dict(method.settings))], profiles
        )
        assert [note[:34] for note in notes] == ([] if balanced else ["Layer wide has 92% of the features"])


@pytest.mark.parametrize(
    ("name", "reference"),
    [("kmeans", lambda k: KMeans(k, n_init=10, random_state=0)), ("hierarchical", AgglomerativeClustering)],
)
def test_working_in_the_span_gives_the_scores_of_the_full_space(name, reference):
    job = job_of(planted(60, shift=1)[0])
    trained, values = method_named(name, max_k=5).fit(job), job.features.joined().astype(float)
    scores = trained.tables["cluster_scores"]
    assert list(scores["k"]) == [2, 3, 4, 5]
    for row in scores.itertuples():
        labels = reference(row.k).fit_predict(values)
        assert row.silhouette == pytest.approx(silhouette_score(values, labels), abs=1e-5)
        assert row.davies_bouldin == pytest.approx(davies_bouldin_score(values, labels), rel=1e-4)
    assert trained.silhouette == scores["silhouette"].max()


@given(seeds, st.integers(2, 6), st.integers(1, 30))
def test_the_projection_keeps_the_nearest_centroid(seed, k, features):
    random = np.random.default_rng(seed)
    centroids, points = random.normal(size=(k, features)), random.normal(size=(20, features))
    scale = random.uniform(0.1, 2, features)
    codes = Projection.between(centroids, scale).encode(Features(layers={"a": points}, covariates=points))
    nearest = cdist(points * scale, centroids * scale).argmin(axis=1)
    np.testing.assert_array_equal(cdist(codes.codes, codes.centroids).argmin(axis=1), nearest)
    np.testing.assert_allclose(pdist(in_span(points)), pdist(points), atol=1e-6)


def test_landmarks_place_unseen_patients_as_exact_kernel_pca_does():
    job = job_of(planted(90)[0])
    unseen = job.recipe.apply(planted(60, seed=1)[0])[0]
    exact = KernelPCA(2, kernel="rbf").fit(job.features.joined()).transform(unseen.joined())
    codes = method_named("kpca-kmeans", max_k=3).fit(job).encoder.encode(unseen).codes
    for ours, theirs in zip(codes.T, exact.T, strict=True):
        assert abs(np.corrcoef(ours, theirs)[0, 1]) > 0.995


def test_an_outlier_gets_no_centroid_or_landmark_of_their_own():
    profiles, _ = planted(60)
    profiles.layers["first"].values[0] *= 30
    job = job_of(profiles)
    values = job.features.joined()
    ward = method_named("hierarchical", max_k=4).fit(job)
    scores = ward.tables["cluster_scores"]
    assert scores["sizes"][0] == "59 / 1"
    assert scores["silhouette"].idxmax() == 0
    assert len(ward.encoder.centroids) == scores["k"][scores["chosen"]].item() - 1
    landmarks = method_named("kpca-kmeans", max_k=3).fit(job).encoder.landmarks
    assert len(landmarks) <= len(values) / 5
    assert cdist(landmarks, values).min() > 5


def test_a_lone_outlier_is_no_second_cluster():
    with pytest.raises(FitFailure, match="no k gave two clusters of at least 3"):
        choose([Partition(np.arange(10.0)[:, None], (np.arange(10) == 9) * 1)])


@pytest.mark.parametrize(
    "case",
    list(pd.read_csv(DATA / "sparcl_expected.tsv", sep="\t").itertuples()),
    ids=lambda c: f"{c.k}-{c.bound}",
)
def test_sparse_kmeans_agrees_with_sparcl(case):
    values = np.loadtxt(DATA / "sparcl_values.tsv", dtype=np.float32)
    start = sparse.first_clusters(values @ values.T, case.k, np.random.default_rng(0))
    fit = sparse.sparse_kmeans(values.T, start, case.bound)
    assert adjusted_rand_score(start, case.start.split()) == 1
    assert adjusted_rand_score(fit.labels, case.labels.split()) == 1
    np.testing.assert_allclose(fit.weights, np.array(case.weights.split(), float), atol=1e-4)


def test_the_gap_statistic_finds_the_markers():
    trained = method_named("sparse-kmeans", min_k=3, max_k=3, permutations=3).fit(job_of(planted(60)[0]))
    weights = trained.tables["feature_weights"]
    is_marker = weights["feature"].str[-3:].astype(int) < MARKERS
    assert is_marker[: 3 * MARKERS].all()
    assert np.square(weights["weight"][is_marker]).sum() > 0.95


@given(seeds, st.floats(1.1, 8))
def test_weights_have_unit_length_and_use_up_the_bound(seed, bound):
    between = np.random.default_rng(seed).chisquare(1, 50)
    weights = sparse.bounded_weights(between, bound)
    assert np.linalg.norm(weights) == pytest.approx(1)
    assert weights.sum() == pytest.approx(min(bound, between.sum() / np.linalg.norm(between)))


def test_repeated_features_share_the_lead():
    np.testing.assert_allclose(sparse.bounded_weights(np.array([3.0, 3, 3, 3, 1]), 1.2), [0.5] * 4 + [0])


@given(seeds)
def test_no_single_move_improves_on_hartigan(seed):
    points = np.random.default_rng(seed).normal(size=(12, 30))

    def within(labels):
        return sum(points[labels == c].var(axis=0).sum() * (labels == c).sum() for c in np.unique(labels))

    labels = sparse.transfer(points @ points.T, np.arange(12) % 3)
    moves = [np.where(np.arange(12) == row, to, labels) for row in range(12) for to in range(3)]
    assert len(np.unique(labels)) == 3
    assert within(labels) <= min(map(within, moves)) + 1e-5


def test_icluster_recovers_planted_clusters_and_their_features():
    profiles, truth = planted(150)
    method, job = method_named("icluster", max_k=4), job_of(profiles)
    trained = method.fit(job)
    is_marker = trained.tables["feature_weights"]["feature"].str[-3:].astype(int) < MARKERS
    assert adjusted_rand_score(calls(method, trained, job, profiles), truth) == 1
    assert is_marker[: 3 * MARKERS].all()
    assert (~is_marker).sum() < 0.05 * 540


def test_a_layer_penalty_can_silence_its_layer():
    profiles, _ = planted(90)
    trained = method_named("icluster", max_k=2, layer_penalties={"second": 2, "third": 2}).fit(
        job_of(profiles)
    )
    assert set(trained.tables["feature_weights"]["layer"]) == {"first"}
    with pytest.raises(FitFailure, match="no feature's loading exceeds the penalty"):
        method_named("icluster", penalty=2).fit(job_of(profiles))
    with pytest.raises(InputError, match="names 'mrna', and the layers are first, second, third"):
        method_named("icluster", layer_penalties={"mrna": 1}).check(profiles, None, [])


def test_the_woodbury_posterior_equals_the_direct_one():
    random = np.random.default_rng(0)
    loadings, noise = random.normal(size=(30, 3)), random.uniform(0.2, 2, 30)
    axes, covariance = Factors(loadings, noise).posterior()
    direct = np.linalg.solve(loadings @ loadings.T + np.diag(noise), loadings)
    np.testing.assert_allclose(axes, direct, atol=1e-10)
    np.testing.assert_allclose(covariance, np.eye(3) - loadings.T @ direct, atol=1e-10)
