"""Build the CPU image, and run each compiled task's own command in it as Kubeflow's launcher would."""

import json
import os
import re
import shutil
import subprocess
from graphlib import TopologicalSorter
from pathlib import Path

import pytest
import yaml

from prognotype.artifacts.folder import is_whole
from prognotype.kubeflow.compiler import pipeline_yaml
from prognotype.kubeflow.profiles import load_profile
from runs import WITH_NETWORKS, WITHOUT_NETWORKS, small_study

pytestmark = pytest.mark.image
ROOT = Path(__file__).parents[2]
IMAGE, USER = "localhost/prognotype:test", 10001
CERTIFICATES = "/etc/ssl/certs/ca-certificates.crt"


def output(*command):
    return subprocess.check_output(list(map(str, command)), text=True).strip()


def debian_base(buildah, folder):
    """A base from this machine's apt mirror, with its certificates, so that no image registry is needed."""
    mirror = output("apt-get", "indextargets", "--format", "$(REPO_URI)", "Origin: Debian", "Label: Debian")
    packages = "--include=python3,python3-venv,ca-certificates"
    output("debootstrap", "--variant=minbase", packages, "bookworm", folder, mirror.split()[0])
    shutil.rmtree(folder / "var/cache/apt/archives")
    shutil.copyfile(CERTIFICATES, f"{folder}{CERTIFICATES}")
    container = output(*buildah, "from", "scratch")
    output(*buildah, "add", container, folder, "/")
    output(
        *buildah, "config", "--env", f"PIP_CERT={CERTIFICATES}", "--env", "PATH=/usr/sbin:/usr/bin", container
    )
    output(*buildah, "commit", "--quiet", "--rm", container, "localhost/base")
    return "localhost/base"


@pytest.fixture(scope="module")
def inside(tmp_path_factory):
    """Runs a command in a container of the image, as the image's user."""
    folder = tmp_path_factory.mktemp("image")
    buildah = ["buildah", f"--root={folder}/store", f"--runroot={folder}/run", "--storage-driver=overlay"]
    base = debian_base(buildah, folder / "rootfs")
    build = [
        "make",
        "image-cpu",
        f"ENGINE={' '.join(buildah)}",
        f"BASE={base}",
        "REGISTRY=localhost",
        "TAG=test",
    ]
    subprocess.run(build, cwd=ROOT, env=os.environ | {"BUILDAH_ISOLATION": "chroot"}, check=True)
    print("\nImage size, uncompressed:", output(*buildah, "images", "--format", "{{.Size}}", IMAGE))
    container = output(*buildah, "from", "--pull-never", IMAGE)

    def run(command, mounts=()):
        volumes = [f"--volume={source}:{target}" for source, target in mounts]
        return output(*buildah, "run", "--isolation=chroot", *volumes, container, "--", *command)

    yield run
    shutil.rmtree(folder)


class Launcher:
    """Walks a compiled graph. Artifacts have gs:// addresses, and lie in ``store``, mounted at /gcs."""

    def __init__(self, text, inside, store, volume):
        self.spec, platform = yaml.safe_load_all(text)
        self.pods = platform["platforms"]["kubernetes"]["deploymentSpec"]["executors"]
        self.inside, self.store, self.volume = inside, store, volume
        self.ran = []

    def run_dag(self, dag, given):
        done = {}
        order = TopologicalSorter(
            {name: task.get("dependentTasks", ()) for name, task in dag["tasks"].items()}
        )
        for name in order.static_order():
            task = dag["tasks"][name]
            component = self.spec["components"][task["componentRef"]["name"]]
            inputs = {
                kind: {key: resolve(source, given, done) for key, source in sources.items()}
                for kind, sources in task["inputs"].items()
            }
            if "parameterIterator" in task:
                done[name] = self.run_loop(component["dag"], task["parameterIterator"], inputs)
            elif "triggerPolicy" in task:
                self.run_route(component["dag"], task["triggerPolicy"]["condition"], inputs)
            else:
                done[name] = self.run_task(component, inputs)
        return done

    def run_route(self, dag, condition, inputs):
        parameter, route = re.findall("'(.*?)'", condition)
        if inputs["parameters"][parameter] == route:
            self.run_dag(dag, inputs["parameters"] | inputs["artifacts"])

    def run_loop(self, dag, loop, inputs):
        given = inputs["parameters"] | inputs["artifacts"]
        turns = [
            self.run_dag(dag, given | {loop["itemInput"]: item})
            for item in given[loop["items"]["inputParameter"]]
        ]
        return {
            name: [
                a for turn in turns for a in turn[selector["producerSubtask"]][selector["outputArtifactKey"]]
            ]
            for name, collected in dag["outputs"]["artifacts"].items()
            for selector in collected["artifactSelectors"]
        }

    def run_task(self, component, inputs):
        label = component["executorLabel"]
        self.ran.append(label.removeprefix("exec-"))
        folder = f"root/{len(self.ran)}"
        artifacts = {
            name: [
                {"name": name, "uri": f"gs://{folder}/{name}", "type": about["artifactType"], "metadata": {}}
            ]
            for name, about in component["outputDefinitions"].get("artifacts", {}).items()
        }
        request = {
            "inputs": {
                "parameterValues": inputs.get("parameters", {}),
                "artifacts": listed(inputs.get("artifacts", {})),
            },
            "outputs": {"artifacts": listed(artifacts), "outputFile": f"/gcs/{folder}/outputs.json"},
        }
        container = self.spec["deploymentSpec"]["executors"][label]["container"]
        arguments = [
            json.dumps(request) if argument == "{{$}}" else argument for argument in container["args"]
        ]
        claims = [(self.volume, claim["mountPath"]) for claim in self.pods.get(label, {}).get("pvcMount", ())]
        self.inside([*container["command"], *arguments], [(self.store, "/gcs"), *claims])
        return artifacts | json.loads((self.store / folder / "outputs.json").read_text()).get(
            "parameterValues", {}
        )


def resolve(source, given, done):
    ((kind, value),) = source.items()
    if kind == "runtimeValue":
        return value["constant"]
    if kind.startswith("componentInput"):
        return given[value]
    return done[value["producerTask"]][value.get("outputArtifactKey") or value["outputParameterKey"]]


def listed(artifacts):
    return {name: {"artifacts": items} for name, items in artifacts.items()}


def test_the_image_runs_as_a_user_who_cannot_change_it(inside):
    assert inside(["id", "-u"]) == str(USER)
    assert inside(["find", "/opt/venv", "-writable"]) == ""


def test_each_task_runs_in_the_image_through_to_a_report(inside, tmp_path):
    store, volume = tmp_path / "store", tmp_path / "volume"
    small_study(volume / "study")
    store.mkdir()
    for folder in (store, volume):
        os.chown(folder, USER, USER)

    launcher = Launcher(
        pipeline_yaml(load_profile("cpu", settings=["volume.claim=lab"])), inside, store, volume
    )
    parameters = {"study": "/data/study/study.yaml", "output": "/data/runs", "preset": "", **WITH_NETWORKS}
    # With networks, without them, and then unchanged.
    for options in ({}, WITHOUT_NETWORKS, WITHOUT_NETWORKS):
        launcher.run_dag(launcher.spec["root"]["dag"], parameters | options)

    assert {f"exec-{name}" for name in launcher.ran} == set(launcher.spec["deploymentSpec"]["executors"])
    assert launcher.ran.count("train-networks") == 4
    result = volume / "runs" / json.loads((volume / "runs" / "latest.json").read_text())["run_id"]
    assert is_whole(result)
    assert (result / "report.html").stat().st_uid == USER
