import json
import shutil
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from runs import prognotype

HEAVY = ("tensorflow", "sklearn", "scipy.stats", "lifelines", "matplotlib", "kfp")


@pytest.fixture
def predict(result, new_files, tmp_path, capsys):
    """Returns the exit status and what was said."""

    def call(*more, model=result.folder / "models/compact-rsc", mrna=new_files / "mrna.tsv", out="calls.tsv"):
        status = prognotype("predict", model, "--layer", f"mrna={mrna}", "--out", tmp_path / out, *more)
        return status, capsys.readouterr().err

    return call


@pytest.fixture
def copy(result, tmp_path):
    return shutil.copytree(result.folder / "models/compact-rsc", tmp_path / "moved")


def test_one_patient_is_called_without_any_heavy_library(copy, new_files, tmp_path):
    one = pd.read_csv(new_files / "mrna.tsv", sep="\t").iloc[:, :2].set_axis(["gene", "=1+1"], axis=1)
    one.to_csv(tmp_path / "one.csv", index=False)
    code = (
        "import atexit, sys; from prognotype.cli import main;"
        f"atexit.register(lambda: print([name for name in {HEAVY} if name in sys.modules])); main()"
    )
    arguments = ["predict", copy, "--layer", f"mrna={tmp_path / 'one.csv'}", "--out", "-"]
    done = subprocess.run(
        [sys.executable, "-c", code, *arguments], capture_output=True, text=True, check=True
    )
    header, row, loaded = done.stdout.splitlines()
    assert header.startswith("sample\tsubtype\trisk\tconfidence\tcoverage\tpercentile\tevent_free_1_year")
    assert row.startswith(("'=1+1\t0\t", "'=1+1\t1\t"))
    assert loaded == "[]"


def test_clinical_selects_the_model_with_covariates(predict, new_files, copy):
    status, said = predict("--clinical", new_files / "clinical.tsv")
    assert (status, "compact-rsc+clinical, overall survival: 60 of 60 called" in said) == (0, True)
    status, said = predict("--clinical", new_files / "clinical.tsv", model=copy)
    assert (status, "no model of the same run" in said) == (2, True)


def test_unlogged_values_leave_subtype_and_risk_empty(predict, new_files, tmp_path):
    np.exp2(pd.read_csv(new_files / "mrna.tsv", sep="\t", index_col=0)).to_csv(tmp_path / "raw.tsv", sep="\t")
    status, said = predict(mrna=tmp_path / "raw.tsv", out="calls.csv")
    table = pd.read_csv(tmp_path / "calls.csv")
    assert (status, len(table)) == (0, 60)
    assert table[["subtype", "risk"]].isna().all(axis=None)
    assert "No call for 60: mrna: values are far off the training scale" in said


@pytest.mark.parametrize(
    ("more", "message"),
    [
        (["--layer", "protein=x.tsv"], "has no layer 'protein'"),
        (["--layer", "methylation"], "NAME=FILE"),
        (["--layer", "methylation=absent.tsv"], "absent.tsv: no such file"),
        (["--layer", "mrna=other.tsv"], "given twice"),
        (["--set", "mrna.colour=red"], "Layer mrna: has no key 'colour'. Its keys are path, sheet,"),
        (["--set", "mrna.scale=tpm"], "Layer mrna: scale: should be 'counts', 'linear',"),
        (["--set", "rna.scale=log"], "NAME is one of mrna"),
        (["--set", "mrna.scale=linear"], "was trained on log values"),
    ],
)
def test_a_mistake_exits_2_and_writes_nothing(predict, tmp_path, more, message):
    status, said = predict(*more)
    assert (status, message in said) == (2, True), said
    assert not (tmp_path / "calls.tsv").exists()


def test_a_readers_remedy_can_be_given_on_the_command_line(predict, new_files, tmp_path):
    pd.read_csv(new_files / "mrna.tsv", sep="\t").assign(remarks="ok").to_csv(
        tmp_path / "extra.csv", index=False
    )
    status, said = predict(mrna=tmp_path / "extra.csv")
    assert (status, "ignore_columns" in said, "--set NAME.KEY=VALUE" in said) == (2, True, True)
    status, said = predict("--set", "mrna.ignore_columns=remarks", mrna=tmp_path / "extra.csv")
    assert (status, "60 of 60 called" in said) == (0, True)


def test_a_stage_that_cannot_be_read_is_named(predict, new_files, tmp_path):
    clinical = pd.read_csv(new_files / "clinical.tsv", sep="\t")
    clinical.loc[0, "stage"] = "advanced"
    clinical.to_csv(tmp_path / "clinical.csv", index=False)
    _, said = predict("--clinical", tmp_path / "clinical.csv")
    assert "count as missing: 'advanced'" in said
    assert "For 1 sample, a missing covariate took the training mean" in said


def test_only_earlier_predictions_are_replaced(predict, tmp_path):
    assert [predict()[0], predict()[0]] == [0, 0]
    (tmp_path / "notes.tsv").write_text("sample\tage\n")
    status, said = predict(out="notes.tsv")
    assert (status, "left alone" in said) == (2, True)
    assert (tmp_path / "notes.tsv").read_text() == "sample\tage\n"


def test_predictions_are_replaced_until_somebody_edits_them(predict, result, tmp_path):
    calls, other = tmp_path / "calls.tsv", result.folder / "models/ridge-cox"
    assert predict()[0] == 0
    first = calls.read_text()
    assert predict(model=other)[0] == 0
    second = calls.read_text()
    assert second != first
    for edited in (second.replace("\n", "\tmy note\n"), second.replace("\t0\t", "\t1\t", 1)):
        calls.write_text(edited)
        status, said = predict(model=other)
        assert (status, "was edited" in said, calls.read_text()) == (2, True, edited)
    # Without the record, as after an earlier release, only the very same calls are safe to write.
    (tmp_path / ".calls.tsv.sha256").unlink()
    calls.write_text(first)
    assert [predict(model=other)[0], predict()[0], predict(model=other)[0]] == [2, 0, 0]


def test_a_tilde_that_no_shell_expanded_is_the_home_folder(copy, new_files, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.chdir(tmp_path)
    assert prognotype("predict", "~/moved", f"--layer=mrna={new_files}/mrna.tsv", "--out=~/calls.tsv") == 0
    assert sorted(path.name for path in tmp_path.iterdir()) == [".calls.tsv.sha256", "calls.tsv", "moved"]


def edit_card(folder, change):
    card = json.loads((folder / "model.json").read_text())
    change(card)
    (folder / "model.json").write_text(json.dumps(card))


@pytest.mark.parametrize(
    ("harm", "message"),
    [
        (lambda folder: edit_card(folder, lambda card: card.update(format_version=2)), "is newer than"),
        (
            lambda folder: edit_card(folder, lambda card: card["model"].update(method="dae")),
            "json has changed",
        ),
        (lambda folder: (folder / "model.json").write_text("{"), "damaged: model.json"),
        (lambda folder: (folder / "model.json").unlink(), "no saved model"),
        (lambda folder: (folder / "vote.parquet").unlink(), "damaged: vote.parquet"),
        (lambda folder: (folder / "recipe.parquet").write_bytes(b"PAR1"), "damaged: recipe.parquet"),
    ],
)
def test_a_newer_or_damaged_model_is_refused(predict, copy, harm, message):
    harm(copy)
    status, said = predict(model=copy)
    assert (status, message in said) == (2, True), said


def test_saved_models_are_parquet_and_json_without_patient_ids(result):
    files = [path for path in (result.folder / "models").rglob("*") if path.is_file()]
    assert {path.suffix for path in files} == {".parquet", ".json"}
    texts = [
        path.read_text()
        if path.suffix == ".json"
        else str(pd.read_parquet(path).map(_listed).to_dict("list"))
        for path in files
    ]
    assert any("GENE00119" in text for text in texts)
    assert not any("P000" in text for text in texts)


def _listed(cell):
    """Arrays of text in full. Numbers hold no id."""
    return (
        list(cell)
        if isinstance(cell, np.ndarray) and cell.dtype == object
        else cell
        if isinstance(cell, str)
        else None
    )
