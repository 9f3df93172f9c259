"""Put a result where the user asked: whole or not at all, and never at the cost of a file of theirs.

The files go to a work folder beside the destination first. Only when all have arrived are they renamed
into place, the earlier manifest leaving first and the new one arriving last. That swap can be repeated,
so the next run completes one that was cut short.
"""

from collections.abc import Container
from itertools import count
from pathlib import Path, PurePosixPath

from pydantic import ValidationError

from prognotype.artifacts.folder import MANIFEST, Manifest, file_digest, read_manifest
from prognotype.core.errors import InputError
from prognotype.storage.addresses import store_of

# The stages whose folders are published. No kind replaces another.
RESULT = "report"
REDRAW = "redraw"
VALIDATION = "validation"
COMPARISON = "comparison"
PUBLISHED = {
    RESULT: "a prognotype result",
    REDRAW: "a redrawn report",
    VALIDATION: "a validation",
    COMPARISON: "a comparison of two results",
}


def work_folder(out: str) -> str:
    """Where unfinished work for ``out`` lies: beside it, so that it is no part of the result."""
    return f"{out}.prognotype-work"


def prepare_destination(out: str, stage: str = RESULT) -> None:
    """Complete an interrupted swap, then refuse a folder that is neither empty nor what ``stage`` wrote."""
    _swap(out)
    if _result_files(f"{out}/{MANIFEST}", [stage]) is None and any(store_of(out).names(out)):
        raise InputError(
            f"{out} holds files and is not {PUBLISHED[stage]}, so it is left alone. "
            "Choose a new or empty folder."
        )


def publish(result: Path, out: str) -> None:
    """Make ``out`` hold the artifact at ``result``. The caller makes sure that no one else writes there."""
    prepare_destination(out, read_manifest(result).stage)
    store, ready = store_of(out), f"{work_folder(out)}/ready"
    for name in list(store.names(ready)):
        store.delete(f"{ready}/{name}")
    for name in read_manifest(result).files:
        store.put(result / name, f"{ready}/{name}")
    store.write(f"{ready}/{MANIFEST}", (result / MANIFEST).read_bytes())
    _swap(out)


def _result_files(address: str, stages: Container[str] = PUBLISHED) -> dict[str, str] | None:
    """The files and digests that a result's manifest lists. None if it is absent, or not ours."""
    try:
        manifest = Manifest.model_validate_json(store_of(address).read(address) or b"")
    except ValidationError:
        return None
    return manifest.files if manifest.stage in stages else None


def _swap(out: str) -> None:
    store, work = store_of(out), work_folder(out)
    ready, retired = f"{work}/ready", f"{work}/retired.json"
    new = _result_files(f"{ready}/{MANIFEST}")
    if new is None:
        return
    current = _result_files(f"{out}/{MANIFEST}")
    earlier = current or _result_files(retired) or {}
    waiting, present = set(store.names(ready)) - {MANIFEST}, set(store.names(out))
    arrived = new.keys() - waiting
    ours = {
        name
        for name in (present - arrived) & (earlier.keys() | new.keys())
        if file_digest(store.local_copy(f"{out}/{name}")) in (earlier.get(name), new.get(name))
    }

    if current is not None:
        store.move(f"{out}/{MANIFEST}", retired)
    for name in sorted((present - ours) & waiting):
        store.move(f"{out}/{name}", f"{out}/{_free_name(name, present)}")
    for name in sorted(waiting):
        store.move(f"{ready}/{name}", f"{out}/{name}")
    for name in sorted(ours - waiting):
        store.delete(f"{out}/{name}")
    store.move(f"{ready}/{MANIFEST}", f"{out}/{MANIFEST}")
    store.delete(retired)


def _free_name(name: str, taken: set[str]) -> str:
    """Where a file goes that the user made or edited, when the new result needs its name."""
    path = PurePosixPath(name)
    candidates = (str(path.with_stem(f"{path.stem}.yours-{number}")) for number in count(1))
    return next(candidate for candidate in candidates if candidate not in taken)
