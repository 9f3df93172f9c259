"""Files and folders on this machine."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from prognotype.core.errors import InputError


class DiskStore:
    """This machine's file system. ``BucketStore`` has the same methods."""

    def local_copy(self, address: str) -> Path:
        """The path itself, which must exist."""
        path = Path(address)
        if not path.exists():
            raise InputError(f"{address}: no such file. Check its name and its folder.")
        return path

    def names(self, folder: str) -> Iterator[str]:
        """The files at any depth under a folder, relative to it. Nothing if it does not exist."""
        if Path(folder).is_file():
            raise InputError(f"{folder} is a file, where a folder is needed. Choose another name.")
        for parent, _, files in os.walk(folder):
            yield from (Path(parent, file).relative_to(folder).as_posix() for file in files)

    def read(self, address: str) -> bytes | None:
        """A file's content, or None if it does not exist."""
        return Path(address).read_bytes() if Path(address).is_file() else None

    def write(self, address: str, content: bytes) -> None:
        """Replace a file in one step."""
        draft = _with_parent(f"{address}.partial")
        draft.write_bytes(content)
        draft.replace(address)

    def put(self, file: Path, address: str) -> None:
        """Copy a file's content, and not its permissions."""
        shutil.copyfile(file, _with_parent(address))

    def move(self, source: str, target: str) -> None:
        """Rename a file, replacing the target."""
        shutil.move(source, _with_parent(target))
        _prune(source)

    def delete(self, address: str) -> None:
        """Remove a file if it exists, and the folders that this leaves empty."""
        Path(address).unlink(missing_ok=True)
        _prune(address)

    @contextmanager
    def lock(self, address: str, holder: str, wait: float) -> Iterator[None]:
        """Hold a file lock. Raises BlockingIOError if it is not free within ``wait`` seconds."""
        # The system frees it when its process dies, so the holder's name is not needed.
        file_lock = FileLock(address, timeout=wait)
        try:
            _with_parent(address)
            file_lock.acquire()
        except Timeout:
            raise BlockingIOError(f"Another run holds {address}.") from None
        except OSError as error:
            raise InputError(f"{Path(address).parent}: cannot write there ({error.strerror}).") from None
        try:
            yield
        finally:
            file_lock.release()


def _with_parent(address: str) -> Path:
    path = Path(address)
    path.parent.mkdir(parents=True, exist_ok=True)
    return path


def _prune(address: str) -> None:
    """As in a bucket, a folder goes with its last file."""
    with suppress(OSError):
        os.removedirs(Path(address).parent)
