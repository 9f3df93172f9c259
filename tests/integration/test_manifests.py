"""The overlays against a real kube-apiserver. No pod runs."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest

from prognotype.kubeflow.profiles import load_profile
from servers import free_port, started, wait_until

pytestmark = pytest.mark.integration
OVERLAYS = Path(__file__).parents[2] / "manifests" / "overlays"
DOCKERFILE = Path(__file__).parents[2] / "docker" / "Dockerfile"
OWN_KINDS = {
    "cpu": {"Pipeline", "PipelineVersion"},
    "gpu": {"Pipeline", "PipelineVersion"},
    "on-premises": set(),
    "volume": {"PersistentVolumeClaim", "Pod"},
}

TEXT, FREE_FORM = {"type": "string"}, {"x-kubernetes-preserve-unknown-fields": True}
# The fields of Kubeflow's two resources that we set. Its own definitions leave the specs unchecked too.
KUBEFLOW_KINDS = {
    "Pipeline": {"displayName": TEXT, "description": TEXT},
    "PipelineVersion": dict.fromkeys(["displayName", "description", "pipelineName"], TEXT)
    | dict.fromkeys(["pipelineSpec", "platformSpec"], FREE_FORM),
}


def definition(kind, fields):
    plural = f"{kind.lower()}s"
    schema = {"type": "object", "properties": {"spec": {"type": "object", "properties": fields}}}
    return {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": f"{plural}.pipelines.kubeflow.org"},
        "spec": {
            "group": "pipelines.kubeflow.org",
            "names": {"kind": kind, "plural": plural},
            "scope": "Namespaced",
            "versions": [
                {"name": "v2beta1", "served": True, "storage": True, "schema": {"openAPIV3Schema": schema}}
            ],
        },
    }


@pytest.fixture(scope="module")
def kubectl(tmp_path_factory):
    folder = tmp_path_factory.mktemp("kubernetes")
    etcd_port, port = free_port(), free_port()
    store, server = f"http://127.0.0.1:{etcd_port}", f"https://127.0.0.1:{port}"
    (folder / "tokens.csv").write_text("test,admin,1,system:masters\n")
    subprocess.run(["openssl", "genrsa", "-out", folder / "sa.key", "2048"], check=True, capture_output=True)
    etcd = f"""etcd --listen-client-urls {store} --advertise-client-urls {store}
        --listen-peer-urls http://127.0.0.1:{free_port()}"""
    apiserver = f"""kube-apiserver --etcd-servers {store} --bind-address 127.0.0.1 --secure-port {port}
        --advertise-address 127.0.0.1 --endpoint-reconciler-type none --cert-dir certs
        --token-auth-file tokens.csv --authorization-mode RBAC --service-account-issuer {server}
        --service-account-key-file sa.key --service-account-signing-key-file sa.key"""
    client = f"""kubectl --kubeconfig /dev/null --cache-dir cache --server {server} --token test
        --certificate-authority certs/apiserver.crt"""

    def run(*arguments, text=None, check=True):
        command = [*client.split(), *map(str, arguments)]
        done = subprocess.run(command, cwd=folder, input=text, capture_output=True, text=True)
        assert done.returncode == 0 or not check, done.stderr
        return done

    with started(etcd.split(), etcd_port, folder), started(apiserver.split(), port, folder):
        wait_until(lambda: run("get", "--raw", "/readyz", check=False).returncode == 0, "the API server")
        run("create", "namespace", "kubeflow")
        # A controller would make this account, without which no pod is admitted.
        run("create", "serviceaccount", "default", "--namespace", "kubeflow")
        for kind, fields in KUBEFLOW_KINDS.items():
            run("create", "--filename", "-", text=json.dumps(definition(kind, fields)))
        run("wait", "--for", "condition=established", "--all", "customresourcedefinitions")
        yield run


@pytest.mark.parametrize("overlay", sorted(path.name for path in OVERLAYS.iterdir()))
def test_the_server_accepts_the_overlay(kubectl, overlay):
    applied = kubectl("apply", "--dry-run=server", "--kustomize", OVERLAYS / overlay, "--output", "json")
    resources = {item["kind"]: item for item in json.loads(applied.stdout)["items"]}
    assert set(resources) - {"ServiceAccount", "Role", "RoleBinding"} == OWN_KINDS[overlay]
    on_google = "iam.gke.io" in json.dumps(resources["ServiceAccount"])
    assert on_google == (overlay in ("cpu", "gpu"))
    if version := resources.get("PipelineVersion"):
        assert version["spec"]["pipelineName"] == resources["Pipeline"]["metadata"]["name"]
    if volume := load_profile("cpu", OVERLAYS / overlay / "profile.yaml").volume:
        assert volume.claim == resources["PersistentVolumeClaim"]["metadata"]["name"]
        loader = resources["Pod"]["spec"]
        assert loader["volumes"][0]["persistentVolumeClaim"]["claimName"] == volume.claim
        assert f"groupadd --gid {loader['securityContext']['fsGroup']} " in DOCKERFILE.read_text()


def test_the_dry_run_would_catch_a_misspelt_field(kubectl):
    misspelt = kubectl("kustomize", OVERLAYS / "gpu").stdout.replace("platformSpec:", "platformSpecs:")
    refused = kubectl("apply", "--dry-run=server", "--filename", "-", text=misspelt, check=False)
    assert 'unknown field "spec.platformSpecs"' in refused.stderr


def is_allowed(kubectl, verb, resource):
    attributes = {"namespace": "kubeflow", "group": "pipelines.kubeflow.org", "resource": resource}
    review = {
        "apiVersion": "authorization.k8s.io/v1",
        "kind": "SubjectAccessReview",
        "spec": {
            "user": "system:serviceaccount:kubeflow:prognotype",
            "resourceAttributes": attributes | {"verb": verb},
        },
    }
    answer = kubectl("create", "--filename", "-", "--output", "json", text=json.dumps(review))
    return json.loads(answer.stdout)["status"]["allowed"]


def test_the_service_account_may_do_what_a_task_needs_and_little_else(kubectl):
    kubectl("apply", "--kustomize", OVERLAYS / "cpu")

    def may(action):
        account = ["--namespace", "kubeflow", "--as", "system:serviceaccount:kubeflow:prognotype"]
        return kubectl("auth", "can-i", *action.split(), *account, check=False).stdout.strip() == "yes"

    wait_until(lambda: may("get configmaps/kfp-launcher"), "the role to take effect")
    assert may("get pods")
    # The Pipelines API asks about these, which are no resources of the cluster.
    for resource, verbs in {"runs": "get list update", "artifacts": "get list create"}.items():
        assert all(is_allowed(kubectl, verb, resource) for verb in verbs.split())
        assert not is_allowed(kubectl, "delete", resource)
    assert not any(
        map(may, ["get secrets/other", "list secrets", "create pods", "update configmaps/kfp-launcher"])
    )


def test_in_a_users_namespace_the_caller_and_the_scheduler_may_use_the_account(kubectl, tmp_path):
    overlay = shutil.copytree(OVERLAYS.parent, tmp_path / "manifests") / "overlays" / "on-premises"
    settings = overlay / "kustomization.yaml"
    settings.write_text(settings.read_text().replace("namespace: kubeflow", "namespace: lab"))
    kubectl("create", "namespace", "lab")
    kubectl("apply", "--kustomize", overlay)

    def may_use(user, account="prognotype"):
        question = ["use", f"serviceaccounts/{account}", "--namespace", "lab", "--as", user]
        return kubectl("auth", "can-i", *question, check=False).stdout.strip() == "yes"

    scheduler = "system:serviceaccount:kubeflow:ml-pipeline-scheduledworkflow"
    wait_until(lambda: may_use(scheduler), "the role to take effect", seconds=20)
    assert may_use("you@example.org")
    assert may_use("system:serviceaccount:lab:default-editor")
    assert not may_use("stranger@example.org")
    assert not may_use(scheduler, account="other")
