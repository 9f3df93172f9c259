"""Nothing of a cohort that is held out reaches a fit: not its outcomes, its values, or its list of genes."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from new_cohorts import with_layer
from prognotype.core.cohort import Outcome
from prognotype.methods.registry import method_types
from prognotype.statistics.association import adjusted_rand_index
from several_cohorts import hospital, three_hospitals, write_cohorts
from stage_runs import find_subtypes_of

# Every method that takes several cohorts, with the one that is also fitted to shuffles first.
METHODS = ("ridge-cox", *(name for name, kind in method_types().items() if not kind.paper))
SETTINGS = {
    "compact-rsc": {"steps": 5},
    "compact-rsc+clinical": {"steps": 5},
    "compact-rsc-no-atlas": {"steps": 5},
}
HELD_OUT_FOLD = 0


def run(cohorts, folder):
    genes = three_hospitals()["North"].profiles.layers["mrna"].features
    z = np.random.default_rng(0).normal(size=len(genes))
    pd.DataFrame({"kind": "mrna", "feature": genes, "other": z}).to_csv(
        folder / "atlas.tsv", sep="\t", index=False
    )
    atlas = {"path": "atlas.tsv", "leave_out": []}
    study = write_cohorts(cohorts, folder, atlas=atlas, settings=SETTINGS)
    return find_subtypes_of(study, folder, methods=METHODS, seeds=1, permutations=20)


def rows(artifacts, table, fold):
    calls = artifacts.table(table)
    return calls[calls["fold"].isin([fold])].reset_index(drop=True)


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    return run(three_hospitals(), tmp_path_factory.mktemp("original"))


@pytest.fixture(scope="module")
def other_outcomes(tmp_path_factory):
    cohorts = three_hospitals()
    outcome = cohorts["North"].outcome
    cohorts["North"] = replace(
        cohorts["North"], outcome=Outcome(outcome.time.max() + 1 - outcome.time, ~outcome.event)
    )
    return run(cohorts, tmp_path_factory.mktemp("outcomes"))


@pytest.fixture(scope="module")
def other_platform(tmp_path_factory):
    """The held-out cohort gets other patients' values, loses genes, and gains some that no other has."""
    cohorts = three_hospitals()
    layer = hospital(range(300, 370), slice(25, 110)).profiles.layers["mrna"]
    features = np.array([*(f"added{number}" for number in range(15)), *layer.features[15:]], dtype=object)
    cohorts["North"] = with_layer(cohorts["North"], "mrna", features=features, values=layer.values)
    return run(cohorts, tmp_path_factory.mktemp("platform"))


@pytest.mark.parametrize("table", ["predictions", "shuffled"])
def test_its_outcomes_change_no_call_in_its_fold(original, other_outcomes, table):
    before = rows(original, table, HELD_OUT_FOLD)
    assert set(before["method"]) == (set(METHODS) if table == "predictions" else {METHODS[0]})
    pd.testing.assert_frame_equal(rows(other_outcomes, table, HELD_OUT_FOLD), before, check_exact=True)


def test_its_values_and_genes_change_no_call_of_the_training_patients(original, other_platform):
    before, after = (
        rows(run, "predictions", HELD_OUT_FOLD).query("role == 'training'")
        for run in (original, other_platform)
    )
    assert set(before["method"]) == set(METHODS)
    # The report gives a fold's clusters the numbers of the whole study's, which changes nobody's cluster.
    is_renumbered = before["seed"].isna() & before["method"].isin(["molecular-subtypes", "consensus"])
    pd.testing.assert_frame_equal(after[~is_renumbered], before[~is_renumbered], check_exact=True)
    for _, calls in before[is_renumbered].groupby("method"):
        assert adjusted_rand_index(calls["subtype"], after["subtype"][calls.index]) == 1


@pytest.mark.parametrize("tampered", ["other_outcomes", "other_platform"])
def test_the_tampering_does_move_the_fits_that_may_see_it(original, tampered, request):
    before, after = (
        rows(run, "predictions", 1).query("method == 'ridge-cox' and role == 'held_out'")
        for run in (original, request.getfixturevalue(tampered))
    )
    assert not np.allclose(before["risk"], after["risk"], atol=0.01)


def test_a_platform_of_half_the_genes_gives_risks_as_widely_spread(original):
    calls = original.table("predictions").query("method == 'ridge-cox' and role == 'held_out'")
    spreads = calls[calls["seed"].isna()].groupby("fold")["risk"].std()
    assert spreads[2] == pytest.approx(spreads[1], rel=0.25)
