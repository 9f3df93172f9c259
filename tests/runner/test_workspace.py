import pytest

from prognotype.core.errors import InputError
from prognotype.runner.workspace import Workspace, code_version, open_workspace
from runs import make_result


def step(work, source):
    return work.step("train", [source], lambda out: make_result(out, {"weights": "w"}))


def test_a_step_is_kept_only_for_the_same_inputs_and_code(tmp_path):
    source, changed = (make_result(tmp_path / text, {"cohort": text}) for text in ("before", "after"))
    step(Workspace(tmp_path, "code 1"), source)
    for code, inputs, reused in [("code 1", source, 1), ("code 2", source, 0), ("code 1", changed, 0)]:
        work = Workspace(tmp_path, code)
        step(work, inputs)
        assert work.reused == reused


def test_a_damaged_step_is_made_again(tmp_path):
    source, work = make_result(tmp_path / "source", {"cohort": "c"}), Workspace(tmp_path, "code")
    (step(work, source) / "weights").write_text("cut short")
    assert (step(work, source) / "weights").read_text() == "w"


def test_the_code_version_follows_the_source_but_not_its_bytecode(tmp_path):
    (tmp_path / "loss.py").write_text("ALPHA = 1")
    before = code_version(tmp_path)
    (tmp_path / "__pycache__").mkdir()
    (tmp_path / "__pycache__" / "loss.pyc").write_text("compiled")
    assert code_version(tmp_path) == before
    (tmp_path / "loss.py").write_text("ALPHA = 2")
    assert code_version(tmp_path) != before


def test_the_code_version_follows_an_upgraded_library(tmp_path, monkeypatch):
    (tmp_path / "source").mkdir()
    monkeypatch.syspath_prepend(tmp_path)
    (tmp_path / "solver-1.0.dist-info").mkdir()
    before = code_version(tmp_path / "source")
    (tmp_path / "solver-1.0.dist-info").rename(tmp_path / "solver-1.1.dist-info")
    assert code_version(tmp_path / "source") != before


def test_a_folder_in_use_is_refused_and_its_work_is_left_alone(tmp_path):
    out = str(tmp_path / "out")
    with open_workspace(out) as work:
        made = step(work, make_result(tmp_path / "source", {"cohort": "c"}))
        with pytest.raises(InputError, match="in use by another run"), open_workspace(out):
            pass
        assert made.exists()
    assert not work.folder.exists()


def test_a_work_folder_that_cannot_be_made_is_explained(tmp_path):
    (tmp_path / "file").touch()
    explained = pytest.raises(InputError, match=r"cannot write there .* its parent folder must be writable")
    with explained, open_workspace(str(tmp_path / "file" / "out")):
        pass
