import numpy as np
import pandas as pd
import pytest

from prognotype.core.cohort import Outcome
from prognotype.core.splits import assign_folds, draw_shuffles, make_splits
from prognotype.evaluation.calls import one_label
from prognotype.evaluation.verdict import PermutationTest, detectable_hazard_ratio, permutation_test


def refitted(seed, effect, permutations=20, patients=80):
    """A linear score, cut at its training median, fitted in each fold to each shuffle."""
    random = np.random.default_rng(seed)
    x = random.normal(size=(patients, 5))
    outcome = Outcome(random.exponential(np.exp(-effect * x[:, 0])), random.random(patients) < 0.8)
    names = np.arange(patients).astype(object)
    splits = make_splits(assign_folds(names, outcome.event, 1), names)
    shuffles, parts = draw_shuffles(splits, permutations), []
    for shuffle in range(permutations + 1):
        seen = outcome.take(shuffles.donors(shuffle, across_cohort=False))
        for split in splits[1:]:
            excess = -np.log(seen.time[split.training])
            risk, rows = x @ ((excess - excess.mean()) @ x[split.training]), split.held_out
            high = risk > np.median(risk[split.training])
            parts.append(np.broadcast_arrays(shuffle, split.fold, rows, high[rows], risk[rows], 2))
    calls = pd.DataFrame(np.hstack(parts).T, columns=["shuffle", "fold", "row", "subtype", "risk", "k"])
    return calls.astype({"shuffle": int, "row": int}), outcome, shuffles.within_folds


def test_p_counts_the_observed_statistic_and_its_ties():
    test = PermutationTest(np.array([2.0, 2, 3, 1, 0]), np.array([4.0, 2, 3, 1, 0]))
    assert (test.p, test.risk_p) == (3 / 5, 1 / 5)


def test_a_p_of_exactly_five_percent_is_not_prognostic():
    assert PermutationTest(-np.arange(20.0), np.zeros(20)).verdict == "not_shown"
    assert PermutationTest(-np.arange(21.0), np.zeros(21)).verdict == "prognostic"


def test_a_real_effect_passes_in_one_direction_only():
    calls, outcome, donors = refitted(0, effect=1.5)
    assert permutation_test(calls, outcome, donors).verdict == "prognostic"
    reversed_order = calls.assign(subtype=1 - calls["subtype"], risk=-calls["risk"])
    test = permutation_test(reversed_order, outcome, donors)
    assert test.p == test.risk_p == 1


def test_a_shuffle_is_scored_exactly_as_a_cohort_with_those_outcomes_would_be():
    calls, outcome, donors = refitted(0, effect=1.5)
    as_observed = calls[calls["shuffle"] == 3].assign(shuffle=0)
    alone = permutation_test(as_observed, outcome.take(donors[2]), donors[:0])
    assert permutation_test(calls, outcome, donors).z[3] == alone.z[0] != 0


def test_null_p_values_are_uniform():
    p = np.array([permutation_test(*refitted(seed, effect=0)).p for seed in range(60)])
    assert np.sum(p < 0.05) <= 7
    assert p.mean() == pytest.approx(11 / 21, abs=0.1)


def test_a_failed_shuffle_stays_in_the_count():
    calls, outcome, donors = refitted(0, effect=1.5)
    test = permutation_test(calls[calls["shuffle"] != 4], outcome, donors)
    assert (test.z[4], test.p) == (0, 1 / 21)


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
