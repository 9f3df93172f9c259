"""``submit`` and ``schedule`` against a stub of the v2beta1 API."""

import json
from itertools import count
from urllib.parse import parse_qs, urlsplit

import kfp_server_api
import pytest
from google.protobuf.json_format import ParseDict
from kfp.pipeline_spec.pipeline_spec_pb2 import PipelineSpec, PlatformSpec

from runs import prognotype
from servers import LoopbackServer, free_port, serving

pytestmark = pytest.mark.integration

TOKEN = "secret-token"
IMAGE = ["--image", "registry.example.org/prognotype:1"]
STUDY = ["gs://lab/study.yaml", "--output", "gs://lab/runs/", *IMAGE]
GPU = ["--profile", "gpu", "--gpu-image", "registry.example.org/prognotype-cuda:1"]
# Each collection's schema, key in a listing, and id field.
COLLECTIONS = {
    "experiments": (kfp_server_api.V2beta1Experiment, "experiments", "experiment_id"),
    "runs": (kfp_server_api.V2beta1Run, "runs", "run_id"),
    "recurringruns": (kfp_server_api.V2beta1RecurringRun, "recurringRuns", "recurring_run_id"),
}
# From here to the stub, the values are those that a single-user Kubeflow Pipelines 2.17.0 gave.
API_HEALTH = {
    "commit_sha": "unknown",
    "tag_name": "2.17.0",
    "multi_user": False,
    "pipeline_store": "database",
}
UI_HEALTH = {
    "buildDate": "Sat Jan  2 12:20:01 UTC 2027",
    "frontendCommitHash": "unknown",
    "frontendTagName": "2.17.0",
    "apiServerReady": True,
    "apiServerCommitHash": "unknown",
    "apiServerTagName": "2.17.0",
    "apiServerMultiUser": False,
    "multi_user": False,
    "pipelineStore": "database",
}
CREATED = "2027-01-02T12:58:02Z"
ADDED_BY_SERVER = {
    "experiments": {"created_at": CREATED, "storage_state": "AVAILABLE"},
    "runs": {
        "created_at": CREATED,
        "scheduled_at": CREATED,
        "finished_at": "1970-01-01T00:00:00Z",
        "storage_state": "AVAILABLE",
        "state": "RUNNING",
        # One entry came without a state.
        "state_history": [{"update_time": CREATED, "state": "PENDING"}, {"update_time": CREATED}],
    },
    "recurringruns": {"created_at": CREATED, "status": "ENABLED", "max_concurrency": "1"},
}
NAME_EXISTS = {
    "code": 6,
    "message": "Failed to create a experiment: Already exist error: Failed to create a new experiment. "
    "The name prognotype already exists. Please specify a new name",
}
SCHEDULE_REFUSED = {
    "code": 3,
    "message": "Failed to create a recurring run due to conversion error: Invalid input error: "
    "Max concurrency of a recurring run must be at least 1 and at most 10. Received 0",
}


class PipelinesStub(LoopbackServer):
    """Keeps what it is sent, and answers as that server did. Its reply to a wrong token is made up."""

    def __init__(self):
        super().__init__()
        self.kept = {collection: {} for collection in COLLECTIONS}
        self.refuses_schedules = False
        self.health = UI_HEALTH
        self.numbers = count(1)

    def answer(self, request):
        url = urlsplit(request.path)
        collection, _, identifier = url.path.removeprefix("/apis/v2beta1/").partition("/")
        if (given := request.headers["Authorization"]) != f"Bearer {TOKEN}":
            request.reply_json(401, {"message": f"unknown: {given}"})
        elif collection == "healthz":
            request.reply_json(200, self.health)
        elif request.command == "GET":
            (wanted,) = json.loads(parse_qs(url.query)["filter"][0])["predicates"]
            found = [
                item | ADDED_BY_SERVER[collection]
                for item in self.kept[collection].values()
                if item[wanted["key"]] == wanted["stringValue"]
            ]
            # An empty listing has no keys at all.
            listing = {COLLECTIONS[collection][1]: found, "total_size": len(found)} if found else {}
            request.reply_json(200, listing)
        elif request.command == "DELETE":
            del self.kept[collection][identifier]
            request.reply_json(200, {})
        else:
            request.reply_json(*self.create(collection, json.loads(request.body)))

    def create(self, collection, item):
        """The status and body of the reply."""
        schema, _, id_field = COLLECTIONS[collection]
        unknown = item.keys() - schema.attribute_map.values()
        if unknown:
            return 400, {"code": 3, "message": f'proto: (line 1:21): unknown field "{min(unknown)}"'}
        if collection == "experiments" and self.kept[collection]:
            return 409, NAME_EXISTS
        if collection == "recurringruns" and self.refuses_schedules:
            return 400, SCHEDULE_REFUSED
        identifier = f"id-{next(self.numbers)}"
        self.kept[collection][identifier] = item | {id_field: identifier}
        return 200, self.kept[collection][identifier] | ADDED_BY_SERVER[collection]


@pytest.fixture
def stub(monkeypatch):
    monkeypatch.setenv("PROGNOTYPE_TOKEN", TOKEN)
    with serving(PipelinesStub()) as server:
        yield server


def test_submit_sends_the_pipeline_its_parameters_and_who_runs_it(stub, capsys):
    server = ["--host", stub.url, "--namespace", "lab", "--service-account", "prognotype"]
    options = [
        "--methods",
        "ae-rs,ae-mse",
        "--repeats",
        0,
        *GPU,
        "--set",
        "pipeline_root=gs://lab/r",
    ]
    assert prognotype("submit", *STUDY, *server, *options) == 0
    (experiment,), (run,) = stub.kept["experiments"].values(), stub.kept["runs"].values()
    assert capsys.readouterr() == (f"Run: {stub.url}/#/runs/details/{run['run_id']}\n", "")
    assert experiment["namespace"] == "lab"
    assert (run["experiment_id"], run["service_account"]) == (experiment["experiment_id"], "prognotype")
    assert run["runtime_config"] == {
        "parameters": {"study": STUDY[0], "output": "gs://lab/runs", "methods": "ae-rs,ae-mse", "repeats": 0},
        "pipeline_root": "gs://lab/r",
    }
    spec = ParseDict(run["pipeline_spec"]["pipeline_spec"], PipelineSpec())
    assert "kubernetes" in ParseDict(run["pipeline_spec"]["platform_spec"], PlatformSpec()).platforms
    assert not spec.root.dag.tasks["ingest"].caching_options.enable_cache


def sent(stub, command, *arguments):
    """The body of the request that a command makes, as text."""
    cron = ["--cron", "0 1 * * *"] if command == "schedule" else []
    assert prognotype(command, *arguments, *cron, "--host", stub.url) == 0
    return json.dumps(stub.kept["recurringruns" if cron else "runs"].popitem())


@pytest.mark.parametrize("command", ["submit", "schedule"])
def test_a_run_without_networks_asks_for_no_gpu(stub, command):
    assert "nvidia.com/gpu" in sent(stub, command, *STUDY, *GPU)
    request = sent(stub, command, *STUDY, *GPU, "--methods", "pca-kmeans,ridge-cox")
    assert [word for word in ("nvidia", "accelerator", "cuda") if word in request] == []


@pytest.mark.parametrize(
    ("health", "has_policy", "retries_in_pod"),
    [
        (API_HEALTH | {"tag_name": "2.14.3"}, False, False),
        (API_HEALTH, False, True),
        (UI_HEALTH, False, True),
        (API_HEALTH | {"tag_name": "2.18.0-rc.1"}, True, False),
        (UI_HEALTH | {"apiServerTagName": "2.18.0"}, True, False),
        (API_HEALTH | {"tag_name": "unknown"}, False, True),
    ],
)
def test_retries_suit_the_release_that_the_server_names(stub, health, has_policy, retries_in_pod):
    stub.health = health
    request = sent(stub, "submit", *STUDY)
    assert ("POLICY_ALWAYS" in request) == has_policy
    # The pod of ingest always repeats its own command.
    assert (request.count("for retry in") > 1) == retries_in_pod


def test_the_servers_own_release_overrules_the_profiles(stub):
    assert "POLICY_ALWAYS" not in sent(stub, "submit", *STUDY, "--set", "kubeflow_version=2.18")


@pytest.mark.parametrize("command", [["submit"], ["schedule", "--cron", "0 1 * * *"]])
@pytest.mark.parametrize(
    ("images", "named"),
    [
        ([], "prognotype:"),
        (["--image", "REGISTRY/a:1"], "REGISTRY/a"),
        ([*IMAGE, *GPU[:2]], "prognotype-cuda:"),
    ],
)
def test_an_image_without_a_registry_is_refused_unless_preloaded(stub, capsys, command, images, named):
    arguments = [*command, "s3://lab/study.yaml", "--output", "minio://lab/runs", "--host", stub.url, *images]
    assert prognotype(*arguments) == 2
    assert f"no cluster can pull {named}" in capsys.readouterr().err
    assert stub.kept["experiments"] == {}
    assert prognotype(*arguments, "--set", "preloaded=true") == 0


def test_scheduling_twice_replaces_that_schedule_and_no_other(stub, capsys):
    assert prognotype("schedule", *STUDY, "--host", stub.url, "--cron", "0 1 * * *", "--name", "other") == 0
    for cron in ("0 2 * * *", "30 6 * * 7"):
        assert prognotype("schedule", *STUDY, "--host", stub.url, "--cron", cron) == 0
    assert capsys.readouterr().out.count("replaces the earlier one") == 1
    other, schedule = stub.kept["recurringruns"].values()
    assert (other["display_name"], schedule["display_name"]) == ("other", "gs://lab/runs")
    assert schedule["trigger"] == {"cron_schedule": {"cron": "0 30 6 * * 0"}}
    assert (schedule["mode"], schedule["no_catchup"], schedule["max_concurrency"]) == ("ENABLE", True, 1)
    assert (
        not ParseDict(schedule["pipeline_spec"], PipelineSpec())
        .root.dag.tasks["ingest"]
        .caching_options.enable_cache
    )


def test_a_refused_schedule_leaves_the_earlier_one(stub, capsys):
    assert prognotype("schedule", *STUDY, "--host", stub.url, "--cron", "0 1 * * *") == 0
    stub.refuses_schedules = True
    assert prognotype("schedule", *STUDY, "--host", stub.url, "--cron", "0 2 * * *") == 2
    assert "must be at least 1" in capsys.readouterr().err
    (schedule,) = stub.kept["recurringruns"].values()
    assert schedule["trigger"]["cron_schedule"]["cron"] == "0 0 1 * * *"


def test_a_wrong_token_gets_one_message_that_does_not_repeat_it(stub, capsys):
    assert prognotype("submit", *STUDY, "--host", stub.url, "--token", "expired-token") == 2
    error = capsys.readouterr().err
    assert error.startswith(f"Error: {stub.url} answered 401")
    assert "expired-token" not in error


def test_a_login_page_is_not_taken_for_success(stub, capsys):
    stub.answer = lambda request: request.reply(200, {"Content-Type": "text/html"}, b"<h1>Sign in</h1>")
    assert prognotype("submit", *STUDY, "--host", stub.url) == 2
    assert "did not answer as Kubeflow Pipelines" in capsys.readouterr().err


def test_a_token_never_leaves_this_machine_unencrypted(stub, capsys, monkeypatch):
    monkeypatch.setattr("prognotype.kubeflow.client.LOOPBACK", ())
    assert prognotype("submit", *STUDY, "--host", stub.url) == 2
    assert "unencrypted" in capsys.readouterr().err
    assert stub.kept["experiments"] == {}


def test_a_path_that_pods_cannot_see_is_refused(stub, capsys):
    paths = ["/data/study.yaml", "--output", "/data/runs", "--host", stub.url, *IMAGE]
    assert prognotype("submit", *paths) == 2
    assert "the cluster cannot see this path" in capsys.readouterr().err
    assert prognotype("submit", *paths, "--set", "volume.claim=lab") == 0


def test_a_mistyped_preset_is_refused_before_it_is_scheduled(stub, capsys):
    assert prognotype("schedule", *STUDY, "--cron", "0 6 * * 1", "--host", stub.url, "--preset", "owens") == 2
    assert "there is no preset 'owens'" in capsys.readouterr().err
    assert stub.kept["experiments"] == {}


def test_a_server_that_is_down_is_named(capsys):
    host = f"http://127.0.0.1:{free_port()}"
    assert prognotype("submit", *STUDY, "--host", host) == 2
    assert capsys.readouterr().err.startswith(f"Error: {host} cannot be reached")
