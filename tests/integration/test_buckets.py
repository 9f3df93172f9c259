"""Every test runs on Cloud Storage's emulator and on SeaweedFS, unless it is marked for one."""

import gzip
import random
import re
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from itertools import chain, cycle, repeat

import pytest
from google.auth.exceptions import DefaultCredentialsError

from faulty_proxy import COPY, DOWNLOAD, UPLOAD
from prognotype.artifacts.publishing import prepare_destination, publish
from prognotype.core.errors import InputError
from prognotype.storage import gcs, s3
from prognotype.storage.addresses import local_copy, store_of
from runs import WITHOUT_NETWORKS, assert_same_findings, contents, flags, make_result, prognotype, small_study

# The storage client leaves the socket of a cut download to the garbage collector.
pytestmark = [pytest.mark.integration, pytest.mark.filterwarnings("ignore:unclosed <socket:ResourceWarning")]
MATRIX = random.Random(0).randbytes(300_000)
LEASE = "prognotype.storage.bucket.LEASE"
on_google, on_s3 = (pytest.mark.parametrize("bucket", [store], indirect=True) for store in ("gs", "s3"))


@pytest.fixture
def matrix(bucket):
    bucket.put("data/matrix.bin", MATRIX)
    return f"{bucket.address}/data/matrix.bin"


@pytest.fixture
def results(tmp_path):
    names = ("report.html", "summary.json", "tables/a.tsv")
    return [make_result(tmp_path / n, dict.fromkeys(names, n * 500)) for n in ("first", "second")]


def test_a_changed_object_is_fetched_again_and_an_unchanged_one_is_not(bucket, matrix):
    assert local_copy(matrix) == local_copy(matrix)
    bucket.put("data/matrix.bin", b"changed")
    assert (local_copy(matrix).name, local_copy(matrix).read_text()) == ("matrix.bin", "changed")


def test_a_folder_arrives_with_its_subfolders_and_not_its_namesakes(bucket):
    for name in ("gdc/a/counts.tsv", "gdc/b/counts.tsv", "gdc-old/counts.tsv"):
        bucket.put(name, name.encode())
    assert contents(local_copy(f"{bucket.address}/gdc/")) == {
        "a/counts.tsv": b"gdc/a/counts.tsv",
        "b/counts.tsv": b"gdc/b/counts.tsv",
    }


def test_an_object_stored_compressed_arrives_as_it_was_written(bucket):
    bucket.put("clinical.tsv", gzip.compress(b"patient\tdays\n"), encoding="gzip")
    assert local_copy(f"{bucket.address}/clinical.tsv").read_bytes() == b"patient\tdays\n"


def test_names_with_spaces_accents_and_signs_survive_a_move(bucket):
    store, name = store_of(bucket.address), "compact-rsc+clinical/données 100%.tsv"
    store.write(f"{bucket.address}/a/{name}", b"kept")
    store.move(f"{bucket.address}/a/{name}", f"{bucket.address}/b/{name}")
    assert (contents(local_copy(f"{bucket.address}/b")), bucket.contents("a")) == ({name: b"kept"}, {})


@on_google
def test_a_folder_is_checked_though_its_listing_has_no_checksums(bucket, matrix, proxy):
    """Listings are like this in a bucket with customer-managed keys."""

    def without_checksums(headers, body):
        assert b"crc32c" in body
        body = re.sub(rb'"(crc32c|md5Hash)"', rb'"omitted"', body)
        return headers | {"Content-Length": len(body)}, body

    proxy.spoil(r"GET .*/o\?", repeat(without_checksums))
    proxy.spoil(DOWNLOAD, ["corrupt"])
    assert contents(local_copy(f"{bucket.address}/data")) == {"matrix.bin": MATRIX}
    assert proxy.served == [without_checksums, "corrupt"]


@on_s3
@pytest.mark.parametrize("faults", [["corrupt"], [None, "corrupt"]], ids=str)
def test_an_object_uploaded_in_parts_has_no_md5_and_is_still_checked(bucket, proxy, faults):
    bucket.put("large.bin", MATRIX * 30)
    proxy.spoil(DOWNLOAD, faults)
    assert s3.describe(f"{bucket.address}/large.bin").checksum is None
    assert local_copy(f"{bucket.address}/large.bin").read_bytes() == MATRIX * 30
    assert proxy.served == ["corrupt"]


@on_s3
def test_the_etag_of_an_object_under_a_kms_key_is_not_taken_for_its_md5(matrix, proxy):
    encrypted = {"ETag": f'"{"0" * 32}"', "x-amz-server-side-encryption": "aws:kms"}
    proxy.spoil("HEAD", repeat(lambda headers, body: (encrypted | without_etag(headers), body)))
    assert local_copy(matrix).read_bytes() == MATRIX


def without_etag(headers):
    return {name: value for name, value in headers.items() if name.lower() != "etag"}


@on_s3
def test_minio_is_another_name_for_the_store_and_never_means_amazon(bucket, matrix, monkeypatch):
    address = matrix.replace("s3://", "minio://")
    assert local_copy(address).read_bytes() == MATRIX
    monkeypatch.setattr(type(s3._client().meta), "endpoint_url", "https://s3.amazonaws.com")
    with pytest.raises(InputError, match="set AWS_ENDPOINT_URL"):
        local_copy(address)


@on_s3
@pytest.mark.parametrize(
    ("variables", "message"),
    [
        ({"AWS_SECRET_ACCESS_KEY": "wrong"}, "access denied"),
        ({"AWS_ACCESS_KEY_ID": "", "AWS_SECRET_ACCESS_KEY": ""}, "no S3 credentials"),
        ({"AWS_SECRET_ACCESS_KEY": ""}, "no S3 credentials"),
        ({"AWS_ENDPOINT_URL": "127.0.0.1:9"}, "Invalid endpoint"),
        ({"AWS_PROFILE": "absent"}, "profile .absent. could not be found"),
    ],
)
def test_wrong_s3_settings_are_named(matrix, monkeypatch, variables, message):
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    with pytest.raises(InputError, match=message):
        local_copy(matrix)


def test_missing_and_denied_each_have_their_message(bucket, proxy, tmp_path, capsys):
    def message(study):
        assert prognotype("run", study, "--out", tmp_path / "out") == 2
        return capsys.readouterr().err.splitlines()[-1]

    study = f"{bucket.address}/study.yaml"
    assert message(study) == f"Error: {study}: no such object."
    assert "no such bucket" in message(f"{bucket.scheme}://absent/study.yaml")
    proxy.spoil("GET|HEAD", repeat(403))
    assert message(study).startswith(f"Error: {study}: access denied.")


@on_google
def test_being_signed_out_of_google_is_named(matrix, monkeypatch):
    def no_credentials(**_):
        raise DefaultCredentialsError

    monkeypatch.setattr(gcs, "Client", no_credentials)
    with pytest.raises(InputError, match="no valid Google Cloud credentials"):
        local_copy(matrix)


@pytest.mark.parametrize("faults", [[503, 503], ["cut"], ["lost"], ["corrupt"], ["cut", "corrupt"]], ids=str)
def test_a_download_outlasts_passing_faults(matrix, proxy, faults):
    proxy.spoil(DOWNLOAD, faults)
    assert local_copy(matrix).read_bytes() == MATRIX
    assert proxy.served == faults


@on_s3
def test_a_folders_downloads_each_have_their_own_retries(bucket, proxy):
    """Together they need far more than the 35 that botocore would allow one client."""
    files = {f"{number}.tsv": b"counts" for number in range(24)}
    for name, content in files.items():
        bucket.put(f"gdc/{name}", content)
        proxy.spoil(f"{DOWNLOAD}gdc/{name}", [503, "lost", 503])
    assert contents(local_copy(f"{bucket.address}/gdc")) == files
    assert len(proxy.served) == 72


@pytest.mark.parametrize(
    ("fault", "message"), [(503, "503"), ("lost", "Connection"), ("corrupt", "checksum")]
)
def test_a_download_that_keeps_failing_says_why(matrix, proxy, fault, message):
    proxy.spoil(DOWNLOAD, repeat(fault))
    with pytest.raises(ConnectionError, match=f"matrix.bin: .* failed, even on retries.*{message}"):
        local_copy(matrix)


# Google resumes an upload over 8 MiB. The emulator forgets one that has ended, so its reply cannot be lost.
@pytest.mark.parametrize(
    ("size", "faults"), [(1_000, [503, "lost", "corrupt"]), (9_000_000, [503, "corrupt"])]
)
def test_an_upload_outlasts_passing_faults(bucket, proxy, tmp_path, size, faults):
    file = tmp_path / "model.bin"
    file.write_bytes(random.Random(1).randbytes(size))
    proxy.spoil("PUT /|POST /upload/.*multipart", faults)
    store_of(bucket.address).put(file, f"{bucket.address}/out/model.bin")
    assert bucket.contents("out") == {"model.bin": file.read_bytes()}
    assert local_copy(f"{bucket.address}/out/model.bin").read_bytes() == file.read_bytes()
    assert proxy.served == faults


@pytest.mark.parametrize("fault", [503, "lost", "corrupt"])
def test_a_failed_upload_publishes_nothing_and_keeps_the_earlier_result(bucket, proxy, results, fault):
    publish(results[0], f"{bucket.address}/earlier")
    proxy.spoil(f"{UPLOAD}.*tables/a.tsv", repeat(fault))
    for folder in ("earlier", "new"):
        with pytest.raises(ConnectionError, match="failed, even on retries"):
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
    with store_of(bucket.address).lock(
        f"{bucket.address}/out.prognotype-work/lock", "another machine", wait=0
    ):
        assert prognotype("run", small_study(tmp_path / "study"), "--out", f"{bucket.address}/out") == 2
    assert "in use by another run" in capsys.readouterr().err


def test_rivals_hold_a_lock_one_at_a_time_and_each_gets_its_turn(bucket, proxy):
    events = []

    def take_turn(holder):
        with store_of(bucket.address).lock(f"{bucket.address}/lock", holder, wait=60):
            events.append(holder)
            time.sleep(0.2)
            events.append(holder)

    with ThreadPoolExecutor(5) as pool:
        list(pool.map(take_turn, "abcde"))
    assert events[::2] == events[1::2]
    assert (sorted(events[::2]), bucket.contents("lock")) == (list("abcde"), {})


def test_a_lease_survives_a_lost_reply_and_lapses_when_its_holder_dies(bucket, proxy, monkeypatch):
    store, address = store_of(bucket.address), f"{bucket.address}/lock"
    proxy.spoil(UPLOAD, ["lost"])
    assert [store._claim(address, holder) for holder in ("dead", "next", "dead")] == [True, False, True]
    monkeypatch.setattr(LEASE, timedelta(0))
    assert store._claim(address, "next")
    assert len(bucket.contents("lock")) == 1


def test_a_lease_is_renewed_while_its_holder_lives(bucket, monkeypatch):
    store, address = store_of(bucket.address), f"{bucket.address}/lock"
    monkeypatch.setattr(LEASE, timedelta(seconds=3))
    with store.lock(address, "alive", wait=0):
        time.sleep(4)
        assert not store._claim(address, "next")
