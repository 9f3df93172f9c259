from unittest.mock import Mock

import pytest
from botocore.exceptions import ReadTimeoutError

from prognotype.core.errors import InputError
from prognotype.storage.addresses import local_copy, output_folder, resolve, store_of


@pytest.mark.parametrize(
    ("path", "beside", "address"),
    [
        ("a.tsv", "data/study.yaml", "data/a.tsv"),
        ("/mnt/a.tsv", "data/study.yaml", "/mnt/a.tsv"),
        ("~$a.xlsx", "data/study.yaml", "data/~$a.xlsx"),
        ("gs://lab/a.tsv", "data/study.yaml", "gs://lab/a.tsv"),
        ("a.tsv", "gs://lab/study.yaml", "gs://lab/a.tsv"),
        ("../sets/a.gmt", "gs://lab/data/lihc/study.yaml", "gs://lab/data/sets/a.gmt"),
        ("../a.tsv", "s3://lab/lihc/study.yaml", "s3://lab/a.tsv"),
        ("a.tsv", "minio://lab/lihc/study.yaml", "minio://lab/lihc/a.tsv"),
        ("./a.tsv", "gs://lab/lihc/study.yaml", "gs://lab/lihc/a.tsv"),
        ("gs://other/a.tsv", "gs://lab/study.yaml", "gs://other/a.tsv"),
        ("/mnt/a.tsv", "gs://lab/study.yaml", "/mnt/a.tsv"),
    ],
)
def test_paths_are_relative_to_the_file_that_names_them(path, beside, address):
    assert resolve(path, beside) == address


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(InputError, match=r"absent\.tsv: no such file"):
        local_copy(str(tmp_path / "absent.tsv"))


@pytest.mark.parametrize("address", ["az://lab/results", "S3://lab/results", "https://lab.example/results"])
def test_another_scheme_never_becomes_a_local_folder(address):
    with pytest.raises(InputError, match="only paths and addresses in gs://, s3://, minio://"):
        output_folder(address)


@pytest.mark.parametrize("address", ["gs://", "gs://lab", "gs://lab/", "gs://lab//results", "minio://lab"])
def test_an_output_is_a_folder_inside_a_bucket(address):
    with pytest.raises(InputError, match="a folder inside a bucket"):
        output_folder(address)


def test_spellings_of_one_folder_agree(tmp_path):
    (tmp_path / "link").symlink_to(tmp_path / "results")
    assert output_folder(f"{tmp_path}/link/") == output_folder(f"{tmp_path}/x/../results")
    assert output_folder("gs://lab/results/") == "gs://lab/results"


@pytest.mark.parametrize("operation", ["read", "names", "delete"])
def test_an_s3_store_that_stops_answering_is_a_connection_error(monkeypatch, operation):
    silence = Mock(side_effect=ReadTimeoutError(endpoint_url="http://127.0.0.1/lab/study"))
    client = Mock(head_object=silence, get_paginator=silence, delete_object=silence)
    monkeypatch.setattr("prognotype.storage.s3._client", lambda: client)
    with pytest.raises(ConnectionError, match="lab/study"):
        getattr(store_of("s3://lab/study"), operation)("s3://lab/study")
