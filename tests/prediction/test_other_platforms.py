"""The same tumours get the same calls in another unit, on part of the genes, or from a padded file."""

import logging

import numpy as np
import pandas as pd
import pytest

import prognotype
from prognotype import InputError
from prognotype.core.cohort import Cohort, Layer, Outcome, Profiles
from prognotype.prediction.padding import padded_zeros
from prognotype.transforms.feature_scores import FeatureScores
from stage_runs import find_subtypes

GENES = np.array([f"G-{number:03}" for number in range(400)], dtype=object)
RANDOM = np.random.default_rng(0)
LEVELS = RANDOM.normal(0, 2.5, 400)
LOADINGS = RANDOM.normal(0, 0.5, (3, 400))
# Only the first half of the genes follows the factor that matters for survival.
LOADINGS[0, 200:] = 0


def tumours(count, seed):
    random = np.random.default_rng(seed)
    factors = random.normal(size=(count, 3))
    shares = np.exp(LEVELS + factors @ LOADINGS + random.normal(0, 0.5, (count, 400)))
    depths = random.uniform(3e5, 9e5, (count, 1))
    counts = random.poisson(depths * shares / shares.sum(axis=1, keepdims=True))
    time = np.ceil(random.exponential(900 / np.exp(0.9 * factors[:, 0])))
    ids = [f"S{seed}-{number:03}" for number in range(count)]
    return pd.DataFrame(counts, ids, GENES, dtype=float), Outcome(time, random.random(count) < 0.7)


def cpm(counts):
    return counts.div(counts.sum(axis=1), axis=0) * 1e6


UNITS = {
    "counts": ("counts", lambda counts: counts),
    "CPM": ("linear", cpm),
    "log CPM": ("log", lambda counts: np.log2(cpm(counts) + 1)),
    "log2p1 CPM": ("log2p1", lambda counts: np.log2(cpm(counts) + 1)),
}
NEW, _ = tumours(150, 2)


def train(folder, unit, methods=("ridge-cox",), repeats=0):
    counts, outcome = tumours(120, 1)
    scale, change = UNITS[unit]
    layer = Layer("mrna", scale, GENES, change(counts).to_numpy(np.float32))
    origin = np.where(np.arange(120) == 7, "Tristan da Cunha", np.resize(["North", "South"], 120))
    profiles = Profiles(
        counts.index.to_numpy(), {"mrna": layer}, pd.DataFrame({"origin": pd.Categorical(origin)})
    )
    cohort = Cohort(profiles, outcome, pd.DataFrame())
    run = find_subtypes(cohort, folder, methods=methods, repeats=repeats, permutations=0)
    return {name: prognotype.load_model(run.subtypes / "models" / name) for name in methods}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("platforms")


@pytest.fixture(scope="module")
def models(folder):
    others = ("ridge-cox", "panel", "clinical-cox", "pca-kmeans")
    return {
        "counts": train(folder / "counts", "counts", methods=("ridge-cox", "panel"), repeats=1),
        "CPM": train(folder / "cpm", "CPM"),
        "log CPM": train(folder / "log", "log CPM", methods=others),
    }


def predict(model, values, scale=None, **options):
    return model.predict({"mrna": values}, scales={"mrna": scale} if scale else None, **options)


def assert_same_calls(table, expected):
    assert expected["reason"].isna().mean() > 0.9
    pd.testing.assert_frame_equal(table, expected, atol=2e-3, rtol=1e-3)


@pytest.mark.parametrize(
    ("trained", "method"),
    [
        ("counts", "ridge-cox"),
        ("counts", "panel"),
        ("CPM", "ridge-cox"),
        ("log CPM", "ridge-cox"),
        ("log CPM", "panel"),
    ],
)
def test_every_unit_gives_the_same_calls(models, trained, method):
    model = models[trained][method]
    expected = predict(model, UNITS[trained][1](NEW[:30]))
    for scale, change in UNITS.values():
        assert_same_calls(predict(model, change(NEW[:30]), scale), expected)


def test_a_logarithm_to_another_base_gets_no_call(models):
    for unit in ("counts", "CPM"):
        assert predict(models[unit]["ridge-cox"], np.log10(cpm(NEW[:30]) + 1), "log")["risk"].isna().all()


def test_a_shallow_library_is_seen_through_its_cpm(models):
    shallow = NEW[:5].apply(lambda counts: np.random.default_rng(0).binomial(counts.astype(int), 0.05))
    assert (
        predict(models["counts"]["ridge-cox"], cpm(shallow), "linear")["reason"]
        .str.contains("few reads")
        .all()
    )


@pytest.mark.parametrize(("trained", "given"), [("counts", "counts"), ("CPM", "CPM"), ("log CPM", "counts")])
def test_a_third_of_the_genes_gives_the_whole_score_at_its_spread(models, trained, given):
    model = models[trained]["ridge-cox"]
    whole = predict(model, UNITS[trained][1](NEW))
    scale, change = UNITS[given]
    part = predict(model, change(NEW).iloc[:, ::3], scale)
    assert part["reason"].isna().mean() > 0.9
    assert part["risk"].corr(whole["risk"]) > 0.9
    assert part["risk"].std() / whole["risk"].std() == pytest.approx(1, abs=0.1)
    alone = predict(model, change(NEW).iloc[:1, ::3], scale)
    pd.testing.assert_frame_equal(alone, part[:1], atol=1e-4)


def test_a_partial_score_is_less_sure_of_itself(models):
    whole, part = (predict(models["counts"]["ridge-cox"], values) for values in (NEW, NEW.iloc[:, ::3]))
    assert part["confidence"].mean() < whole["confidence"].mean()
    slopes = [np.log(-np.log(t["event_free_1_year"])).cov(t["risk"]) / t["risk"].var() for t in (part, whole)]
    assert 0.85 < slopes[0] / slopes[1] < 0.995


def test_more_genes_that_miss_the_signal_get_no_call(models):
    reasons = predict(models["counts"]["ridge-cox"], NEW.iloc[:5, 200:])["reason"]
    assert reasons.str.contains(
        r"too few of the model's features \(\d+%; they explain \d+% of the score"
    ).all()


def test_another_tissue_gets_no_call_from_part_of_its_genes(models):
    other = NEW[:20] * np.where(np.arange(400) % 7 == 0, np.resize([30, 1 / 30], 400), 1)
    assert predict(models["counts"]["ridge-cox"], other.iloc[:, ::3])["risk"].isna().all()


@pytest.mark.parametrize("samples", [1, 40])
def test_a_panels_padded_gene_is_absent_and_named(models, caplog, samples):
    model = models["log CPM"]["panel"]
    values = UNITS["log CPM"][1](NEW[:samples])
    gene = values[list(model.features["mrna"])].mean().idxmax()
    with caplog.at_level(logging.INFO):
        padded = predict(model, values.assign(**{gene: 0}))
    assert f"'{gene}'" in caplog.text
    assert (padded["coverage"] == 0.95).all()
    pd.testing.assert_frame_equal(padded, predict(model, values.drop(columns=gene)))


def test_true_zeros_are_measurements_and_padded_ones_are_not(models):
    model = models["counts"]["ridge-cox"]
    assert (NEW == 0).mean(axis=None) > 0.01
    assert (predict(model, NEW)["coverage"] == 1).all()
    padded = predict(model, NEW.assign(**dict.fromkeys(GENES[::4], 0)))
    assert_same_calls(padded, predict(model, NEW.drop(columns=GENES[::4])))


@pytest.mark.parametrize(("samples", "unseen"), [(1, []), (5, []), (40, [0]), (25, [0, 1, 2, 3])])
def test_a_gene_that_is_never_mutated_against_the_odds_was_not_sequenced(samples, unseen):
    mutated = (np.random.default_rng(0).random((160, 10)) < 0.28).astype(np.float32)
    usual = FeatureScores.fit(Layer("mutation", "binary", GENES[:10], mutated[:120]))
    new = mutated[120 : 120 + samples]
    new[:, unseen or [0]] = 0
    padded = padded_zeros(new, new == 0, usual, "binary", zero_is_undetected=False)
    assert np.flatnonzero(padded.any(axis=0)).tolist() == unseen


def test_cycles_are_refused_until_declared(models):
    model = models["log CPM"]["panel"]
    logged = UNITS["log CPM"][1](NEW[:40])
    for options in ({}, {"scale_within_cohort": True}):
        with pytest.raises(InputError, match=r"look like qPCR cycles.*`scale: ct`"):
            predict(model, 36 - logged, **options)
    with pytest.raises(InputError, match="no exact conversion"):
        predict(model, 36 - logged, "ct")
    with pytest.raises(InputError, match="seem to rise with abundance"):
        predict(model, logged, "ct", scale_within_cohort=True)
    expected = predict(model, logged, scale_within_cohort=True)
    assert_same_calls(predict(model, 36 - logged, "ct", scale_within_cohort=True), expected)


def test_no_model_names_a_rare_level(models, folder):
    for file in folder.glob("log/subtypes/models/*/*.*"):
        text = file.read_text() if file.suffix == ".json" else pd.read_parquet(file).filter(["json"]).to_csv()
        assert "Tristan" not in text
        assert ("South" in text) == (file.parts[-2:] == ("clinical-cox", "recipe.parquet"))
    clinical = pd.DataFrame({"origin": ["North", "Tristan da Cunha"]}, ["A", "B"])
    table = models["log CPM"]["clinical-cox"].predict({}, clinical)
    assert table["missing_covariates"].tolist() == ["", "origin"]
