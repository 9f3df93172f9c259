"""The ``storage.Store`` of Google Cloud Storage. Every transfer is checksummed, timed out and retried."""

import atexit
import base64
import gzip
import hashlib
import mimetypes
import shutil
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from datetime import UTC, datetime, timedelta
from functools import cache, partial
from pathlib import Path
from typing import Any

import google_crc32c
from google.api_core import exceptions as api
from google.auth import exceptions as auth
from google.cloud.storage import Blob, Client
from google.cloud.storage.exceptions import DataCorruption
from google.cloud.storage.retry import DEFAULT_RETRY

from prognotype.core.errors import InputError

# Each write here sends the same bytes when repeated, so every request may be retried.
REQUEST: dict[str, Any] = {"timeout": (10, 60), "retry": DEFAULT_RETRY.with_timeout(120)}
TRANSFER_ATTEMPTS = 3
DOWNLOADS_AT_ONCE = 8
LEASE = timedelta(minutes=3)
LOCK_POLL_SECONDS = 2.0


def _is_corruption(error: Exception) -> bool:
    """The client finds a damaged download, and the server refuses a damaged upload."""
    refused = isinstance(error, api.BadRequest) and "crc32c" in str(error).lower()
    return refused or isinstance(error, DataCorruption)


def _resent(transfer: Callable[..., None], *arguments: Any, **options: Any) -> None:
    """Repeat a transfer that arrived damaged. The client retries only those that did not arrive."""
    for _ in range(TRANSFER_ATTEMPTS - 1):
        try:
            return transfer(*arguments, **options)
        except (DataCorruption, api.BadRequest) as error:
            if not _is_corruption(error):
                raise
    return transfer(*arguments, **options)


@cache
def _client() -> Client:
    """With STORAGE_EMULATOR_HOST set, the client goes there anonymously. Objects need no project."""
    return Client(project=None)


@cache
def _downloads() -> Path:
    folder = tempfile.mkdtemp(prefix="prognotype-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return Path(folder)


def _blob(address: str) -> Blob:
    bucket, _, name = address.removeprefix("gs://").partition("/")
    if not (bucket[:1].isalnum() and bucket[-1].isalnum() and name):
        raise InputError(f"{address}: an address needs a bucket and a name, as gs://BUCKET/NAME.")
    return _client().bucket(bucket).blob(name)


@contextmanager
def _explained(address: str) -> Iterator[None]:
    """Say which of the user's mistakes it was, or that the service failed."""
    try:
        yield
    except (auth.DefaultCredentialsError, auth.RefreshError, api.Unauthorized):
        raise InputError(
            f"{address}: no valid Google Cloud credentials. Run `gcloud auth application-default login`, "
            "or on a cluster give the service account a workload identity."
        ) from None
    except api.Forbidden:
        raise InputError(
            f"{address}: access denied. The account needs roles/storage.objectViewer on a bucket that it "
            "reads, and roles/storage.objectUser on one that it writes."
        ) from None
    except api.NotFound:
        raise InputError(f"{address}: no such bucket or object.") from None
    except (api.GoogleAPIError, DataCorruption) as error:
        cause = error.cause if isinstance(error, api.RetryError) else error
        problem = "the data kept failing its checksum" if _is_corruption(cause) else str(cause)
        raise ConnectionError(f"{address}: Cloud Storage failed, even on retries: {problem}") from None


def _existing(address: str) -> Blob | None:
    """The object with its current generation and checksum."""
    blob = _blob(address)
    return blob.bucket.get_blob(blob.name, **REQUEST)


def _listing(folder: str) -> dict[str, Blob]:
    prefix = _blob(f"{folder.rstrip('/')}/")
    blobs = _client().list_blobs(prefix.bucket, prefix=prefix.name, **REQUEST)
    # The console makes a folder as an empty object whose name ends in a slash.
    return {blob.name.removeprefix(prefix.name): blob for blob in blobs if not blob.name.endswith("/")}


def _download(blob: Blob, path: Path) -> None:
    """Checks the file itself, because the client skips its own check after resuming a cut transfer."""
    path.parent.mkdir(parents=True, exist_ok=True)
    # A fresh handle, as a download overwrites the listed checksum with that of the response's headers.
    source = blob.bucket.blob(blob.name, generation=blob.generation)
    source.download_to_filename(str(path), raw_download=True, checksum=None, **REQUEST)
    checksum = google_crc32c.Checksum()
    with path.open("rb") as file:
        while block := file.read(2**20):
            checksum.update(block)
    if checksum.digest() != base64.b64decode(blob.crc32c):
        raise DataCorruption(None, f"{blob.name} differs from its checksum")
    if blob.content_encoding == "gzip" and path.suffix != ".gz":
        packed = path.rename(f"{path}.packed")
        with gzip.open(packed) as source_file, path.open("wb") as file:
            shutil.copyfileobj(source_file, file)
        packed.unlink()


def local_copy(address: str) -> Path:
    """Downloads each version once per process, so a changed object is always fetched again."""
    address = address.rstrip("/")
    name = address.rpartition("/")[2]
    with _explained(address):
        blob = _existing(address)
        blobs = {name: blob} if blob else {f"{name}/{n}": b for n, b in _listing(address).items()}
        if not blobs:
            raise InputError(f"{address}: no such object.")
        if any({"..", ""} & set(relative.split("/")) for relative in blobs):
            raise InputError(f"{address}: an object's name holds '..' or '//', which no file's can.")
        version = repr([address, *((n, b.generation, b.crc32c) for n, b in blobs.items())])
        folder = _downloads() / hashlib.sha256(version.encode()).hexdigest()
        if not folder.exists():
            draft = Path(tempfile.mkdtemp(dir=_downloads()))
            with ThreadPoolExecutor(DOWNLOADS_AT_ONCE) as pool:
                list(pool.map(partial(_resent, _download), blobs.values(), [draft / n for n in blobs]))
            draft.rename(folder)
    return folder / name


def names(folder: str) -> Iterator[str]:
    with _explained(folder):
        return iter(_listing(folder))


def read(address: str) -> bytes | None:
    with _explained(address):
        return local_copy(address).read_bytes() if _existing(address) else None


def write(address: str, content: bytes) -> None:
    with _explained(address):
        _resent(_blob(address).upload_from_string, content, _content_type(address), **REQUEST)


def put(file: Path, address: str) -> None:
    with _explained(address):
        _resent(_blob(address).upload_from_filename, str(file), _content_type(address), **REQUEST)


def move(source: str, target: str) -> None:
    with _explained(target):
        old, new = _blob(source), _blob(target)
        old.bucket.copy_blob(old, new.bucket, new.name, **REQUEST)
    delete(source)


def delete(address: str) -> None:
    with _explained(address), suppress(api.NotFound):
        _blob(address).delete(**REQUEST)


def _content_type(address: str) -> str:
    return mimetypes.types_map.get(Path(address).suffix, "application/octet-stream")


@contextmanager
def lock(address: str, holder: str, wait: float) -> Iterator[None]:
    """A lease: it is renewed while held, and lapses if its holder dies. The same holder may retake it."""
    deadline = time.monotonic() + wait
    while not _take_lease(address, holder):
        if time.monotonic() >= deadline:
            raise BlockingIOError(f"Another run holds {address}.")
        time.sleep(LOCK_POLL_SECONDS)

    released = threading.Event()

    def renew() -> None:
        while not released.wait(LEASE.total_seconds() / 6):
            with suppress(ConnectionError):
                _take_lease(address, holder)

    renewer = threading.Thread(target=renew, daemon=True)
    renewer.start()
    try:
        yield
    finally:
        released.set()
        renewer.join()
        # In an outage the lease is left to lapse, and the error that matters is not hidden.
        with suppress(ConnectionError), _explained(address):
            if _holder(_existing(address)) == holder:
                delete(address)


def _take_lease(address: str, holder: str) -> bool:
    with _explained(address):
        held = _existing(address)
        if held and _holder(held) != holder and datetime.now(UTC) - held.updated < LEASE:
            return False
        lease = _blob(address)
        lease.metadata = {"holder": holder}
        try:
            generation = held.generation if held else 0
            _resent(lease.upload_from_string, holder, if_generation_match=generation, **REQUEST)
        except api.PreconditionFailed:
            # Someone wrote first: a rival, or this very request, repeated after its reply was lost.
            return _holder(_existing(address)) == holder
        return True


def _holder(lease: Blob | None) -> str | None:
    return (lease.metadata or {}).get("holder") if lease else None
