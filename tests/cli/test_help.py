import subprocess
import sys

import pytest

from prognotype.cli import COMMANDS
from runs import prognotype

LOADED = """
import sys
from prognotype.cli import app
app(["run", "--help"], standalone_mode=False)
print(*sys.modules)
"""


@pytest.mark.parametrize("command", [command.__name__.lower() for command in COMMANDS])
def test_each_command_has_an_example(command, capsys):
    assert prognotype(command, "--help") == 0
    assert f"prognotype {command}" in capsys.readouterr().out.partition("Example")[2]


def test_help_loads_no_heavy_library():
    loaded = subprocess.check_output([sys.executable, "-c", LOADED], text=True).splitlines()[-1].split()
    assert "typer" in loaded
    assert not {"numpy", "pandas", "pydantic", "kfp", "tensorflow", "google.cloud.storage"} & set(loaded)
