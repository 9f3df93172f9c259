import json
import re
import subprocess
from functools import cache
from pathlib import Path

import pytest
import yaml
from google.protobuf.json_format import ParseDict
from kfp.pipeline_spec.pipeline_spec_pb2 import PipelineSpec

from prognotype.kubeflow.compiler import kubernetes_yaml, pipeline_yaml
from prognotype.kubeflow.launch import MOST_TRAIN_TASKS
from prognotype.kubeflow.profiles import BUILT_IN, load_profile
from runs import prognotype

OVERLAYS = Path(__file__).parents[2] / "manifests" / "overlays"
every_profile = pytest.mark.parametrize("profile", BUILT_IN)


@cache
def compiled(profile, *settings):
    return next(yaml.load_all(pipeline_yaml(load_profile(profile, settings=settings)), yaml.CSafeLoader))


def dags(spec):
    return [part for part in [spec["root"], *spec["components"].values()] if "dag" in part]


def tasks(spec):
    return {name: task for part in dags(spec) for name, task in part["dag"]["tasks"].items()}


def containers(spec):
    executors = spec["deploymentSpec"]["executors"]
    return {name.removeprefix("exec-"): executor["container"] for name, executor in executors.items()}


@every_profile
def test_each_reference_exists_in_its_parent(profile):
    spec = compiled(profile)
    ParseDict(spec, PipelineSpec())
    references = [
        (source[key], part["inputDefinitions"].get(kind, {}))
        for part in dags(spec)
        for task in part["dag"]["tasks"].values()
        for kind, key in [("parameters", "componentInputParameter"), ("artifacts", "componentInputArtifact")]
        for source in task["inputs"].get(kind, {}).values()
        if key in source
    ]
    assert len(references) > 7
    assert [name for name, declared in references if name not in declared] == []
    assert "{{" not in str([container["resources"] for container in containers(spec).values()])


@pytest.mark.parametrize(
    ("profile", "gpu"), [("cpu", None), ("gpu", "nvidia.com/gpu"), ("vertex", "NVIDIA_TESLA_T4")]
)
def test_only_the_task_that_trains_networks_gets_and_expects_a_gpu(profile, gpu):
    spec = compiled(profile)
    accelerators = {
        name: (accelerator["resourceType"], accelerator["resourceCount"], container["image"].split(":")[0])
        for name, container in containers(spec).items()
        if (accelerator := container["resources"].get("accelerator"))
    }
    assert accelerators == ({"train-networks": (gpu, "1", "prognotype-cuda")} if gpu else {})
    expected = {
        name: task["inputs"]["parameters"]["expect_gpu"]["runtimeValue"]["constant"]
        for name, task in tasks(spec).items()
        if name.startswith("train")
    }
    assert expected == {
        "train-networks": bool(gpu),
        "train-other-methods": False,
        "train-other-methods-2": False,
    }


def pods_of(spec, component):
    """The tasks that start a pod, at any depth of a graph."""
    for name, task in component["dag"]["tasks"].items():
        inner = spec["components"][task["componentRef"]["name"]]
        yield from pods_of(spec, inner) if "dag" in inner else [name]


def test_only_the_route_with_networks_holds_the_gpus_task():
    spec = compiled("gpu")
    routes = {}
    for task in spec["root"]["dag"]["tasks"].values():
        if "triggerPolicy" in task:
            # kfp's local runner takes a condition on any other output for false.
            on_return_value = r"inputs.parameter_values\['pipelinechannel--ingest-Output'\] == '(.*)'"
            route = re.fullmatch(on_return_value, task["triggerPolicy"]["condition"])[1]
            routes[route] = set(pods_of(spec, spec["components"][task["componentRef"]["name"]]))
    assert routes["unchanged"] == {"nothing-changed"}
    shared = {name.removesuffix("-2") for name in routes["without-networks"]}
    assert routes["with-networks"] == shared | {"list-networks", "train-networks", "cluster-networks"}
    assert not any("networks" in name for name in shared)


def test_only_the_gpus_pod_shows_tensorflows_whole_log():
    with_log = {name: pod["env"] for name, pod in containers(compiled("gpu")).items() if "env" in pod}
    assert with_log == {"train-networks": [{"name": "TF_CPP_MIN_LOG_LEVEL", "value": "0"}]}


def test_the_most_artifacts_that_the_consensus_collects_fit_in_argos_template():
    """The driver writes them as JSON into the pod's command, which Argo holds as text within JSON."""
    session = {"Provider": "minio", "Params": dict.fromkeys(map(str, range(10)), "x" * 30)}
    artifact = {
        "name": "12345678",
        "type": {"schemaTitle": "system.Dataset", "schemaVersion": "0.0.1"},
        "uri": f"minio://mlpipeline/private-artifacts/{'n' * 63}/v2/artifacts/prognotype/{'r' * 36}"
        f"/cluster-other-methods/{'s' * 36}/clusters",
        "metadata": {"display_name": "clusters", "store_session_info": json.dumps(session)},
    }
    executor_input = json.dumps([artifact] * (MOST_TRAIN_TASKS + 3))
    template = json.dumps({"podSpecPatch": json.dumps({"command": [executor_input]})})
    assert len(template) < 128 * 1024


@pytest.mark.parametrize(
    ("settings", "root"),
    [
        (["pipeline_root=s3://lab/r"], "s3://lab/r"),
        (["pipeline_root=minio://lab/r", "env.AWS_ENDPOINT_URL=http://s:9000"], "minio://lab/r"),
        (["pipeline_root=s3://lab/r?region=a", "env.AWS_ENDPOINT_URL=http://s:9000"], "s3://lab/r?region=a"),
        (
            ["pipeline_root=s3://lab/r", "env.AWS_ENDPOINT_URL=http://s:9000"],
            "s3://lab/r?endpoint=http://s:9000&region=us-east-1&use_path_style=true",
        ),
        (
            ["pipeline_root=s3://lab/r", "env={AWS_ENDPOINT_URL: 'https://s', AWS_DEFAULT_REGION: lab}"],
            "s3://lab/r?endpoint=https://s&region=lab&use_path_style=true",
        ),
    ],
)
def test_a_root_in_another_s3_store_tells_the_launcher_how_to_reach_it(settings, root):
    assert load_profile("cpu", settings=settings).launcher_root == root


def test_that_root_is_compiled_in_with_the_checksums_that_every_store_knows():
    spec = compiled("cpu", "pipeline_root=s3://lab/r", "env.AWS_ENDPOINT_URL=http://s:9000")
    assert spec["defaultPipelineRoot"].endswith("use_path_style=true")
    older = {"name": "AWS_REQUEST_CHECKSUM_CALCULATION", "value": "when_required"}
    assert all(older in container["env"] for container in containers(spec).values())


@every_profile
def test_tasks_are_named_for_stages_never_cached_and_install_nothing(profile):
    spec = compiled(profile)
    stages = {"ingest", "preprocess", "train", "cluster", "validate", "robustness", "report"}
    of_stages = containers(spec).keys() - {"list-networks", "nothing-changed"}
    assert {name.partition("-")[0] for name in of_stages} == stages
    assert all(tasks(spec)[name]["taskInfo"]["name"] == name for name in containers(spec))
    assert not any(task.get("cachingOptions", {}).get("enableCache") for task in tasks(spec).values())
    assert not any("pip install" in " ".join(container["command"]) for container in containers(spec).values())


def test_the_form_needs_two_parameters_and_explains_all():
    parameters = compiled("cpu")["root"]["inputDefinitions"]["parameters"]
    assert set(parameters) == {"study", "output", "preset", "methods", "seeds", "repeats", "permutations"}
    assert {name for name, about in parameters.items() if not about.get("isOptional")} == {"study", "output"}
    assert all(about["description"] for about in parameters.values())


def test_vertex_gets_the_single_document_that_its_client_reads():
    assert yaml.safe_load(pipeline_yaml(load_profile("vertex")))["pipelineInfo"]["name"] == "prognotype"


def test_a_file_and_flags_reach_the_tasks(tmp_path):
    config, out = tmp_path / "profile.yaml", tmp_path / "pipeline.yaml"
    config.write_text(
        "image: from-file\nparallelism: 3\nretries: 5\nnode_selector: {pool: plain}\nvolume: {claim: lab}\n"
        "resources: {train: {cpu: 8}}\ngpu: {count: 2, node_selector: {pool: l4}}\n"
    )
    flags = [
        "--image",
        "lab/cpu@sha256:12",
        "--gpu-image",
        "lab/cuda:1",
        "--set",
        "resources.report.memory=1Gi",
    ]
    assert prognotype("compile", "--profile", "gpu", "--config", config, "--out", out, *flags) == 0
    spec, platform = yaml.safe_load_all(out.read_text())
    train, report = containers(spec)["train-networks"], containers(spec)["report"]
    assert (train["image"], report["image"]) == ("lab/cuda:1", "lab/cpu@sha256:12")
    assert (train["resources"]["resourceCpuLimit"], train["resources"]["resourceMemoryLimit"]) == (
        "8",
        "12Gi",
    )
    assert train["resources"]["accelerator"]["resourceCount"] == "2"
    assert report["resources"]["resourceMemoryLimit"] == "1Gi"
    loops = [task["iteratorPolicy"] for task in tasks(spec).values() if "iteratorPolicy" in task]
    assert loops == [{"parallelismLimit": 3}] * 3
    assert tasks(spec)["train-networks"]["retryPolicy"]["maxRetryCount"] == 5

    pods = platform["platforms"]["kubernetes"]["deploymentSpec"]["executors"]
    assert pods["exec-train-networks"]["nodeSelector"]["labels"] == {"pool": "l4"}
    assert pods["exec-validate"]["nodeSelector"]["labels"] == {"pool": "plain"}
    assert [name for name, pod in pods.items() if "tolerations" in pod] == ["exec-train-networks"]
    with_volume = [name for name, pod in pods.items() if "pvcMount" in pod]
    assert with_volume == ["exec-ingest", "exec-report", "exec-report-2"]


def test_variables_secrets_and_scratch_space_reach_the_pods(tmp_path, capsys):
    config, out = tmp_path / "profile.yaml", tmp_path / "pipeline.yaml"
    config.write_text(
        "image: lab/cpu\nenv: {AWS_ENDPOINT_URL: 'http://store:9000', CODE: 007, QUIET: true}\n"
        "secrets: [s3-keys, {name: login, env: {TOKEN: token}}]\nimage_pull_secrets: [registry]\n"
        "ephemeral_storage: 50Gi\n"
    )
    assert prognotype("compile", "--config", config, "--out", out) == 0
    assert capsys.readouterr().err == ""
    spec, platform = yaml.safe_load_all(out.read_text())
    pods = platform["platforms"]["kubernetes"]["deploymentSpec"]["executors"]
    for name, container in containers(spec).items():
        pod, env = pods[f"exec-{name}"], {item["name"]: item["value"] for item in container["env"]}
        disks = [(disk["mountPath"], disk["size"]) for disk in pod.get("genericEphemeralVolume", ())]
        has_disk = name in ("ingest", "report", "report-2")
        # TMPDIR would stop kfp's command at its mktemp, if only root may write on the disk.
        assert disks == ([(env.pop("PROGNOTYPE_SCRATCH"), "50Gi")] if has_disk else [])
        assert env == {"AWS_ENDPOINT_URL": "http://store:9000", "CODE": "007", "QUIET": "true"}
        assert {
            entry["envVar"]: (secret["secretName"], entry["secretKey"])
            for secret in pod["secretAsEnv"]
            for entry in secret["keyToEnv"]
        } == {
            "AWS_ACCESS_KEY_ID": ("s3-keys", "AWS_ACCESS_KEY_ID"),
            "AWS_SECRET_ACCESS_KEY": ("s3-keys", "AWS_SECRET_ACCESS_KEY"),
            "TOKEN": ("login", "token"),
        }
        assert [secret["secretName"] for secret in pod["imagePullSecret"]] == ["registry"]


def test_an_image_without_a_registry_compiles_with_a_warning(tmp_path, capsys):
    assert prognotype("compile", "--out", tmp_path / "pipeline.yaml") == 0
    assert capsys.readouterr().err.startswith("Warning: no cluster can pull prognotype:")


@pytest.mark.parametrize(
    ("version", "policy", "in_pod"),
    [("2.16", None, False), ("2.17.3", None, True), ("null", None, True), ("2.20", "POLICY_ALWAYS", False)],
)
def test_on_each_release_every_task_is_retried_and_ingest_only_by_its_pod(version, policy, in_pod):
    spec = compiled("cpu", f"kubeflow_version={version}")
    for name, container in containers(spec).items():
        retry = tasks(spec)[name].get("retryPolicy")
        assert ("retry" in container["command"]) == (in_pod or name == "ingest")
        if name == "ingest":
            assert retry is None
        else:
            assert (retry["maxRetryCount"], retry.get("policy")) == (2, policy)
            assert int(retry["backoffMaxDuration"].removesuffix("s")) > 14 * 86_400


def test_vertex_retries_within_its_own_limits():
    spec = compiled("vertex")
    assert tasks(spec)["validate"]["retryPolicy"]["backoffMaxDuration"] == "3600s"
    assert "retry" not in containers(spec)["validate"]["command"]


@pytest.mark.parametrize("statuses", [[0], [1, 137, 0], [1, 1, 1], [2]], ids=str)
def test_a_pod_repeats_a_failed_command_twice_but_not_a_users_mistake(tmp_path, statuses):
    repeat = containers(compiled("cpu"))["validate"]["command"][:4]
    attempt = (
        f'echo >> tries; set -- {" ".join(map(str, statuses))} 0; shift $(($(wc -l < tries) - 1)); exit "$1"'
    )
    status = subprocess.run([*repeat, "sh", "-c", attempt], cwd=tmp_path).returncode
    assert (status, len((tmp_path / "tries").read_text())) == (statuses[-1], len(statuses))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--profile", "tpu"], "choose one of cpu, gpu, vertex"),
        (["--set", "paralelism=2"], "paralelism: unknown key"),
        (["--set", "resources.trian.cpu=2"], "resources.trian"),
        (["--set", "resources.train.memory=lots"], "resources.train.memory"),
        (["--out", "gs://lab/pipeline.yaml"], "Give a path"),
        (["--set", "retries"], "expected KEY=VALUE"),
        (["--config", "absent.yaml"], "absent.yaml: cannot be read"),
        (["--gpu-image", "cuda"], "the cpu profile uses no GPU"),
        (["--profile", "gpu", "--set", "gpu.count=0.5"], "gpu.count"),
        (["--profile", "vertex", "--set", "volume.claim=lab"], "Vertex AI takes no volume"),
        (["--profile", "vertex", "--set", "secrets=[keys]"], "Vertex AI takes no secrets"),
        (["--set", "secrets=[S3 keys]"], "secrets.0.name"),
        (["--set", "env.A B=1"], "env.A B"),
        (["--set", "ephemeral_storage=50"], "ephemeral_storage.size"),
        (["--set", "kubeflow_version=latest"], "kubeflow_version"),
    ],
)
def test_a_bad_profile_exits_2_and_writes_nothing(tmp_path, capsys, arguments, message):
    assert prognotype("compile", "--out", tmp_path / "pipeline.yaml", *arguments) == 2
    assert message in capsys.readouterr().err
    assert not list(tmp_path.iterdir())


def test_only_an_earlier_pipeline_is_overwritten(tmp_path):
    (tmp_path / "study.yaml").write_text("name: mine")
    assert prognotype("compile", "--out", tmp_path / "study.yaml") == 2
    assert (tmp_path / "study.yaml").read_text() == "name: mine"
    assert [prognotype("compile", "--out", tmp_path / "pipeline.yaml") for _ in range(2)] == [0, 0]


@pytest.mark.parametrize("overlay", ["cpu", "gpu"])
def test_committed_manifests_are_current(overlay):
    current = kubernetes_yaml(load_profile(overlay, OVERLAYS / overlay / "profile.yaml"))
    committed = (OVERLAYS / overlay / "pipeline-version.yaml").read_text()
    assert committed == current, "run `make manifests`"
    # Argo marks an evicted pod as failed, which no other policy retries.
    assert "POLICY_ALWAYS" in committed
