"""``prognotype diff`` between a released result and copies of it with known changes."""

import json
import shutil

import numpy as np
import pandas as pd
import pytest

import prognotype as api
from prognotype.artifacts.folder import is_whole
from reports import Result
from runs import contents, prognotype


@pytest.fixture
def original(released):
    return released / "result"


def edited(original, folder, **edits):
    """A copy in which each named table is what its function makes of it."""
    shutil.copytree(original, folder)
    for name, edit in edits.items():
        path = folder / f"tables/{name}.parquet"
        table = pd.read_parquet(path) if path.exists() else None
        edit(table).to_parquet(path)
    return folder


def test_a_result_differs_from_itself_in_nothing(original, tmp_path, capsys):
    assert not prognotype("diff", original, original, "--out", tmp_path / "out")
    assert capsys.readouterr().out.startswith("The patients are the same. 0 of 120 calls changed.")
    summary = Result(tmp_path / "out").summary
    assert is_whole(tmp_path / "out")
    assert summary["before"] == summary["after"]
    counts = ["patients_added", "patients_removed", "followed_longer", "new_events", "outcomes_corrected"]
    counts += ["calls_changed", "model_calls_changed", "folds_changed"]
    assert [summary[key] for key in counts] == [0] * len(counts)
    assert (summary["drifted"], summary["panel_added"], summary["settings_changed"]) == (None, None, False)


def test_each_kind_of_change_is_counted_and_no_patient_is_named_on_the_page(original, tmp_path):
    outcomes = Result(original).table("outcomes").set_index("patient")
    living = outcomes.index[~outcomes["event"]]
    dead = outcomes.index[outcomes["event"]]
    joined = list(living[:6]) + list(dead[:4])

    earlier = outcomes.drop(joined)
    earlier.loc[living[6:9], "day"] -= 30
    earlier.loc[dead[4:6], "event"] = False
    earlier.loc[dead[6], "day"] -= 30
    earlier.loc[living[9], "event"] = True
    earlier.loc[living[10], "day"] += 30
    earlier.loc[living[11], "day"] += 0.4
    earlier.loc["withdrawn"] = earlier.iloc[0]

    def earlier_labels(labels):
        labels = labels.set_index("patient").drop(joined)
        labels.loc[living[12:19], "subtype"] = (labels.loc[living[12:19], "subtype"] == 0).astype(int)
        return labels.reset_index()

    def panel(*genes):
        return lambda _: pd.DataFrame({"gene": genes, "role": ["score", "score", "reference"], "weight": 1.0})

    old = edited(
        original,
        tmp_path / "old",
        outcomes=lambda _: earlier.reset_index(),
        patient_subtypes=earlier_labels,
        panel=panel("PLK1", "VRK2", "ACTB"),
    )
    summary = json.loads((old / "summary.json").read_text())
    (old / "summary.json").write_text(json.dumps(summary | {"verdict": "prognostic", "endpoint": "relapse"}))
    new = edited(original, tmp_path / "new", panel=panel("PLK1", "<b>MYC", "GAPDH"))

    comparison = api.diff(old, api.open_result(new), tmp_path / "out")
    expected = {
        "patients_added": 10,
        "patients_removed": 1,
        "followed_longer": 3,
        "new_events": 2,
        "outcomes_corrected": 3,
        "calls_compared": 110,
        "calls_changed": 7,
        "panel_added": ["<b>MYC"],
        "panel_dropped": ["VRK2"],
    }
    assert {key: comparison.summary[key] for key in expected} == expected
    assert set(comparison.table("patient_changes").query("call_changed == True")["patient"]) == set(
        living[12:19]
    )

    words = Result(tmp_path / "out").page.sections["differences"]
    assert "10 patients joined and 1 patient left. 7 of 110 calls changed." in words
    assert "The verdict changed from “prognostic” to “not shown”" in words
    assert "The endpoint was relapse and is now overall survival" in words
    assert "1 gene stayed. New: <b>MYC. Dropped: VRK2." in words
    assert not any(patient in words for patient in [*outcomes.index, "withdrawn"])
    assert "7 of 110" in repr(comparison)
    assert "7 of 110" in comparison._repr_html_()


@pytest.mark.parametrize(("sees_survival", "changed"), [(True, True), (False, False)])
def test_swapped_numbers_change_calls_of_risk_but_not_clusters(original, tmp_path, sees_survival, changed):
    def swapped(labels):
        return labels.assign(subtype=labels["subtype"].replace({0: 1, 1: 0}))

    old = edited(original, tmp_path / "old", patient_subtypes=swapped)
    manifest = json.loads((old / "manifest.json").read_text())
    manifest["settings"]["methods"][0]["sees_survival"] = sees_survival
    (old / "manifest.json").write_text(json.dumps(manifest))
    summary = api.diff(old, original, tmp_path / "out").summary
    in_both_groups = Result(original).table("patient_subtypes")["subtype"].isin([0, 1]).sum()
    assert summary["calls_changed"] == (in_both_groups if changed else 0)
    assert summary["groups_renumbered"] == (not changed)


@pytest.mark.parametrize(
    ("added", "shift", "drifted"), [(10, 0, []), (10, 3, ["omics profile"]), (4, 3, None)]
)
def test_drift_is_reported_where_enough_new_samples_lie_apart(original, tmp_path, added, shift, drifted):
    joined = Result(original).table("outcomes")["patient"][:added]

    def moved(codes):
        rows = codes["patient"].isin(joined) & (codes["method"] == "pca-kmeans")
        spread = np.stack(codes.loc[codes["method"] == "pca-kmeans", "code"]).std(axis=0)
        codes.loc[rows, "code"] = codes.loc[rows, "code"].map(lambda code: code + shift * spread)
        return codes

    old = edited(original, tmp_path / "old", outcomes=lambda table: table[added:])
    new = edited(original, tmp_path / "new", codes=moved)
    assert api.diff(old, new, tmp_path / "out").summary["drifted"] == drifted
    words = Result(tmp_path / "out").page.sections["differences"]
    assert ("differ from the earlier ones in: omics profile" in words) == bool(drifted)


def test_only_results_are_compared_and_only_a_comparison_is_replaced(original, tmp_path, capsys):
    def message(*arguments):
        assert prognotype(*arguments) == 2
        return capsys.readouterr().err

    out = tmp_path / "out"
    before = contents(original)
    assert "is not a comparison" in message("diff", original, original, "--out", original)
    assert contents(original) == before
    assert "no result" in message("diff", tmp_path / "absent", original, "--out", out)
    for _ in range(2):
        assert not prognotype("diff", original, original, "--out", out)
    assert "Give the results of two runs" in message("diff", out, original, "--out", tmp_path / "other")
    assert "Give the result of a run" in message("report", out)
    damaged = edited(original, tmp_path / "damaged")
    (damaged / "tables/codes.parquet").unlink()
    assert "has lost tables/codes.parquet" in message("diff", original, damaged, "--out", out)
