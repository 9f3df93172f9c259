"""Measures a Python program in a process of its own. Linux only."""

import os
import re
import subprocess
import sys
import threading
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

SAMPLING_SECONDS = 0.1


@dataclass(frozen=True)
class Cost:
    """``gigabytes`` is the sampled peak of all its processes together. ``said`` is the last line printed."""

    seconds: float
    cpu_seconds: float
    gigabytes: float
    said: str

    def __str__(self) -> str:
        return f"{self.seconds:.1f} s, {self.cpu_seconds:.1f} s of CPU, {self.gigabytes:.2f} GB"


def resident_bytes(process: int | str) -> int:
    """Of a process and all its descendants. A library that they share counts in each."""
    with suppress(OSError, IndexError):
        own = int(re.findall(r"VmRSS:\s+(\d+)", Path(f"/proc/{process}/status").read_text())[0]) * 1024
        children = " ".join(file.read_text() for file in Path(f"/proc/{process}/task").glob("*/children"))
        return own + sum(map(resident_bytes, children.split()))
    return 0


def measure(*arguments: object, python: Path | str = sys.executable, source: Path | None = None) -> Cost:
    """Run ``python`` with these arguments, and perhaps with another ``source`` of the product."""
    command = [python, *map(str, arguments)]
    variables = os.environ | ({"PYTHONPATH": str(source)} if source else {})
    before, started, ended, sizes = os.times(), time.perf_counter(), threading.Event(), [0]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=variables) as process:

        def sample_memory() -> None:
            while not ended.wait(SAMPLING_SECONDS):
                sizes.append(resident_bytes(process.pid))

        threading.Thread(target=sample_memory, daemon=True).start()
        output, _ = process.communicate()
    seconds, after = time.perf_counter() - started, os.times()
    ended.set()
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, command)
    cpu_seconds = after.children_user + after.children_system - before.children_user - before.children_system
    return Cost(seconds, cpu_seconds, max(sizes) / 1e9, "".join(output.splitlines()[-1:]))
