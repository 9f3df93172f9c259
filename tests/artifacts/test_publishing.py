from functools import partial
from itertools import count

import pytest

from prognotype.artifacts.folder import MANIFEST, ArtifactWriter, is_whole
from prognotype.artifacts.publishing import REDRAW, prepare_destination, publish
from prognotype.core.errors import InputError
from prognotype.storage.disk import DiskStore
from runs import contents, make_result


@pytest.fixture
def first(tmp_path):
    return make_result(tmp_path / "first", {"report.html": "1", "tables/a.tsv": "1", "models/old/m": "1"})


@pytest.fixture
def second(tmp_path):
    return make_result(tmp_path / "second", {"report.html": "2", "tables/a.tsv": "2", "tables/b.tsv": "2"})


def test_a_result_replaces_the_earlier_one_and_leaves_nothing_behind(tmp_path, first, second):
    out = tmp_path / "out"
    publish(first, str(out))
    publish(second, str(out))
    assert contents(out) == contents(second)
    assert not (out / "models").exists()
    assert sorted(path.name for path in tmp_path.iterdir()) == ["first", "out", "second"]


def test_files_that_a_user_added_or_edited_are_kept(tmp_path, first, second):
    out = tmp_path / "out"
    publish(first, str(out))
    for name in ("notes.txt", "tables/a.tsv", "tables/b.tsv", "tables/b.yours-1.tsv", "models/old/m"):
        (out / name).write_text(f"my {name}")
    publish(second, str(out))
    assert contents(out) == contents(second) | {
        "notes.txt": b"my notes.txt",
        "tables/a.yours-1.tsv": b"my tables/a.tsv",
        "tables/b.yours-1.tsv": b"my tables/b.yours-1.tsv",
        "tables/b.yours-2.tsv": b"my tables/b.tsv",
        "models/old/m": b"my models/old/m",
    }


@pytest.mark.parametrize("name", ["thesis.docx", "report.html", MANIFEST, "deep/summary.json"])
def test_a_folder_that_is_not_a_result_is_left_alone(tmp_path, first, name):
    out = tmp_path / "out"
    (out / name).parent.mkdir(parents=True)
    (out / name).write_text('{"stage": "report"}')
    with pytest.raises(InputError, match="is not a prognotype result"):
        publish(first, str(out))
    assert list(contents(out)) == [name]


def test_files_behind_a_link_are_replaced_or_kept_as_any_others(tmp_path, first, second):
    out, paper = tmp_path / "out", tmp_path / "paper"
    publish(first, str(out))
    (out / "tables").rename(paper)
    (out / "tables").symlink_to(paper)
    (out / "everything").symlink_to(tmp_path)
    (out / "report.html").unlink()
    (out / "report.html").symlink_to(tmp_path / "absent.html")
    (paper / "b.tsv").write_text("mine")
    publish(second, str(out))
    assert contents(paper) == {"a.tsv": b"2", "b.tsv": b"2", "b.yours-1.tsv": b"mine"}
    assert is_whole(out)
    assert not (tmp_path / "absent.html").exists()


def test_a_folder_that_holds_only_a_link_is_not_empty(tmp_path, first, second):
    (tmp_path / "out").mkdir()
    (tmp_path / "out" / "tables").symlink_to(first / "tables")
    with pytest.raises(InputError, match="is not a prognotype result"):
        publish(second, str(tmp_path / "out"))


def test_replacing_leaves_only_the_users_files_and_none_under_a_results_name(tmp_path, first, second):
    out = tmp_path / "out"
    publish(first, str(out))
    drawn = ArtifactWriter(out / "redrawn", REDRAW)
    for name in ("report.html", "figures/curves.svg"):
        drawn.path(name).write_text("1")
    drawn.finish()
    for name in ("redrawn/figures/curves.svg", "models/old/m", "notes.txt"):
        (out / name).write_text("mine")
    publish(second, str(out), replace=True)
    kept = ["redrawn.yours-1/figures/curves.svg", "models/old/m.yours-1", "notes.txt"]
    assert contents(out) == contents(second) | dict.fromkeys(kept, b"mine")


def test_another_stages_artifact_is_not_a_result(tmp_path):
    ArtifactWriter(tmp_path / "cohort", "ingest").finish()
    with pytest.raises(InputError, match="is not a prognotype result"):
        prepare_destination(str(tmp_path / "cohort"))


def test_a_file_is_no_destination(tmp_path):
    (tmp_path / "study.yaml").write_text("name: x")
    with pytest.raises(InputError, match="is a file"):
        prepare_destination(str(tmp_path / "study.yaml"))


def fail_at(patch, moment):
    """Make the store's ``moment``-th change fail."""
    changes = count()

    def change(original, *arguments):
        if next(changes) == moment:
            raise KeyboardInterrupt
        original(*arguments)

    for name in ("put", "write", "move", "delete"):
        patch.setattr(DiskStore, name, partial(change, getattr(DiskStore(), name)))


def test_a_stop_at_any_moment_ends_in_one_whole_result(tmp_path, first, second, monkeypatch):
    notes, survivors = {"notes.txt": b"mine"}, []
    for moment in count():
        out = tmp_path / f"out-{moment}"
        publish(first, str(out))
        (out / "notes.txt").write_bytes(b"mine")
        with monkeypatch.context() as patch:
            fail_at(patch, moment)
            try:
                publish(second, str(out))
                break
            except KeyboardInterrupt:
                pass
        assert is_whole(out) or not (out / MANIFEST).exists()
        prepare_destination(str(out))
        survivors.append([contents(first) | notes, contents(second) | notes].index(contents(out)))
    assert survivors == sorted(survivors)
    assert set(survivors) == {0, 1}
