"""The runs of a pipeline at one output: ``<output>/<run id>/`` for each, and ``<output>/latest.json``."""

import io
import secrets
import tempfile
from collections.abc import Callable
from contextlib import AbstractContextManager
from datetime import UTC, datetime
from pathlib import Path

import pandas as pd
from pydantic import ValidationError

from prognotype.artifacts.folder import MANIFEST, Manifest
from prognotype.artifacts.publishing import publish
from prognotype.core.errors import InputError
from prognotype.core.plan import Record
from prognotype.storage.addresses import store_of

TURN_SECONDS = 3600


class Latest(Record):
    """The content of ``latest.json``: the newest run, and in ``runs`` every run's id, oldest first.

    ``fingerprint`` stands for that run's inputs, settings and code. Release 0.2 wrote none.
    """

    run_id: str
    run_number: int
    result: str
    runs: tuple[str, ...]
    fingerprint: str | None = None


def new_run_id() -> str:
    """An id that sorts by the time in UTC, with a random ending for runs that start together."""
    return f"{datetime.now(UTC):%Y%m%d-%H%M%S}-{secrets.token_hex(3)}"


class RunSeries:
    """One run's view of an output. Runs take turns to publish, so each has a number of its own."""

    def __init__(self, output: str, run_id: str) -> None:
        self.output = output
        self.run_id = run_id
        self.result = f"{output}/{run_id}"
        self._store = store_of(output)

    def check(self) -> None:
        """Fail now if publishing would fail later. Taking a turn tries the right to write and delete."""
        with self._turn():
            self._require_last_result(self._runs())

    def earlier_folds(self) -> pd.DataFrame | None:
        """Each patient's newest fold per repeat, so that a run with fewer repeats forgets nothing."""
        files = [self._store.read(f"{self.output}/{run}/tables/folds.parquet") for run in self._runs()]
        tables = [pd.read_parquet(io.BytesIO(file)) for file in files if file]
        tables = [table for table in tables if len(table)]
        if not tables:
            return None
        return pd.concat(tables, ignore_index=True).drop_duplicates(["patient", "repeat"], keep="last")

    def first_result(self) -> str | None:
        """The address of run 1, unless this is it."""
        return next((f"{self.output}/{run}" for run in self._runs()), None)

    def last_run_with(self, fingerprint: str) -> Latest | None:
        """The last run, if it had this fingerprint and its result still has all its files."""
        latest = self._latest()
        if latest is None or latest.fingerprint != fingerprint:
            return None
        result = f"{self.output}/{latest.run_id}"
        try:
            manifest = Manifest.model_validate_json(self._store.read(f"{result}/{MANIFEST}") or b"")
        except ValidationError:
            return None
        is_complete = manifest.files.keys() <= set(self._store.names(result))
        return latest if is_complete else None

    def append(
        self, write_result: Callable[[Path, list[str]], object], fingerprint: str | None = None
    ) -> None:
        """Publish what ``write_result`` writes, given the addresses of the earlier results.

        A repeated call does nothing.
        """
        with self._turn(), tempfile.TemporaryDirectory() as scratch:
            runs = self._runs()
            if self.run_id in runs:
                return
            result = Path(scratch, "result")
            self._require_last_result(runs)
            write_result(result, [f"{self.output}/{run}" for run in runs])
            publish(result, self.result)
            runs = (*runs, self.run_id)
            latest = Latest(
                run_id=self.run_id,
                run_number=len(runs),
                result=self.result,
                runs=runs,
                fingerprint=fingerprint,
            )
            self._store.write(f"{self.output}/latest.json", latest.model_dump_json(indent=2).encode())

    def _turn(self) -> AbstractContextManager[None]:
        return self._store.lock(f"{self.output}/latest.lock", self.run_id, wait=TURN_SECONDS)

    def _runs(self) -> tuple[str, ...]:
        latest = self._latest()
        return latest.runs if latest else ()

    def _latest(self) -> Latest | None:
        content = self._store.read(f"{self.output}/latest.json")
        try:
            return None if content is None else Latest.model_validate_json(content)
        except ValidationError:
            raise InputError(
                f"{self.output}/latest.json is not prognotype's, so it is left alone. Choose another output."
            ) from None

    def _require_last_result(self, runs: tuple[str, ...]) -> None:
        if runs and self._store.read(f"{self.output}/{runs[-1]}/summary.json") is None:
            raise InputError(
                f"{self.output}/{runs[-1]}: the last run's result is gone. Restore it, or delete "
                f"{self.output}/latest.json to start again from run 1 with new folds."
            )
