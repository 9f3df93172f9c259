"""Addresses of files and folders: a path on this machine, or ``gs://bucket/name``.

An address is a ``str``, because ``Path`` would drop a slash from ``gs://``.
"""

import os
import posixpath
import re
from collections.abc import Iterator
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Protocol

from prognotype.core.errors import InputError
from prognotype.storage import disk

GCS = "gs://"


class Store(Protocol):
    """What a disk and a bucket both offer. Each is a module of these functions."""

    def local_copy(self, address: str) -> Path:
        """A path on this machine to the file or folder."""

    def names(self, folder: str) -> Iterator[str]:
        """The files at any depth under a folder, relative to it. None if it does not exist."""

    def read(self, address: str) -> bytes | None:
        """A small file's content, or None if it does not exist."""

    def write(self, address: str, content: bytes) -> None:
        """Replace a small file in one step."""

    def put(self, file: Path, address: str) -> None:
        """Copy a file from this machine."""

    def move(self, source: str, target: str) -> None:
        """Rename a file, replacing the target."""

    def delete(self, address: str) -> None:
        """Remove a file, if it exists."""

    def lock(self, address: str, holder: str, wait: float) -> AbstractContextManager[None]:
        """Hold the lock at ``address``. Raises BlockingIOError if it is not free within ``wait`` seconds."""


def is_remote(address: str) -> bool:
    if re.match(r"[a-z][a-z0-9+]+://", address, re.IGNORECASE) and not address.startswith(GCS):
        raise InputError(f"{address}: only paths and gs:// addresses are supported.")
    return address.startswith(GCS)


def store_of(address: str) -> Store:
    if not is_remote(address):
        return disk
    from prognotype.storage import gcs  # Slow to import, and most runs never need it.

    return gcs


def with_home(address: str) -> str:
    """A leading ``~`` expanded, as no shell does in ``--out=~/x`` and no notebook ever does."""
    # Path.expanduser raises on a name such as ~$clinic.xlsx.
    return os.path.expanduser(address)  # noqa: PTH111


def resolve(path: str, beside: str) -> str:
    """The address of ``path`` as written in the file at ``beside``."""
    if is_remote(path):
        return path
    expanded = Path(with_home(path))
    if expanded.is_absolute() or not is_remote(beside):
        return str(Path(beside).parent / expanded)
    # A bucket has no ".." entry, so the steps up are taken here.
    bucket, _, name = beside.removeprefix(GCS).partition("/")
    return f"{GCS}{bucket}/{posixpath.normpath(posixpath.join(posixpath.dirname(name), path))}"


def local_copy(address: str) -> Path:
    """A path on this machine to the file or folder at ``address``."""
    return store_of(address).local_copy(address)


def local_output(address: str) -> Path:
    """Where a command writes that cannot write to a bucket. As a ``Path``, gs://lab would be a folder gs:."""
    if is_remote(address):
        raise InputError(
            f"{address}: this command writes to this machine. Give a path, and copy it afterwards."
        )
    return Path(with_home(address))


def output_folder(address: str) -> str:
    """The one spelling of a folder to write in, so that two runs see that they mean the same place."""
    if not address.strip():
        raise InputError("The output folder is empty text. Give a path or gs://BUCKET/FOLDER.")
    if not is_remote(address):
        return str(Path(with_home(address)).resolve())
    if not re.fullmatch(r"gs://[^/]+(/[^/]+)+/*", address):
        raise InputError(f"{address}: give a folder inside a bucket, as gs://BUCKET/FOLDER.")
    return address.rstrip("/")
