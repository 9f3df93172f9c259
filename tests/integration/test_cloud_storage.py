import gzip
import random
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from itertools import chain, cycle, repeat

import pytest
from google.auth.exceptions import DefaultCredentialsError

from faulty_proxy import COPY, DOWNLOAD, UPLOAD
from prognotype.artifacts.publishing import prepare_destination, publish
from prognotype.core.errors import InputError
from prognotype.storage import gcs
from prognotype.storage.addresses import local_copy
from runs import WITHOUT_NETWORKS, assert_same_findings, contents, flags, make_result, prognotype, small_study

# The storage client leaves the socket of a cut download to the garbage collector.
pytestmark = [pytest.mark.integration, pytest.mark.filterwarnings("ignore:unclosed <socket:ResourceWarning")]
MATRIX = random.Random(0).randbytes(300_000)


@pytest.fixture
def matrix(bucket):
    bucket.bucket.blob("data/matrix.bin").upload_from_string(MATRIX)
    return f"{bucket.address}/data/matrix.bin"


@pytest.fixture
def results(tmp_path):
    names = ("report.html", "summary.json", "tables/a.tsv")
    return [make_result(tmp_path / n, dict.fromkeys(names, n * 500)) for n in ("first", "second")]


def test_a_changed_object_is_fetched_again_and_an_unchanged_one_is_not(bucket, matrix):
    assert local_copy(matrix) == local_copy(matrix)
    bucket.bucket.blob("data/matrix.bin").upload_from_string("changed")
    assert (local_copy(matrix).name, local_copy(matrix).read_text()) == ("matrix.bin", "changed")


def test_a_folder_arrives_with_its_subfolders_and_not_its_namesakes(bucket):
    for name in ("gdc/a/counts.tsv", "gdc/b/counts.tsv", "gdc-old/counts.tsv"):
        bucket.bucket.blob(name).upload_from_string(name)
    assert contents(local_copy(f"{bucket.address}/gdc/")) == {
        "a/counts.tsv": b"gdc/a/counts.tsv",
        "b/counts.tsv": b"gdc/b/counts.tsv",
    }


def test_an_object_stored_compressed_arrives_as_it_was_written(bucket):
    blob = bucket.bucket.blob("clinical.tsv")
    blob.content_encoding = "gzip"
    blob.upload_from_string(gzip.compress(b"patient\tdays\n"))
    assert local_copy(f"{bucket.address}/clinical.tsv").read_bytes() == b"patient\tdays\n"


def test_missing_denied_and_signed_out_each_have_their_message(bucket, proxy, tmp_path, capsys, monkeypatch):
    def message(study):
        assert prognotype("run", study, "--out", tmp_path / "out") == 2
        return capsys.readouterr().err.splitlines()[-1]

    study = f"{bucket.address}/study.yaml"
    assert message(study) == f"Error: {study}: no such object."
    assert "no such bucket" in message("gs://absent/study.yaml")
    proxy.spoil("GET", repeat(403))
    assert message(study).startswith(f"Error: {study}: access denied.")

    def no_credentials(**_):
        raise DefaultCredentialsError

    gcs._client.cache_clear()
    monkeypatch.setattr(gcs, "Client", no_credentials)
    assert message(study).startswith(f"Error: {study}: no valid Google Cloud credentials.")


@pytest.mark.parametrize("faults", [[503, 503], ["cut"], ["lost"], ["corrupt"], ["cut", "corrupt"]], ids=str)
def test_a_download_outlasts_passing_faults(matrix, proxy, faults):
    proxy.spoil(DOWNLOAD, faults)
    assert local_copy(matrix).read_bytes() == MATRIX
    assert proxy.served == faults


@pytest.mark.parametrize(
    ("fault", "message"), [(503, "503"), ("lost", "Connection"), ("corrupt", "checksum")]
)
def test_a_download_that_keeps_failing_says_why(matrix, proxy, fault, message):
    proxy.spoil(DOWNLOAD, repeat(fault))
    with pytest.raises(ConnectionError, match=f"matrix.bin: Cloud Storage failed.*{message}"):
        local_copy(matrix)


# An upload over 8 MiB is resumable. The emulator forgets one when it ends, so its last reply cannot be lost.
@pytest.mark.parametrize(
    ("size", "faults"), [(1_000, [503, "lost", "corrupt"]), (9_000_000, [503, "corrupt"])]
)
def test_an_upload_outlasts_passing_faults(bucket, proxy, tmp_path, size, faults):
    file = tmp_path / "model.bin"
    file.write_bytes(random.Random(1).randbytes(size))
    proxy.spoil("PUT /upload/|POST /upload/.*multipart", faults)
    gcs.put(file, f"{bucket.address}/out/model.bin")
    assert bucket.contents("out") == {"model.bin": file.read_bytes()}
    assert proxy.served == faults


@pytest.mark.parametrize("fault", [503, "lost", "corrupt"])
def test_a_failed_upload_publishes_nothing_and_keeps_the_earlier_result(bucket, proxy, results, fault):
    publish(results[0], f"{bucket.address}/earlier")
    proxy.spoil(f"{UPLOAD}.*tables/a.tsv", repeat(fault))
    for folder in ("earlier", "new"):
        with pytest.raises(ConnectionError, match="Cloud Storage failed"):
            publish(results[1], f"{bucket.address}/{folder}")
    assert bucket.contents("earlier") == contents(results[0])
    assert bucket.contents("new") == {}


def test_an_outage_during_the_swap_leaves_no_manifest_and_the_next_run_completes_it(bucket, proxy, results):
    out = f"{bucket.address}/out"
    publish(results[0], out)
    proxy.spoil(COPY, chain([None, None], repeat(503)))
    with pytest.raises(ConnectionError):
        publish(results[1], out)
    assert "manifest.json" not in bucket.contents("out")
    proxy.rules.clear()
    prepare_destination(out)
    assert bucket.contents("out") == contents(results[1])
    assert bucket.contents("out.prognotype-work") == {}


def test_a_folder_of_other_objects_is_left_alone(bucket, matrix, results):
    with pytest.raises(InputError, match="is not a prognotype result"):
        publish(results[0], f"{bucket.address}/data")
    assert bucket.contents("data") == {"matrix.bin": MATRIX}


def test_a_run_through_constant_faults_equals_the_local_run(bucket, proxy, tmp_path):
    study = small_study(tmp_path / "study")
    assert prognotype("run", study, "--out", tmp_path / "local", *flags(WITHOUT_NETWORKS)) == 0
    proxy.spoil(f"{DOWNLOAD}|{UPLOAD}.*parquet", cycle([503, None, "corrupt", None, None, "cut", None, None]))
    proxy.spoil("", cycle([None, None, 503, None, None, None, "lost"]))
    remote = f"{bucket.upload(study.parent, 'study')}/study.yaml"
    assert prognotype("run", remote, "--out", f"{bucket.address}/out", *flags(WITHOUT_NETWORKS)) == 0
    assert set(proxy.served) == {503, "corrupt", "cut", "lost"}
    assert_same_findings(bucket.download("out", tmp_path / "remote"), tmp_path / "local")
    assert bucket.contents("out.prognotype-work") == {}


def test_a_folder_that_another_machine_uses_is_refused(bucket, proxy, tmp_path, capsys):
    with gcs.lock(f"{bucket.address}/out.prognotype-work/lock", "another machine", wait=0):
        assert prognotype("run", small_study(tmp_path / "study"), "--out", f"{bucket.address}/out") == 2
    assert "in use by another run" in capsys.readouterr().err


def test_one_of_many_rivals_gets_a_lease(bucket, proxy):
    with ThreadPoolExecutor(6) as pool:
        won = pool.map(gcs._take_lease, repeat(f"{bucket.address}/lock"), "abcdef")
    assert sum(won) == 1


def test_a_lease_survives_a_lost_reply_and_lapses_when_its_holder_dies(bucket, proxy, monkeypatch):
    address = f"{bucket.address}/lock"
    proxy.spoil(UPLOAD, ["lost"])
    assert gcs._take_lease(address, "dead")
    assert not gcs._take_lease(address, "next")
    monkeypatch.setattr(gcs, "LEASE", timedelta(0))
    assert gcs._take_lease(address, "next")
