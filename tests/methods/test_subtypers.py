import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from prognotype.core.cohort import Outcome
from prognotype.core.errors import FitFailure
from prognotype.core.fitted import Calls, Embedding
from prognotype.methods.released_clusters import ReleasedClusters
from prognotype.methods.subtypers import NearestCentroid, RiskGroups
from prognotype.methods.vote import Vote

seeds = st.integers(0, 10_000)


def outcome(patients, events):
    return Outcome(np.arange(1.0, patients + 1), np.arange(patients) < events)


def groups(risk, events):
    return RiskGroups.fit(risk, outcome(len(risk), events)).assign(Embedding(codes=risk[:, None], risk=risk))


def test_centroids_are_ordered_by_observed_over_expected_events():
    # Both events fall in the first cluster, which expected 2/4 + 1/3 of them.
    codes = np.array([[0.0], [0], [9], [9]])
    calls = NearestCentroid.fit(codes[1:3], codes, outcome(4, 2)).assign(
        Embedding(codes=np.array([[1.0], [8]]))
    )
    assert list(calls.subtype) == [1, 0]
    assert calls.risk[0] == pytest.approx(np.log(2 / (2 / 4 + 1 / 3)))
    assert -np.inf < calls.risk[1] < 0


@pytest.mark.parametrize(("events", "sizes"), [(59, [80, 80]), (60, [53, 54, 53])])
def test_a_third_risk_group_needs_sixty_events(events, sizes):
    assert list(np.bincount(groups(np.arange(160.0), events).subtype)) == sizes


@given(seeds)
def test_tied_scores_never_leave_a_group_under_a_tenth(seed):
    random = np.random.default_rng(seed)
    risk = np.append(random.choice(4, 150, p=random.dirichlet([1] * 4)), [0] * 25 + [3] * 25).astype(float)
    calls = groups(risk, 100)
    assert np.bincount(calls.subtype, minlength=calls.k).min() >= 20


def test_a_score_that_nearly_everyone_shares_gives_no_groups():
    with pytest.raises(FitFailure, match="nearly every"):
        groups((np.arange(100) < 5) * 1.0, 70)


def test_a_patient_with_one_layer_of_three_is_not_pulled_into_the_large_cluster():
    clusters = ReleasedClusters(means=np.array([[-1.0] * 3, [4] * 3]), axes=np.ones((3, 1)))
    codes, known = np.array([[4.0, 0, 0], [-1, 0, 0]]), np.array([[True, False, False]] * 2)
    assert list(clusters.assign(Embedding(codes=codes, known=known, risk=np.zeros(2))).subtype) == [1, 0]


def calls(labels, k=2, risk=0.0):
    return Calls(np.array([int(label) for label in labels]), np.full(len(labels), risk), k)


def test_the_consensus_is_the_majority_of_the_seeds_with_the_commonest_k():
    seeds = [calls("0122", k=3, risk=4), calls("0011"), calls("0111"), calls("0011")]
    agreed, confidence = Vote.fit(seeds).apply(seeds)
    assert (list(agreed.subtype), agreed.k, list(agreed.risk)) == ([0, 0, 1, 1], 2, [1, 1, 1, 1])
    assert list(confidence) == [0.75, 0.5, 0.75, 0.75]


def test_a_vote_that_would_empty_a_subtype_yields_to_one_seed():
    seeds = [calls("110000"), calls("001100"), calls("000011")]
    assert Vote.fit(seeds).apply(seeds)[0].subtype.sum() == 2


def test_seeds_that_number_the_same_groups_differently_agree():
    groups, risk = np.repeat([0, 1, 2], 10), np.zeros(30)
    seeds = [Calls(np.array(numbers)[groups], risk, 3) for numbers in ([0, 1, 2], [0, 2, 1], [1, 2, 0])]
    calls, share = Vote.fit(seeds).apply(seeds)
    np.testing.assert_array_equal(calls.subtype, groups)
    assert (share == 1).all()


def test_risk_groups_of_several_seeds_are_cut_from_their_mean_risk():
    risk = np.linspace(-1, 1, 30)
    seeds = [Calls.cut(risk + shift, np.array([-0.3, 0.3]) + shift) for shift in (0, 0.2, 1)]
    calls, _ = Vote.fit(seeds).apply(seeds)
    np.testing.assert_allclose(calls.cuts, [0.1, 0.7])
    np.testing.assert_array_equal(calls.subtype, seeds[0].subtype)
