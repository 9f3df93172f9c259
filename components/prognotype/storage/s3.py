"""The ``bucket.Service`` of Amazon S3 and the stores that speak its protocol, such as MinIO and SeaweedFS."""

import base64
import hashlib
import re
import shutil
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import cache
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import boto3
from botocore import exceptions as boto
from botocore.config import Config

from prognotype.core.errors import InputError
from prognotype.storage.bucket import DamagedTransferError, StoredObject, bucket_and_name

# Transfers are checked by MD5, which every store knows. Older ones refuse or garble Amazon's newer checksums.
CONFIG = Config(
    connect_timeout=10,
    read_timeout=60,
    # botocore's own retries share a quota of about 35, which a folder's downloads spend within a second.
    retries={"mode": "standard", "total_max_attempts": 1},
    request_checksum_calculation="when_required",
    response_checksum_validation="when_required",
)
# Seconds before each retry of a request. They add up to about two minutes, as Cloud Storage's do.
RETRY_WAITS = (0.1, 0.2, 0.5, 1, 2, 4, 8, 15, 30, 30, 30)
PASSING_STATUSES = (408, 429, 500, 502, 503, 504)
# Amazon's directory buckets, and their access points, have names that end so. They know no MD5.
DIRECTORY_BUCKETS = ("--x-s3", "--xa-s3")
KUBEFLOW_BUCKET = "mlpipeline"
SETUP = "AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY and, for any store but Amazon's, AWS_ENDPOINT_URL"
CHECKSUM_REFUSALS = ("BadDigest", "InvalidDigest", "XAmzContentSHA256Mismatch")


@cache
def _client() -> Any:
    """Keys, region and endpoint come from the standard AWS variables and files."""
    try:
        client = boto3.Session().client("s3", config=CONFIG)
    except (ValueError, boto.ProfileNotFound, boto.ConfigParseError) as error:
        raise InputError(f"The AWS settings cannot be used ({error}). Check {SETUP}.") from None
    client.meta.events.register("needs-retry.s3", _wait_before_retry)
    return client


def _wait_before_retry(
    attempts: int, response: tuple[Any, Any] | None, caught_exception: Exception | None, **_: object
) -> float | None:
    """botocore asks this after each attempt, and sends the request again unless the answer is None."""
    if response is None:
        may_pass = isinstance(caught_exception, boto.ConnectionError | boto.HTTPClientError)
    else:
        http, parsed = response
        timed_out = parsed.get("Error", {}).get("Code") == "RequestTimeout"
        may_pass = http.status_code in PASSING_STATUSES or timed_out
    if may_pass and attempts <= len(RETRY_WAITS):
        return RETRY_WAITS[attempts - 1]
    return None


def _located(address: str) -> dict[str, str]:
    """An address as a request's arguments."""
    bucket, name = bucket_and_name(address)
    if address.startswith("minio://") and ".amazonaws." in urlsplit(_client().meta.endpoint_url).netloc:
        # A bucket of that name at Amazon would be a stranger's.
        raise InputError(f"{address}: set AWS_ENDPOINT_URL to the store, such as http://localhost:9000.")
    return {"Bucket": bucket, "Key": name}


@contextmanager
def explained(address: str) -> Iterator[None]:
    """Say which of the user's mistakes it was, or that the service failed."""
    try:
        yield
    except (boto.NoCredentialsError, boto.PartialCredentialsError):
        raise InputError(f"{address}: no S3 credentials. Set {SETUP}.") from None
    except boto.ParamValidationError:
        raise InputError(f"{address}: that is not a valid name for a bucket.") from None
    except (boto.ResponseStreamingError, boto.IncompleteReadError, boto.ReadTimeoutError) as error:
        raise DamagedTransferError(str(error)) from None
    except (boto.ClientError, boto.BotoCoreError) as error:
        status, code = _refusal(error) if isinstance(error, boto.ClientError) else (None, None)
        if code in CHECKSUM_REFUSALS:
            raise DamagedTransferError("the data kept failing its checksum") from None
        if status in (401, 403):
            raise InputError(_access_denied(address)) from None
        if status == 404:
            raise InputError(f"{address}: no such bucket or object.") from None
        raise ConnectionError(f"{address}: the S3 store failed, even on retries: {error}") from None


def _access_denied(address: str) -> str:
    message = (
        f"{address}: access denied. Check {SETUP}. The keys must list and read a bucket that they read, "
        "and also write and delete in one that they write."
    )
    if urlsplit(address).netloc == KUBEFLOW_BUCKET:
        message += (
            " In a multi-user Kubeflow, a namespace's own files go under "
            f"s3://{KUBEFLOW_BUCKET}/private/NAMESPACE/."
        )
    return message


def _is_in_directory_bucket(address: str) -> bool:
    bucket, _ = bucket_and_name(address)
    return bucket.endswith(DIRECTORY_BUCKETS)


def _refusal(error: boto.ClientError) -> tuple[int, str | None]:
    return error.response["ResponseMetadata"]["HTTPStatusCode"], error.response["Error"].get("Code")


def describe(address: str) -> StoredObject | None:
    """The object's ETag, or None if it does not exist.

    An ETag is the MD5 of the content, unless the object was uploaded in parts, is encrypted with KMS, or
    lies in a directory bucket.
    """
    try:
        head = _client().head_object(**_located(address))
    except boto.ClientError as error:
        if _refusal(error)[0] == 404:
            return None
        raise
    etag = head["ETag"].strip('"')
    is_md5 = (
        re.fullmatch("[0-9a-f]{32}", etag)
        and "kms" not in head.get("ServerSideEncryption", "")
        and not _is_in_directory_bucket(address)
    )
    gzipped = head.get("ContentEncoding") == "gzip"
    return StoredObject(etag, head["LastModified"], etag if is_md5 else None, gzipped)


def listing(prefix: str) -> dict[str, StoredObject]:
    """The objects whose address starts with ``prefix``, by the remainder."""
    bucket, start = _located(prefix).values()
    pages = _client().get_paginator("list_objects_v2").paginate(Bucket=bucket, Prefix=start)
    return {
        item["Key"].removeprefix(start): StoredObject(item["ETag"], item["LastModified"])
        for page in pages
        for item in page.get("Contents", ())
    }


def download(address: str, version: str, path: Path) -> None:
    """Fetch the object in one request, which cannot mix two versions."""
    with closing(_client().get_object(**_located(address))["Body"]) as body, path.open("wb") as file:
        shutil.copyfileobj(body, file)


def checksum(path: Path) -> str:
    """A file's MD5, in hexadecimal."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, lambda: hashlib.md5(usedforsecurity=False)).hexdigest()


def upload(path: Path, address: str, content_type: str) -> None:
    """Send a file and its checksum in one request. Amazon takes up to 5 GB that way."""
    if _is_in_directory_bucket(address):
        check = {"ChecksumAlgorithm": "CRC32"}
    else:
        check = {"ContentMD5": base64.b64encode(bytes.fromhex(checksum(path))).decode()}
    with path.open("rb") as file:
        _client().put_object(**_located(address), Body=file, ContentType=content_type, **check)


def copy(source: str, target: str) -> None:
    """Copy an object on the server."""
    _client().copy_object(**_located(target), CopySource=_located(source))


def remove(address: str) -> None:
    """Delete an object, if it exists."""
    _client().delete_object(**_located(address))
