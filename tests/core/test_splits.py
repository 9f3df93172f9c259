import numpy as np
import pandas as pd
from hypothesis import given
from hypothesis import strategies as st

from prognotype.core.shuffles import draw_shuffles, make_strata
from prognotype.core.splits import assign_folds, make_splits, whole_site_splits


def cohort(patients, seed):
    event = np.random.default_rng(seed).random(patients) < 0.35
    return np.array([f"P{number:03}" for number in range(patients)], dtype=object), event


@given(st.integers(30, 120), st.integers(0, 999))
def test_folds_are_balanced_in_patients_and_events(patients, seed):
    names, event = cohort(patients, seed)
    folds = assign_folds(names, event, 2)
    for _, repeat in folds.groupby("repeat"):
        assert list(repeat["patient"]) == list(names)
        assert np.ptp(np.bincount(repeat["fold"], minlength=5)) <= 1
        assert np.ptp(np.bincount(repeat["fold"][event], minlength=5)) <= 1


def test_earlier_patients_keep_their_folds_as_the_cohort_grows():
    names, event = cohort(90, 0)
    earlier = assign_folds(names[::2], event[::2], 2)
    later = assign_folds(names, ~event, 3, earlier)
    pd.testing.assert_frame_equal(earlier[["patient", "repeat"]].merge(later), earlier)
    assert len(later) == 3 * 90


def test_a_shuffle_never_moves_an_outcome_out_of_its_fold():
    names, event = cohort(60, 0)
    splits = make_splits(assign_folds(names, event, 1), names)
    shuffles = draw_shuffles(make_strata(splits), 8)
    for donors in shuffles.within_folds:
        assert (donors != np.arange(60)).mean() > 0.7
        for split in splits[1:]:
            assert sorted(donors[split.held_out]) == list(split.held_out)
    np.testing.assert_array_equal(
        draw_shuffles(make_strata(splits), 3).within_folds, shuffles.within_folds[:3]
    )


def test_a_shuffle_stays_within_a_batch_and_small_batches_still_move():
    names, event = cohort(150, 0)
    splits = make_splits(assign_folds(names, event, 1), names)
    # One large batch, twenty of four, and ten patients who are alone in theirs or have none.
    batch = pd.Series([*["large"] * 60, *np.arange(80) // 4, *"abcde", *[None] * 5], dtype="category")
    fold, rows = make_strata(splits), np.arange(150)
    donors = draw_shuffles(make_strata(splits, batch), 30).within_folds
    assert (batch.cat.codes.to_numpy()[donors[:, :140]] == batch.cat.codes[:140].to_numpy()).all()
    assert (fold[donors[:, :60]] == fold[:60]).all()
    assert (donors != rows).mean(axis=0).min() > 0.4


def test_a_patients_ids_share_the_fold_that_any_of_them_had():
    names, event = cohort(60, 0)
    earlier = assign_folds(names[2:], event[2:], 2)
    # P000 is new and repeats P059, which stays. P001 is new and replaces P058.
    same_as = {"P059": "P000", "P058": "P001"}
    kept = names != "P058"
    later = assign_folds(names[kept], event[kept], 2, earlier, same_as)
    before, after = (
        table.pivot(index="repeat", columns="patient", values="fold") for table in (earlier, later)
    )
    assert (after[["P000", "P059", "P001"]].to_numpy() == before[["P059", "P059", "P058"]].to_numpy()).all()


def test_site_folds_keep_each_site_and_each_patient_out_of_training():
    sites = pd.Series([*"A" * 40, *"B" * 12, *"C" * 11, *"DDDDEEEFF", None, None], name="batch")
    first = np.arange(len(sites))
    first[45] = 0
    splits = whole_site_splits(sites, first)
    assert [len(split.held_out) for split in splits] == [40, 12, 11, 11]
    for split in splits:
        assert not set(sites[split.held_out]) & set(sites[split.training])
        assert not set(first[split.held_out]) & set(first[split.training])
    assert whole_site_splits(sites[:45], first[:45]) == []
