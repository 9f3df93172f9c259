"""Files in any object service: checked transfers, a download cache and a lock.

``gcs`` and ``s3`` each supply a ``Service``, which only makes requests.
"""

import atexit
import gzip
import hashlib
import mimetypes
import random
import shutil
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cache
from pathlib import Path
from typing import Protocol

from prognotype.core.errors import InputError

TRANSFER_ATTEMPTS = 4
DOWNLOADS_AT_ONCE = 8
LEASE = timedelta(minutes=3)
LOCK_POLL_SECONDS = 2.0
# Rivals who claim a lock at the same moment all step back, so even a run that will not wait tries again.
LOCK_ATTEMPTS = 4


class DamagedTransferError(ConnectionError):
    """A transfer that was cut short or failed its checksum, and is worth repeating."""


@dataclass(frozen=True)
class StoredObject:
    """What a service says of an object. ``checksum`` is None if it has none that we can recompute."""

    version: str
    updated: datetime
    checksum: str | None = None
    gzipped: bool = False


class Service(Protocol):
    """The requests of one object service. Its client repeats those that get no answer."""

    def explained(self, address: str) -> AbstractContextManager[None]:
        """Turn the client's errors into InputError or ConnectionError, such as DamagedTransferError."""

    def describe(self, address: str) -> StoredObject | None:
        """The object at an address, or None if there is none."""

    def listing(self, prefix: str) -> dict[str, StoredObject]:
        """The version and time of each object whose address starts with ``prefix``, by the remainder."""

    def download(self, address: str, version: str, path: Path) -> None:
        """Write the object's bytes to a file, as they are stored."""

    def checksum(self, path: Path) -> str:
        """A file's checksum, in the form of ``StoredObject.checksum``."""

    def upload(self, path: Path, address: str, content_type: str) -> None:
        """Send a file with its checksum, so that the service refuses a damaged one."""

    def copy(self, source: str, target: str) -> None:
        """Copy an object within the service."""

    def remove(self, address: str) -> None:
        """Delete an object, if it exists."""


def bucket_and_name(address: str) -> tuple[str, str]:
    """The two parts of ``SCHEME://BUCKET/NAME``."""
    scheme, _, rest = address.partition("://")
    bucket, _, name = rest.partition("/")
    if not (bucket[:1].isalnum() and bucket[-1].isalnum() and name):
        raise InputError(f"{address}: an address needs a bucket and a name, as {scheme}://BUCKET/NAME.")
    return bucket, name


@dataclass(frozen=True)
class BucketStore:
    """Files and folders in the buckets of one service."""

    service: Service

    def local_copy(self, address: str) -> Path:
        """Downloads each version once per process, so a changed object is always fetched again."""
        address = address.rstrip("/")
        parent, _, name = address.rpartition("/")
        single = self._describe(address)
        if single:
            objects = {name: single}
        else:
            objects = {f"{name}/{inside}": stored for inside, stored in self._listing(address).items()}
        if not objects:
            raise InputError(f"{address}: no such object.")
        if any({"..", ""} & set(relative.split("/")) for relative in objects):
            raise InputError(f"{address}: an object's name holds '..' or '//', which no file's can.")
        versions = sorted((relative, stored.version) for relative, stored in objects.items())
        folder = _downloads() / _digest(repr([parent, versions]))
        if not folder.exists():
            draft = Path(tempfile.mkdtemp(dir=_downloads()))
            with ThreadPoolExecutor(DOWNLOADS_AT_ONCE) as pool:
                list(pool.map(lambda each: self._download(f"{parent}/{each}", draft / each), objects))
            draft.rename(folder)
        return folder / name

    def names(self, folder: str) -> Iterator[str]:
        """The objects under a folder, relative to it."""
        return iter(self._listing(folder))

    def read(self, address: str) -> bytes | None:
        """A small object's content, or None if it does not exist."""
        return self.local_copy(address).read_bytes() if self._describe(address) else None

    def write(self, address: str, content: bytes) -> None:
        """Replace a small object."""
        with tempfile.TemporaryDirectory() as scratch:
            file = Path(scratch, "content")
            file.write_bytes(content)
            self.put(file, address)

    def put(self, file: Path, address: str) -> None:
        """Upload a file, with the content type of the address's suffix."""
        content_type = mimetypes.types_map.get(Path(address).suffix, "application/octet-stream")
        self._transfer(address, lambda: self.service.upload(file, address, content_type))

    def move(self, source: str, target: str) -> None:
        """Copy and then delete, as a bucket cannot rename."""
        self._transfer(target, lambda: self.service.copy(source, target))
        self.delete(source)

    def delete(self, address: str) -> None:
        """Remove an object, if it exists."""
        with self.service.explained(address):
            self.service.remove(address)

    @contextmanager
    def lock(self, address: str, holder: str, wait: float) -> Iterator[None]:
        """A lease: it is renewed while held, and lapses if its holder dies. The same holder may retake it."""
        deadline = time.monotonic() + wait
        attempts = 1
        while not self._claim(address, holder):
            if attempts >= LOCK_ATTEMPTS and time.monotonic() >= deadline:
                raise BlockingIOError(f"Another run holds {address}.")
            attempts += 1
            time.sleep(random.SystemRandom().uniform(0, LOCK_POLL_SECONDS))

        claim = f"{address}/{_digest(holder)}"
        released = threading.Event()

        def renew() -> None:
            while not released.wait(LEASE.total_seconds() / 6):
                with suppress(ConnectionError):
                    self._stamp(claim)

        renewer = threading.Thread(target=renew, daemon=True)
        renewer.start()
        try:
            yield
        finally:
            released.set()
            renewer.join()
            # In an outage the lease is left to lapse, and the error that matters is not hidden.
            with suppress(ConnectionError):
                self.delete(claim)

    def _claim(self, lock: str, holder: str) -> bool:
        """Write a claim under ``lock``, and keep it only if a listing then shows no other that is live.

        Of two rivals the later lister sees both claims, so at most one wins. This needs no conditional
        write, which the stores in older Kubeflow installations ignore. Ages are on the service's clock.
        """
        ours = _digest(holder)
        self._stamp(f"{lock}/{ours}")
        claims = self._listing(lock)
        written = claims.pop(ours, None)
        won = written is not None and all(written.updated - c.updated >= LEASE for c in claims.values())
        for name in claims if won else [ours]:
            self.delete(f"{lock}/{name}")
        return won

    def _stamp(self, claim: str) -> None:
        # The content is new each time, so that no store takes a renewal for a write that changes nothing.
        self.write(claim, str(time.time_ns()).encode())

    def _describe(self, address: str) -> StoredObject | None:
        with self.service.explained(address):
            return self.service.describe(address)

    def _listing(self, folder: str) -> dict[str, StoredObject]:
        with self.service.explained(folder):
            objects = self.service.listing(f"{folder.rstrip('/')}/")
        # A console makes a folder as an empty object whose name ends in a slash.
        return {name: stored for name, stored in objects.items() if name and not name.endswith("/")}

    def _download(self, address: str, path: Path) -> None:
        """Fetch an object until it matches its checksum or, if it has none, until two copies agree."""
        path.parent.mkdir(parents=True, exist_ok=True)

        def fetch() -> None:
            # A listing will not do: it has no checksums in a bucket with customer-managed keys.
            stored = self.service.describe(address)
            if stored is None:
                raise InputError(f"{address}: no such object.")

            def checksum_of_copy() -> str:
                self.service.download(address, stored.version, path)
                return self.service.checksum(path)

            expected = stored.checksum or checksum_of_copy()
            if checksum_of_copy() != expected:
                raise DamagedTransferError("the data kept failing its checksum")
            if stored.gzipped and path.suffix != ".gz":
                _unpack(path)

        self._transfer(address, fetch)

    def _transfer(self, address: str, send: Callable[[], None]) -> None:
        """Repeat a transfer that arrived damaged. The clients repeat only those that did not arrive."""
        for _ in range(TRANSFER_ATTEMPTS):
            try:
                with self.service.explained(address):
                    return send()
            except DamagedTransferError as error:
                problem = str(error)
        raise ConnectionError(f"{address}: the transfer failed, even on retries: {problem}")


@cache
def _downloads() -> Path:
    folder = tempfile.mkdtemp(prefix="prognotype-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return Path(folder)


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()


def _unpack(path: Path) -> None:
    packed = path.rename(f"{path}.packed")
    with gzip.open(packed) as source, path.open("wb") as file:
        shutil.copyfileobj(source, file)
    packed.unlink()
