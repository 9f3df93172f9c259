import json
from concurrent.futures import ThreadPoolExecutor

import pandas as pd
import pytest

from prognotype.artifacts.folder import ArtifactWriter, is_whole
from prognotype.artifacts.series import RunSeries
from prognotype.core.errors import InputError


def numbered(folds=()):
    def write_result(out, earlier):
        writer = ArtifactWriter(out, "report")
        writer.path("summary.json").write_text(json.dumps({"run_number": len(earlier) + 1}))
        writer.table("tables/folds", pd.DataFrame(folds, columns=["patient", "repeat", "fold"]))
        writer.finish()

    return write_result


def read_json(path):
    return json.loads(path.read_text())


def test_runs_at_once_get_their_own_folders_and_numbers(tmp_path):
    runs = [RunSeries(str(tmp_path), f"run-{letter}") for letter in "abcd"]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda run: run.append(numbered()), runs))
    latest = read_json(tmp_path / "latest.json")
    assert [read_json(tmp_path / run / "summary.json")["run_number"] for run in latest["runs"]] == [
        1,
        2,
        3,
        4,
    ]
    assert all(is_whole(tmp_path / run.run_id) for run in runs)
    assert (latest["run_id"], latest["run_number"]) == (latest["runs"][-1], 4)


def test_a_retried_task_keeps_its_number(tmp_path):
    for run_id in ("a", "b", "a"):
        RunSeries(str(tmp_path), run_id).append(numbered())
    assert read_json(tmp_path / "latest.json")["runs"] == ["a", "b"]
    assert read_json(tmp_path / "a" / "summary.json")["run_number"] == 1


def test_folds_outlive_a_run_with_fewer_repeats(tmp_path):
    assert RunSeries(str(tmp_path), "a").earlier_folds() is None
    RunSeries(str(tmp_path), "a").append(numbered([("p", 0, 1), ("p", 1, 2)]))
    RunSeries(str(tmp_path), "b").append(numbered([("p", 0, 3), ("q", 0, 4)]))
    RunSeries(str(tmp_path), "c").append(numbered())
    folds = RunSeries(str(tmp_path), "d").earlier_folds()
    assert sorted(folds.itertuples(index=False, name=None)) == [("p", 0, 3), ("p", 1, 2), ("q", 0, 4)]


def test_someone_elses_latest_file_is_left_alone(tmp_path):
    (tmp_path / "latest.json").write_text('{"model": "v7"}')
    with pytest.raises(InputError, match="is not prognotype's"):
        RunSeries(str(tmp_path), "a").check()


def test_a_deleted_last_result_does_not_restart_the_count_silently(tmp_path):
    RunSeries(str(tmp_path), "a").append(numbered())
    (tmp_path / "a" / "summary.json").unlink()
    with pytest.raises(InputError, match="the last run's result is gone"):
        RunSeries(str(tmp_path), "b").check()
