"""Running a study, and reading its result."""

import json
import os
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from prognotype.api.frames import Frames, as_names
from prognotype.api.models import Address, Model, load_model
from prognotype.artifacts.folder import FORMAT_VERSION
from prognotype.core.errors import InputError
from prognotype.core.plan import RunOptions
from prognotype.storage.addresses import local_copy, output_folder, store_of


@dataclass(frozen=True, repr=False)
class Result:
    """A result folder. ``summary`` is its ``summary.json``."""

    address: str
    summary: dict[str, Any]

    def __repr__(self) -> str:
        return f"<Result of {self.summary['study']!r}, verdict {self.summary['verdict']}, at {self.address}>"

    @property
    def report(self) -> Path:
        return local_copy(f"{self.address}/report.html")

    @property
    def tables(self) -> list[str]:
        names = store_of(self.address).names(f"{self.address}/tables")
        return sorted(name.removesuffix(".parquet") for name in names if name.endswith(".parquet"))

    def table(self, name: str) -> pd.DataFrame:
        if name not in self.tables:
            raise InputError(f"{self.address}: no table {name!r}. It has {', '.join(self.tables)}.")
        return pd.read_parquet(local_copy(f"{self.address}/tables/{name}.parquet"))

    def model(self, method: str | None = None) -> Model:
        """A method's saved model, by default the primary method's."""
        return load_model(self.address if method is None else f"{self.address}/models/{method}")


def open_result(address: Address) -> Result:
    """Open a result folder, or the newest run in a pipeline's output. It may be at ``gs://``."""
    folder = output_folder(os.fspath(address))
    store = store_of(folder)
    try:
        if latest := store.read(f"{folder}/latest.json"):
            folder = f"{folder}/{json.loads(latest)['run_id']}"
        summary = json.loads(store.read(f"{folder}/summary.json") or "")
        is_newer = summary["format_version"] > FORMAT_VERSION
    except (ValueError, KeyError, TypeError):
        raise InputError(f"{folder}: no result, as it has no readable summary.json.") from None
    if is_newer:
        raise InputError(f"{folder}: a newer prognotype wrote this result. Upgrade to read it.")
    return Result(folder, summary)


def run(
    study: Address | Frames,
    out: Address,
    *,
    preset: str | None = None,
    methods: Sequence[str] | None = None,
    seeds: int | None = None,
    repeats: int | None = None,
    permutations: int | None = None,
) -> Result:
    """Run a study on this machine, as ``prognotype run`` does. Options left out follow the preset."""
    from prognotype.runner.local import run_study

    names = None if methods is None else as_names(methods)
    options = RunOptions(
        preset=preset, methods=names, seeds=seeds, repeats=repeats, permutations=permutations
    )
    with tempfile.TemporaryDirectory() as scratch:
        file = study.write(scratch) if isinstance(study, Frames) else study
        return open_result(run_study(os.fspath(file), os.fspath(out), options))
