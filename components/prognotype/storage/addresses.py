"""Addresses of files and folders: a path on this machine, or ``SCHEME://BUCKET/NAME``.

An address is a ``str``, because ``Path`` would drop a slash from ``gs://``.
"""

import os
import posixpath
import re
from pathlib import Path

from prognotype.core.errors import InputError
from prognotype.storage.bucket import BucketStore
from prognotype.storage.disk import DiskStore

# Kubeflow writes minio:// for its own store, which speaks S3.
SCHEMES = ("gs://", "s3://", "minio://")


def is_remote(address: str) -> bool:
    """Whether the address is in a bucket. Any other URL is refused, so that it never becomes a folder."""
    if re.match(r"[a-z][a-z0-9+]+://", address, re.IGNORECASE) and not address.startswith(SCHEMES):
        raise InputError(f"{address}: only paths and addresses in {', '.join(SCHEMES)} are supported.")
    return address.startswith(SCHEMES)


def store_of(address: str) -> DiskStore | BucketStore:
    """The store that holds an address. A bucket's client is slow to import, so it loads when needed."""
    if not is_remote(address):
        return DiskStore()
    if address.startswith("gs://"):
        from prognotype.storage import gcs

        return BucketStore(gcs)
    from prognotype.storage import s3

    return BucketStore(s3)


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
    scheme, _, rest = beside.partition("://")
    bucket, _, name = rest.partition("/")
    return f"{scheme}://{bucket}/{posixpath.normpath(posixpath.join(posixpath.dirname(name), path))}"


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
        raise InputError("The output folder is empty text. Give a path, or a folder in a bucket.")
    if not is_remote(address):
        return str(Path(with_home(address)).resolve())
    scheme, _, rest = address.partition("://")
    if not re.fullmatch(r"[^/]+(/[^/]+)+/*", rest):
        raise InputError(f"{address}: give a folder inside a bucket, as {scheme}://BUCKET/FOLDER.")
    return address.rstrip("/")
