"""What reaches standard error while TensorFlow loads. A stand-in says what the real one may."""

import os
import subprocess
import sys

import pytest

STAND_IN = r"""
import os
os.write(2, b"WARNING: All log messages before absl::InitializeLog() is called are written to STDERR\n")
os.write(2, b"I0000 00:00:1.5 1 port.cc:153] oneDNN custom operations are on.\n")
os.write(2, b"F0000 00:00:1.6 1 cpu_feature_guard.cc:36] AVX is not available.\n")
os._exit(134)
"""


@pytest.mark.parametrize(("level", "lines"), [("3", 1), ("0", 3)])
def test_notices_are_dropped_unless_asked_for_and_the_last_words_of_a_crash_never(
    tmp_path, monkeypatch, level, lines
):
    monkeypatch.setenv("TF_CPP_MIN_LOG_LEVEL", level)
    (tmp_path / "tensorflow.py").write_text(STAND_IN)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
    run = subprocess.run([sys.executable, "-c", "import prognotype.networks"], capture_output=True, text=True)
    assert run.stderr.endswith("F0000 00:00:1.6 1 cpu_feature_guard.cc:36] AVX is not available.\n")
    assert run.stderr.count("\n") == lines
