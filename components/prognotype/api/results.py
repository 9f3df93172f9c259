"""Running a study, and reading its result."""

import os
import tempfile
from collections.abc import Sequence
from pathlib import Path

from prognotype.api.frames import Frames, as_names
from prognotype.api.models import Address, Model, load_model
from prognotype.artifacts.results import StoredResult
from prognotype.core.plan import RunOptions
from prognotype.storage.addresses import local_copy


class Result(StoredResult):
    """A result folder, with its ``summary``, ``tables``, ``report`` and models."""

    def __repr__(self) -> str:
        return f"<Result of {self.summary['study']!r}, verdict {self.summary['verdict']}, at {self.address}>"

    @property
    def report(self) -> Path:
        """A path on this machine to ``report.html``."""
        return local_copy(f"{self.address}/report.html")

    def model(self, method: str | None = None) -> Model:
        """A method's saved model, by default the primary method's."""
        return load_model(self.address if method is None else f"{self.address}/models/{method}")


def open_result(address: Address) -> Result:
    """Open a result folder, or the newest run in a pipeline's output. It may be in a bucket."""
    return Result.open(os.fspath(address))


def run(
    study: Address | Frames,
    out: Address,
    *,
    preset: str | None = None,
    methods: Sequence[str] | None = None,
    seeds: int | None = None,
    repeats: int | None = None,
    permutations: int | None = None,
    replace: bool = False,
) -> Result:
    """Run a study on this machine, as ``prognotype run`` does. Options left out follow the preset.

    Another study's result at ``out`` is refused, unless ``replace`` is true.
    """
    from prognotype.runner.local import run_study

    names = None if methods is None else as_names(methods)
    options = RunOptions(
        preset=preset, methods=names, seeds=seeds, repeats=repeats, permutations=permutations
    )
    with tempfile.TemporaryDirectory() as scratch:
        file = study.write(scratch) if isinstance(study, Frames) else study
        return open_result(run_study(os.fspath(file), os.fspath(out), options, replace=replace))
