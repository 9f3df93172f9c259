"""Every server here listens on loopback, and stops with the test or session that started it."""

import gc
import os
import sys
from pathlib import Path

import pytest

from buckets import S3_KEYS, GoogleBucket, S3Bucket
from faulty_proxy import FaultyProxy
from prognotype.storage import gcs, s3
from servers import free_port, free_ports, serving, started


@pytest.fixture(scope="session")
def emulator(tmp_path_factory):
    port, program = free_port(), Path(sys.executable).with_name("gcp-storage-emulator")
    command = [program, "start", "-H", "127.0.0.1", "--port", port, "--in-memory"]
    with started(command, port, tmp_path_factory.mktemp("emulator")):
        yield f"http://127.0.0.1:{port}"


@pytest.fixture(scope="session")
def seaweedfs(tmp_path_factory):
    names = [f"{part}.port{kind}" for part in ("master", "volume", "filer", "s3") for kind in ("", ".grpc")]
    ports = dict(zip(names, free_ports(len(names)), strict=True))
    # Each bucket takes volumes of its own.
    weed = """weed server -dir=. -ip=127.0.0.1 -ip.bind=127.0.0.1 -master.telemetry=false
        -master.peers=none -master.volumeSizeLimitMB=64 -volume.max=1000 -volume.minFreeSpace=100MiB
        -s3 -s3.port.iceberg=0 -s3.localSocket=s3.sock -filer.localSocket=filer.sock"""
    command = [*weed.split(), *(f"-{name}={port}" for name, port in ports.items())]
    with started(command, ports["s3.port"], tmp_path_factory.mktemp("seaweedfs"), os.environ | S3_KEYS):
        yield f"http://127.0.0.1:{ports['s3.port']}"
    # No option moves these sockets into the test's folder.
    for name, port in ports.items():
        Path(f"/tmp/seaweedfs-{name.replace('.port.', '-')}-{port}.sock").unlink(missing_ok=True)


def forget_clients():
    gcs._client.cache_clear()
    s3._client.cache_clear()


@pytest.fixture(params=["gs", "s3"])
def bucket(request, monkeypatch, tmp_path):
    """A new bucket in each store, with the product pointed at it."""
    kind, server = {"gs": (GoogleBucket, "emulator"), "s3": (S3Bucket, "seaweedfs")}[request.param]
    endpoint = request.getfixturevalue(server)
    for name, value in {**S3_KEYS, kind.variable: endpoint, "XDG_CACHE_HOME": f"{tmp_path}/cache"}.items():
        monkeypatch.setenv(name, value)
    forget_clients()
    yield kind(endpoint)
    forget_clients()


@pytest.fixture
def proxy(bucket, monkeypatch):
    """Puts a faulty server between the product and the bucket, and shortens the waits between retries."""
    with serving(FaultyProxy(bucket.endpoint)) as server:
        monkeypatch.setenv(bucket.variable, server.url)
        monkeypatch.setitem(gcs.REQUEST, "retry", gcs.REQUEST["retry"].with_delay(0.01, 0.05).with_timeout(1))
        monkeypatch.setattr(s3, "RETRY_WAITS", (0.01,) * 3)
        monkeypatch.setattr("prognotype.storage.bucket.LOCK_POLL_SECONDS", 0.2)
        yield server
    gc.collect()
