"""Measures a Python program in a process of its own. Linux only."""

import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

# A child's peak memory starts from its parent's, so a small process stands in between.
LAUNCHER = """
import resource, subprocess, sys, time
started = time.perf_counter()
subprocess.run([sys.executable, *sys.argv[1:]], check=True)
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print(time.perf_counter() - started, used.ru_utime + used.ru_stime, used.ru_maxrss * 1024 / 1e9)
"""


@dataclass(frozen=True)
class Cost:
    """``gigabytes`` is the peak of the largest process, and ``said`` the last line of output."""

    seconds: float
    cpu_seconds: float
    gigabytes: float
    said: str

    def __str__(self) -> str:
        return f"{self.seconds:.1f} s, {self.cpu_seconds:.1f} s of CPU, {self.gigabytes:.2f} GB"


def measure(*arguments: object, python: Path | str = sys.executable, source: Path | None = None) -> Cost:
    """Run ``python`` with these arguments, and perhaps with another ``source`` of the product."""
    command = [python, "-c", LAUNCHER, *map(str, arguments)]
    variables = os.environ | ({"PYTHONPATH": str(source)} if source else {})
    *said, figures = subprocess.check_output(command, text=True, env=variables).splitlines()
    seconds, cpu_seconds, gigabytes = map(float, figures.split())
    return Cost(seconds, cpu_seconds, gigabytes, "".join(said[-1:]))
