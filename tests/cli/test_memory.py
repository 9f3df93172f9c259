"""Running out of memory, as each library reports it."""

import errno
import subprocess
import sys

import pyarrow
import pytest

from prognotype.core.errors import InputError
from prognotype.core.memory import memory_explained
from prognotype.kubeflow.tasks import task
from runs import small_study

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces ulimit -v")


def limited(kilobytes, *arguments):
    command = ["sh", "-c", f'ulimit -c 0; ulimit -v {kilobytes}; exec "$@"', "sh", sys.executable, *arguments]
    return subprocess.run(command, capture_output=True, text=True, check=False)


@pytest.mark.parametrize(
    "error",
    [
        MemoryError(),
        pyarrow.ArrowMemoryError("malloc of size 144064 failed"),
        pyarrow.ArrowException(
            "Unknown error: Failed to launch worker thread: Resource temporarily unavailable"
        ),
        OSError(errno.ENOMEM, "no room"),
        ImportError("libtensorflow_cc.so.2: failed to map segment from shared object"),
        RuntimeError("OOM when allocating tensor with shape[20000,1000]"),
    ],
)
def test_a_task_ends_with_one_line_even_if_the_error_was_taken_for_a_bad_file(error, capsys):
    @task
    def body():
        try:
            raise error
        except Exception as cause:
            raise InputError("x.xlsx: not a workbook.") from cause

    with pytest.raises(SystemExit, match="1"):
        body()
    _started, line = capsys.readouterr().err.splitlines()
    assert line.startswith("Error: out of memory.")


@pytest.mark.parametrize("error", [ValueError("a bug"), InputError("No column 'out of memory'.")])
def test_other_errors_pass(error):
    with pytest.raises(type(error)), memory_explained():
        raise error


@linux_only
def test_a_run_under_a_low_limit_ends_with_the_message(tmp_path):
    run = limited(400_000, "-m", "prognotype", "run", small_study(tmp_path), "--out", tmp_path / "result")
    assert run.returncode == 1
    assert "Traceback" not in run.stderr
    assert run.stderr.splitlines()[-1].startswith("Error: out of memory")


@linux_only
@pytest.mark.parametrize(("ending", "status", "messages"), [("os.abort()", 1, 1), ("exit(2)", 2, 0)])
def test_under_a_limit_an_abort_is_explained_and_other_statuses_pass(ending, status, messages):
    run = limited(400_000, "-c", f"import os, prognotype.core.memory as m; m.watch_for_aborts(); {ending}")
    assert (run.returncode, run.stderr.count("out of memory")) == (status, messages)
