"""Files and folders on this machine."""

import errno
import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from prognotype.core.errors import InputError, is_full_disk


class DiskStore:
    """This machine's file system. ``BucketStore`` has the same methods."""

    def local_copy(self, address: str) -> Path:
        """The path itself, which must exist."""
        path = Path(address)
        if not path.exists():
            raise InputError(f"{address}: no such file. Check its name and its folder.")
        return path

    def names(self, folder: str) -> Iterator[str]:
        """The files at any depth under a folder, relative to it. Nothing if it does not exist.

        A link to a folder is named like a file and not entered, since it may lead anywhere.
        """
        if Path(folder).is_file():
            raise InputError(f"{folder} is a file, where a folder is needed. Choose another name.")
        for parent, folders, files in os.walk(folder):
            links = [name for name in folders if Path(parent, name).is_symlink()]
            for name in [*files, *links]:
                yield Path(parent, name).relative_to(folder).as_posix()

    def read(self, address: str) -> bytes | None:
        """A file's content, or None if it does not exist."""
        return Path(address).read_bytes() if Path(address).is_file() else None

    def write(self, address: str, content: bytes) -> None:
        """Replace a file in one step. The caller has read it first, so a link is followed here too."""
        with _replacing(Path(address).resolve()) as draft:
            draft.write_bytes(content)

    def put(self, file: Path, address: str) -> None:
        """Copy a file's content in one step, and not its permissions."""
        with _replacing(Path(address)) as draft:
            shutil.copyfile(file, draft)

    def move(self, source: str, target: str) -> None:
        """Rename a file or a link, replacing the target."""
        try:
            Path(source).replace(_with_parent(target))
        except OSError as error:
            # A linked subfolder may lie on another disk.
            if error.errno != errno.EXDEV:
                raise
            self.put(Path(source), target)
            Path(source).unlink()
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
        with writable(Path(address).parent):
            _with_parent(address)
            with suppress(Timeout):
                file_lock.acquire()
        if not file_lock.is_locked:
            raise BlockingIOError(f"Another run holds {address}.")
        try:
            yield
        finally:
            file_lock.release()


def write_new(path: Path, content: bytes) -> None:
    """Write a file whole or not at all, and never over an existing one."""
    with writable(path):
        # Creating it first claims the name, which a rename alone would take from another file.
        _with_parent(str(path)).touch(exist_ok=False)
        try:
            DiskStore().write(str(path), content)
        except BaseException:
            path.unlink(missing_ok=True)
            raise


@contextmanager
def writable(place: str | Path) -> Iterator[None]:
    """Say in a user's terms why nothing can be written there. A full disk is no mistake, and passes."""
    try:
        yield
    except OSError as error:
        if is_full_disk(error) or isinstance(error, ConnectionError):
            raise
        raise InputError(f"{place}: cannot write there ({error.strerror}).") from None


@contextmanager
def _replacing(path: Path) -> Iterator[Path]:
    """A draft that takes the place of ``path`` once it is whole, and is removed otherwise."""
    draft = _with_parent(str(path)).with_name(f".{uuid.uuid4().hex}.partial")
    try:
        yield draft
        draft.replace(path)
    except OSError as error:
        if is_full_disk(error):
            error.filename = str(path)
        raise
    finally:
        draft.unlink(missing_ok=True)


def _with_parent(address: str) -> Path:
    path = Path(address)
    path.parent.mkdir(parents=True, exist_ok=True)
    return path


def _prune(address: str) -> None:
    """As in a bucket, a folder goes with its last file."""
    with suppress(OSError):
        os.removedirs(Path(address).parent)
