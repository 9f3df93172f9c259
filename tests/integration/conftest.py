"""Every server here listens on loopback, and stops with the test or session that started it."""

import gc
import sys
import uuid
from pathlib import Path

import pytest
from google.auth.credentials import AnonymousCredentials
from google.cloud.storage import Client

from faulty_proxy import FaultyProxy
from prognotype.storage import gcs
from servers import free_port, serving, started


class Bucket:
    """The test's own way into a bucket, which shares no code with the product and meets no fault."""

    def __init__(self, endpoint):
        client = Client("test", AnonymousCredentials(), client_options={"api_endpoint": endpoint})
        self.bucket = client.create_bucket(f"lab-{uuid.uuid4().hex[:8]}")
        self.address = f"gs://{self.bucket.name}"

    def upload(self, folder, prefix):
        for file in folder.rglob("*"):
            if file.is_file():
                self.bucket.blob(f"{prefix}/{file.relative_to(folder)}").upload_from_filename(file)
        return f"{self.address}/{prefix}"

    def contents(self, prefix):
        # A listed blob would be fetched from the host that it was uploaded through.
        names = [blob.name for blob in self.bucket.list_blobs(prefix=f"{prefix}/")]
        return {name.removeprefix(f"{prefix}/"): self.bucket.blob(name).download_as_bytes() for name in names}

    def download(self, prefix, folder):
        for name, content in self.contents(prefix).items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(content)
        return folder


@pytest.fixture(scope="session")
def emulator(tmp_path_factory):
    port, program = free_port(), Path(sys.executable).with_name("gcp-storage-emulator")
    command = [program, "start", "-H", "127.0.0.1", "--port", port, "--in-memory"]
    with started(command, port, tmp_path_factory.mktemp("emulator")):
        yield f"http://127.0.0.1:{port}"


@pytest.fixture
def bucket(emulator, monkeypatch, tmp_path):
    monkeypatch.setenv("STORAGE_EMULATOR_HOST", emulator)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    gcs._client.cache_clear()
    yield Bucket(emulator)
    gcs._client.cache_clear()


@pytest.fixture
def proxy(emulator, bucket, monkeypatch):
    """Puts a faulty server between the product and the bucket, and shortens the waits between retries."""
    with serving(FaultyProxy(emulator)) as server:
        monkeypatch.setenv("STORAGE_EMULATOR_HOST", server.url)
        monkeypatch.setitem(gcs.REQUEST, "retry", gcs.REQUEST["retry"].with_delay(0.01, 0.05).with_timeout(2))
        yield server
    gc.collect()
