from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from prognotype.artifacts.findings import Verdict
from prognotype.core.cohort import Layer, Outcome, Profiles
from prognotype.core.shuffles import draw_shuffles, make_strata
from prognotype.core.splits import assign_folds, make_splits
from prognotype.evaluation.hazards import adjusters, hazard_ratios
from prognotype.evaluation.run import one_label
from prognotype.evaluation.shuffle_tests import HeldOut, ShuffleTest
from prognotype.evaluation.verdict import detectable_hazard_ratio, permutation_test
from prognotype.transforms.technical import Followed, followed_variables

N = 100
NOTHING = pd.DataFrame(index=range(N))
FOLLOWS_NOTHING = Followed(NOTHING, NOTHING)


def survival(random, log_hazard):
    return Outcome(random.exponential(np.exp(-log_hazard)), random.random(len(log_hazard)) < 0.8)


def refitted(x, outcome, batch=None, first=None):
    """A linear score, cut at its training median, fitted in each fold to each of 20 shuffles."""
    names, x = np.arange(len(x)).astype(object), np.nan_to_num(x - np.nanmean(x, axis=0))
    same_as = {} if first is None else {row: to for row, to in enumerate(first) if row != to}
    splits = make_splits(assign_folds(names, outcome.event, 1, None, same_as), names)
    strata, parts = make_strata(splits, batch), []
    shuffles = draw_shuffles(strata, 20, first)
    for shuffle in range(21):
        seen = outcome.take(shuffles.donors(shuffle, across_cohort=False))
        for split in splits[1:]:
            excess = -np.log(seen.time[split.training])
            risk, rows = x @ ((excess - excess.mean()) @ x[split.training]), split.held_out
            high = risk > np.median(risk[split.training])
            parts.append(np.broadcast_arrays(shuffle, split.fold, rows, high[rows], risk[rows], 2))
    calls = pd.DataFrame(np.hstack(parts).T, columns=["shuffle", "fold", "row", "subtype", "risk", "k"])
    return calls.astype({"shuffle": int, "row": int}), outcome, shuffles.within_folds, strata


def planted(seed, effect):
    random = np.random.default_rng(seed)
    x = random.normal(size=(N, 5))
    return refitted(x, survival(random, effect * x[:, 0]))


def verdict_of(fitted, followed=FOLLOWS_NOTHING, batch=None):
    return permutation_test(HeldOut.of(*fitted), followed, batch)[0]


def test_p_counts_the_observed_statistic_and_its_ties():
    assert (ShuffleTest(np.array([2.0, 2, 3, 1, 0])).p, ShuffleTest(np.array([4.0, 2, 3, 1, 0])).p) == (
        0.6,
        0.2,
    )


def test_a_p_of_exactly_five_percent_is_not_prognostic():
    calls = HeldOut.of(*planted(0, effect=1.5))
    fewer = replace(calls, position=calls.position[:20], risk=calls.risk[:20])
    verdict = permutation_test(fewer, NOTHING)[0]
    assert (verdict.p, verdict.verdict) == (0.05, "not_shown")


def test_a_verdict_is_borderline_from_two_to_ten_percent():
    borderline = [Verdict(verdict="not_shown", p=p).borderline for p in (None, 0.015, 0.02, 0.1, 0.105)]
    assert borderline == [False, False, True, True, False]


def test_a_real_effect_passes_in_one_direction_only():
    calls, *rest = planted(0, effect=1.5)
    assert verdict_of((calls, *rest)).verdict == "prognostic"
    verdict = verdict_of((calls.assign(subtype=1 - calls["subtype"], risk=-calls["risk"]), *rest))
    assert verdict.p == verdict.risk_p == 1


def test_a_shuffle_is_scored_exactly_as_a_cohort_with_those_outcomes_and_covariates_would_be():
    calls, outcome, donors, strata = planted(0, effect=1.5)
    covariate = -np.log(outcome.time)[:, None] + np.random.default_rng(0).normal(size=(N, 1))
    whole = HeldOut.of(calls, outcome, donors, strata)
    alone = HeldOut.of(
        calls.query("shuffle == 3").assign(shuffle=0), outcome.take(donors[2]), donors[:0], strata
    )
    expected = alone.test(alone.risk, covariate[donors[2]]).z[0]
    assert whole.test(whole.risk, covariate).z[3] == pytest.approx(expected) != 0


def test_null_p_values_are_uniform():
    p = np.array([verdict_of(planted(seed, effect=0)).p for seed in range(60)])
    assert np.sum(p < 0.05) <= 7
    assert p.mean() == pytest.approx(11 / 21, abs=0.1)


def test_a_failed_shuffle_stays_in_the_count():
    calls, *rest = planted(0, effect=1.5)
    verdict, statistics = permutation_test(HeldOut.of(calls[calls["shuffle"] != 4], *rest), FOLLOWS_NOTHING)
    assert (statistics["subtype_z"][4], verdict.p) == (0, 1 / 21)


def test_repeated_patients_with_similar_outcomes_do_not_make_noise_prognostic():
    first, p = np.tile(np.arange(50), 3), []
    for seed in range(40):
        random = np.random.default_rng(seed)
        x, outcome = random.normal(size=(50, 5))[first], survival(random, np.zeros(50)).take(first)
        p.append(
            verdict_of(
                refitted(x, replace(outcome, time=outcome.time + random.random(150) / 99), None, first)
            ).p
        )
    assert np.sum(np.array(p) < 0.05) <= 4


@pytest.mark.parametrize("size", [50, 4])
def test_a_batch_is_an_artefact_and_biology_within_batches_is_not(size):
    batch, artefacts = pd.Series(np.arange(N) // size), 0
    for seed in range(10):
        random = np.random.default_rng(seed)
        x, shift = random.normal(size=(N, 5)), 1.5 * (batch.to_numpy() % 2)
        real = verdict_of(refitted(x, survival(random, 1.5 * x[:, 0]), batch), batch=batch)
        assert (real.verdict, real.artefact) == ("prognostic", ())
        false = verdict_of(refitted(x + shift[:, None], survival(random, 1.5 * shift), batch), batch=batch)
        artefacts += (false.verdict, false.artefact) == ("not_shown", ("batch",))
    assert artefacts >= 8


def omics(cause, high, random):
    """Values in which ``cause`` sets the ``high`` patients apart, and their scale."""
    values, markers = random.normal(5, 1, (N, 120)), high[:, None] & (np.arange(120) < 20)
    if cause == "level":
        return values + 2 * high[:, None], "log"
    if cause == "depth":
        return random.poisson(np.exp(values - 3) * np.where(high, 8, 1)[:, None]), "counts"
    if cause == "gaps":
        return np.where(
            random.random(values.shape) < np.where(high, 0.3, 0.05)[:, None], np.nan, values
        ), "log"
    if cause == "proteins that vanish":
        return np.where(markers, np.nan, values), "log"
    counts = random.poisson(np.exp(values) * (markers | (np.arange(120) >= 20)))
    return (
        (counts, "counts")
        if cause == "genes that switch on"
        else (1e6 * counts / counts.sum(axis=1)[:, None], "linear")
    )


@pytest.mark.parametrize(
    ("cause", "artefact"),
    [
        ("level", ("overall level of x",)),
        ("depth", ("sequencing depth of x",)),
        ("gaps", ("share of gaps in x",)),
        ("genes that switch on", ()),
        ("genes that switch on, per million", ()),
        ("proteins that vanish", ()),
    ],
)
def test_what_moves_every_feature_is_an_artefact_and_what_moves_some_is_biology(cause, artefact):
    random, high = np.random.default_rng(0), np.arange(N) % 2 == 0
    values, scale = omics(cause, high, random)
    layer = Layer("other", scale, np.arange(120).astype(str), values.astype(np.float32))
    fitted = refitted(np.log1p(np.nan_to_num(values)), survival(random, 2.0 * high))
    followed = followed_variables(Profiles(np.arange(N), {"x": layer}, NOTHING), HeldOut.of(*fitted).observed)
    verdict = verdict_of(fitted, followed)
    assert (verdict.artefact, verdict.verdict) == (artefact, "not_shown" if artefact else "prognostic")


@pytest.mark.parametrize(("kind", "moved"), [("methylation", 120), ("mrna", 95)])
def test_a_level_that_biology_may_have_set_keeps_the_verdict_and_gives_both_p(kind, moved):
    random, high = np.random.default_rng(0), np.arange(N) % 2 == 0
    values = random.normal(5, 1, (N, 120)) - 2 * np.outer(high, np.arange(120) < moved)
    layer = Layer(kind, "log", np.arange(120).astype(str), values.astype(np.float32))
    fitted = refitted(values, survival(random, 2.0 * high))
    followed = followed_variables(Profiles(np.arange(N), {"x": layer}, NOTHING), HeldOut.of(*fitted).observed)
    verdict = verdict_of(fitted, followed)
    assert (verdict.verdict, verdict.artefact) == ("prognostic", ())
    assert verdict.may_be_technical == ("overall level of x",)
    assert verdict.p == verdict.unadjusted_p < 0.05 < verdict.adjusted_p


def test_omics_that_mirror_uneven_steps_of_stage_add_nothing():
    random = np.random.default_rng(0)
    stage = pd.DataFrame({"stage": pd.Categorical(np.arange(300) % 4, ordered=True)})
    late, x = stage["stage"].to_numpy() == 3, random.normal(size=(300, 5))
    x[:, 1] += 5 * late
    mirror, real = (
        HeldOut.of(*refitted(x, survival(random, 3 * late + effect * x[:, 0]))) for effect in (0, 1)
    )
    assert mirror.test(mirror.risk).p < 0.05 < mirror.test(mirror.risk, adjusters(stage)).p
    assert real.test(real.risk, adjusters(stage)).p < 0.05


def test_hazard_ratios_are_widened_by_the_scatter_of_the_shuffles():
    calls, outcome, donors, strata = planted(0, effect=1.5)
    held_out, labels = HeldOut.of(calls, outcome, donors, strata), calls.query("shuffle == 0")
    labels = labels.astype({"subtype": int})
    ratio = hazard_ratios(labels, NOTHING, held_out).iloc[0]
    scatter = np.sqrt(np.mean(held_out.test(held_out.position).z[1:] ** 2))
    # Student's t on 20 degrees of freedom is 2.086, where the normal value is 1.96.
    assert ratio["widening"] == pytest.approx(scatter * 2.086 / 1.96, rel=1e-3)
    unshuffled = hazard_ratios(labels, NOTHING, HeldOut.of(labels, outcome, donors[:0], strata)).iloc[0]
    widths = [np.log(row["upper"] / row["lower"]) for row in (ratio, unshuffled)]
    assert widths[0] / widths[1] == pytest.approx(ratio["widening"] / np.sqrt(2))


def test_the_detectable_hazard_ratio_follows_schoenfeld_and_a_wide_null():
    # Schoenfeld's formula asks for 51.5 events to find a ratio of 2, one-sided at 5% with 80% power.
    assert detectable_hazard_ratio(51, np.zeros(99)) > 2 > detectable_hazard_ratio(52, np.zeros(99))
    assert detectable_hazard_ratio(52, np.linspace(-3, 3, 99)) > 2.5


@pytest.mark.parametrize(
    ("ks", "expected"),
    [
        ((2, 2, 3), [0, 1, 0, 1, 0, 0, 1]),
        ((3, 3, 2), [0, 1, 2, 0, 1, 2, 0, 2]),
        ((4, 2), [0, 0, 1, 1, 0, 1]),
    ],
)
def test_folds_of_different_k_are_put_on_the_commonest(ks, expected):
    rows = [(fold, k, subtype) for fold, k in enumerate(ks) for subtype in range(k)]
    calls = pd.DataFrame(rows, columns=["fold", "k", "subtype"]).assign(row=range(len(rows)))
    assert one_label(calls)["subtype"].to_list() == expected
