"""The work folder of one local run: it keeps other runs out, and keeps finished steps for a restart."""

import hashlib
import platform
import shutil
import socket
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

from platformdirs import user_cache_path

import prognotype
from prognotype.artifacts.folder import MANIFEST, file_digest, is_whole, read_manifest
from prognotype.artifacts.publishing import work_folder
from prognotype.core.errors import InputError
from prognotype.storage.addresses import is_remote, store_of
from prognotype.storage.disk import DiskStore


class Workspace:
    """A step's folder is named for all that decides its content, so nothing stale is ever found."""

    def __init__(self, folder: Path, code: str) -> None:
        self.folder = folder
        self.reused = 0
        self._code = code

    def scratch(self, name: str) -> Path:
        """An empty place for work that is redone on every start."""
        shutil.rmtree(self.folder / name, ignore_errors=True)
        return self.folder / name

    def step(self, name: str, inputs: Sequence[Path], make: Callable[[Path], object]) -> Path:
        """The artifact that ``make`` writes from ``inputs``, unless an earlier start finished it."""
        key = _digest([self._code, *(read_manifest(source).digest for source in inputs)])
        folder = self.folder / "steps" / f"{name}-{key}"
        if is_whole(folder):
            self.reused += 1
        else:
            shutil.rmtree(folder, ignore_errors=True)
            try:
                make(folder)
            except BaseException:
                # Nothing can be resumed from it, and it may be what filled the disk.
                shutil.rmtree(folder, ignore_errors=True)
                raise
        return folder


@contextmanager
def open_workspace(out: str) -> Iterator[Workspace]:
    """Claim ``out`` for this run. The folder goes when the run succeeds, or leaves nothing to resume."""
    remote = is_remote(out)
    folder = user_cache_path("prognotype") / "work" / _digest([out]) if remote else Path(work_folder(out))
    with ExitStack() as locks:
        try:
            locks.enter_context(DiskStore().lock(str(folder / "lock"), "", wait=0))
            if remote:
                # The lock above proves that any earlier holder of this name is dead.
                holder = _digest([socket.gethostname(), str(folder)])
                locks.enter_context(store_of(out).lock(f"{work_folder(out)}/lock", holder, wait=0))
        except BlockingIOError:
            raise InputError(
                f"{out} is in use by another run. Wait for it, or choose another folder."
            ) from None
        except InputError as error:
            if remote:
                raise
            remedy = "A run keeps unfinished work beside its result, so its parent folder must be writable."
            raise InputError(f"{error} {remedy}") from None
        try:
            yield Workspace(folder, code_version())
        except BaseException:
            can_resume = any(folder.glob(f"steps/*/{MANIFEST}")) or (folder / "ready" / MANIFEST).exists()
            if not can_resume:
                shutil.rmtree(folder, ignore_errors=True)
            raise
        shutil.rmtree(folder, ignore_errors=True)


def code_version(package: Path = Path(prognotype.__file__).parent) -> str:
    """Changes with any edit to the source, and with any installed library's version."""
    files = sorted(path for path in package.rglob("*") if path.is_file() and "__pycache__" not in path.parts)
    source = [f"{path.relative_to(package).as_posix()} {file_digest(path)}" for path in files]
    # The folders of libraries' metadata are named for their versions. Parsing what they hold is slow.
    libraries = sorted({folder.name for place in sys.path for folder in Path(place).glob("*.*-info")})
    return _digest([platform.python_version(), *source, *libraries])


def _digest(parts: Sequence[str]) -> str:
    return hashlib.sha256("\n".join(parts).encode()).hexdigest()[:16]
