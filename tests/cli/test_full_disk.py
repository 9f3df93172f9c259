"""No command leaves a cut file, or a traceback, when there is no room to write."""

import errno
import resource
import sys
from contextlib import contextmanager
from pathlib import Path
from unittest import mock

import pytest

from prognotype.artifacts.publishing import publish
from prognotype.runner.workspace import open_workspace
from prognotype.storage.disk import DiskStore
from readers.studies import Small
from runs import contents, make_result, prognotype


@contextmanager
def room_for(size):
    """A limit on the size of this process's files, under which a write is cut as on a full disk."""
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
    try:
        # Python would leave a cut .pyc of any module that is first imported here, and fail on it ever after.
        with mock.patch.object(sys, "dont_write_bytecode", True):
            yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


@pytest.mark.parametrize(
    "command",
    [
        "atlas study.yaml --out out/atlas.tsv",
        "atlas study.yaml --out out/atlas.parquet",
        "init --clinical clinical.tsv --layer mrna=mrna.tsv --out out/study.yaml",
    ],
)
def test_a_command_says_so_and_leaves_nothing(command, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    Small(tmp_path).write()
    with room_for(30):
        status = prognotype(*command.split())
    assert status == 1
    assert capsys.readouterr().err.startswith("Error: the disk is full")
    assert contents(tmp_path / "out") == {}
    assert prognotype(*command.split()) == 0


def test_a_file_that_cannot_be_replaced_stays_whole(tmp_path):
    (tmp_path / "calls.tsv").write_text("earlier")
    with room_for(30), pytest.raises(OSError, match="too large"):
        DiskStore().write(str(tmp_path / "calls.tsv"), b"later" * 20)
    assert contents(tmp_path) == {"calls.tsv": b"earlier"}


def test_a_result_that_does_not_fit_leaves_the_earlier_one_and_no_work(tmp_path):
    first = make_result(tmp_path / "first", {"report.html": "1"})
    second = make_result(tmp_path / "second", {"a.tsv": "2", "report.html": "2" * 100})
    out = tmp_path / "place" / "out"
    publish(first, str(out))
    with pytest.raises(OSError, match="too large"), open_workspace(str(out)), room_for(30):
        publish(second, str(out))
    assert contents(out) == contents(first)
    assert list(out.parent.iterdir()) == [out]


def test_a_move_to_another_disk_replaces_a_link_and_spares_its_target(tmp_path, monkeypatch):
    for name in ("new", "mine"):
        (tmp_path / name).write_text(name)
    (tmp_path / "link").symlink_to(tmp_path / "mine")
    rename = Path.replace

    def within_one_disk(source, target):
        if source.name == "new":
            raise OSError(errno.EXDEV, "Invalid cross-device link")
        return rename(source, target)

    monkeypatch.setattr(Path, "replace", within_one_disk)
    DiskStore().move(str(tmp_path / "new"), str(tmp_path / "link"))
    assert contents(tmp_path) == {"link": b"new", "mine": b"mine"}
