import pytest
from kfp.dsl import Artifact

from prognotype.kubeflow import components
from runs import WITH_NETWORKS, small_study


@pytest.fixture
def ingest(tmp_path):
    def run(**changes):
        parameters = WITH_NETWORKS | {"study": str(small_study(tmp_path / "study")), "preset": ""}
        settings = {"output": f"{tmp_path}/runs", "train_tasks": 96, "mount_path": ""}
        outputs = {name: Artifact(uri=str(tmp_path / name)) for name in ("cohort", "launch")}
        return components.ingest(**parameters | settings | outputs | changes)

    return run


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"methods": "ae-rsx"}, "ae-rsx"),
        ({"preset": "owens"}, "owens2021"),
        ({"seeds": 0}, "seeds"),
        ({"repeats": -2}, "repeats"),
        ({"study": "absent.yaml"}, "absent.yaml"),
        ({"output": " "}, "output folder is empty"),
        ({"output": "az://lab/results"}, "only paths and addresses in"),
        ({"output": f"{__file__}/runs"}, "cannot write there"),
        ({"cohort": Artifact(uri="minio://mlpipeline/cohort")}, "would vanish with the pod"),
    ],
)
def test_a_bad_parameter_fails_the_first_task_with_one_message(ingest, capsys, change, message):
    with pytest.raises(SystemExit) as stop:
        ingest(**change)
    assert stop.value.code == 2
    error = capsys.readouterr().err
    assert error.count("Error:") == 1
    assert message in error


def test_training_fails_without_its_expected_gpu(ingest, tmp_path, capsys, monkeypatch):
    monkeypatch.setattr("tensorflow.config.list_physical_devices", lambda kind: [])
    cohort, features, launch, embeddings = (
        Artifact(uri=str(tmp_path / name)) for name in ("cohort", "features", "launch", "embeddings")
    )
    groups = ingest()
    components.preprocess(cohort, features)
    with pytest.raises(SystemExit):
        components.train(cohort, features, launch, groups[0], True, embeddings)
    assert "TensorFlow sees none" in capsys.readouterr().err


def test_an_artifact_that_arrives_damaged_stops_the_task(ingest, tmp_path):
    ingest()
    (tmp_path / "cohort" / "patients.parquet").write_bytes(b"")
    with pytest.raises(RuntimeError, match="differs from its manifest"):
        components.preprocess(
            Artifact(uri=str(tmp_path / "cohort")), Artifact(uri=str(tmp_path / "features"))
        )
