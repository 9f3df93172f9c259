"""A user's Kubeflow, as the acceptance test sees it: the UI's address, and a folder in a store."""

import json
import time

import pytest
from urllib3.exceptions import HTTPError

from prognotype.kubeflow import client
from prognotype.storage.addresses import local_copy, store_of
from runs import prognotype

POLL_SECONDS = 10
ENDED = ("SUCCEEDED", "FAILED", "CANCELED", "SKIPPED")
LOG_LINES = 15


def require(condition, problem):
    """Fail in plain words, without a traceback."""
    if not condition:
        pytest.fail(problem, pytrace=False)


class Installation:
    """Starts runs as a user would, and remembers them. All their files go under ``folder``."""

    def __init__(self, server, config, folder, minutes, capsys):
        self.server = server
        self.folder = folder
        self.output = f"{folder}/results"
        self.artifacts = f"{folder}/artifacts"
        self.profile_options = ["--config", config, "--set", f"pipeline_root={self.artifacts}"]
        self.minutes = minutes
        self.capsys = capsys
        self.runs = []
        self.schedules = []
        self.store = store_of(folder)
        with client._explained(server):
            self.api = client._Client(server.host, namespace=server.namespace, existing_token=server.token)
            self.api.list_experiments(namespace=server.namespace)
        # Shows that the store answers and takes our keys, before any run is started.
        self.store.write(f"{folder}/README", b"Made by `make test-cluster`, and safe to delete.\n")

    def upload_folder(self, source):
        """Copy a folder into the store, and return its address."""
        address = f"{self.folder}/{source.name}"
        for file in source.rglob("*"):
            if file.is_file():
                self.store.put(file, f"{address}/{file.relative_to(source).as_posix()}")
        return address

    def upload(self, study):
        """Copy a study with its files, and return the study file's address."""
        return f"{self.upload_folder(study.parent)}/{study.name}"

    def submit(self, study, options):
        self.runs.append(self._send("submit", study, options))
        return self.runs[-1]

    def schedule(self, study, options):
        self.schedules.append(self._send("schedule", study, options))
        return self.schedules[-1]

    def _send(self, command, study, options):
        """The id of the run or schedule that a command makes, which ends the address that it prints."""
        server = ["--host", self.server.host, "--namespace", self.server.namespace]
        server += ["--service-account", self.server.service_account]
        printed = self._command(command, study, "--output", self.output, *server, *options)
        return printed.strip().rpartition("/")[2]

    def _command(self, command, *arguments):
        self.capsys.readouterr()
        status = prognotype(command, *arguments, *self.profile_options)
        printed = self.capsys.readouterr()
        require(status == 0, f"`prognotype {command}` failed.\n{printed.err}")
        return printed.out

    def start(self, pipeline, parameters, scratch):
        """Compile a pipeline that ``submit`` does not send, start it, and return the run's id."""
        file = scratch / "pipeline.yaml"
        self._command("compile", "--pipeline", pipeline, "--out", file)
        with client._explained(self.server):
            experiment = self.api.create_experiment(client.EXPERIMENT, namespace=self.server.namespace)
            run = self.api.run_pipeline(
                experiment_id=experiment.experiment_id,
                job_name=self.output,
                pipeline_package_path=str(file),
                params=parameters | {"output": self.output},
                service_account=self.server.service_account,
            )
        self.runs.append(run.run_id)
        return run.run_id

    def has_schedule(self, schedule):
        wanted = _filter("recurring_run_id", schedule)
        return bool(self.api.list_recurring_runs(namespace=self.server.namespace, filter=wanted).total_size)

    def _runs_of(self, schedule):
        wanted = _filter("recurring_run_id", schedule)
        listed = self.api.list_runs(namespace=self.server.namespace, filter=wanted, page_size=100)
        return [run.run_id for run in listed.runs or ()]

    def fire(self, schedule):
        """Let a schedule start one run, pause it, and return the run's id."""

        def new_runs():
            return [run for run in self._runs_of(schedule) if run not in self.runs]

        self.api.enable_recurring_run(schedule)
        self._wait_for(new_runs, lambda: "The schedule started no run. Is ml-pipeline-scheduledworkflow up?")
        self.api.disable_recurring_run(schedule)
        started = new_runs()
        self.runs += started
        require(len(started) == 1, f"The schedule started {len(started)} runs at once.")
        return started[0]

    def _wait_for(self, condition, problem):
        deadline = time.monotonic() + 60 * self.minutes
        while not _holds(condition):
            if time.monotonic() > deadline:
                require(False, f"Gave up after {self.minutes:g} minutes. {problem()}")
            time.sleep(POLL_SECONDS)

    def outcome(self, run):
        """Wait for a run to end, and return its state."""
        self._wait_for(lambda: self.api.get_run(run).state in ENDED, lambda: self.diagnosis(run))
        return self.api.get_run(run).state

    def finish(self, run):
        """Wait for a run that should succeed."""
        if self.outcome(run) != "SUCCEEDED":
            require(False, f"The run failed. {self.diagnosis(run)}")

    def diagnosis(self, run):
        """Where a run stands, and the end of each log that tells of an error."""
        details = self.api.get_run(run).run_details
        tasks = (details and details.task_details) or ()
        # Argo numbers each attempt of a step, as in "ingest(0)".
        stopped = {
            f"{task.display_name} ({task.state})"
            for task in tasks
            if task.state not in ("SUCCEEDED", "SKIPPED") and "(" not in task.display_name
        }
        lines = [f"Not done: {', '.join(sorted(stopped))}."]
        lines.append(f"With KEEP=1 the run stays, at {self.server.page('runs', run)}")
        if any(task.state == "PENDING" for task in tasks):
            lines.append("A pod is pending. Check its image, its secrets, and that a node has room for it.")
        for name in self._artifact_names(run):
            if "/executor-logs" in name:
                log = self.store.read(f"{self.artifacts}/{name}").decode(errors="replace")
                if "Error" in log:
                    lines += [f"The log of {name.split('/')[2]} ends:", *log.splitlines()[-LOG_LINES:]]
        return "\n".join(lines)

    def _artifact_names(self, run):
        """Kubeflow keeps each under PIPELINE/RUN/TASK/POD/NAME."""
        return [name for name in self.store.names(self.artifacts) if name.split("/")[1] == run]

    def tasks(self, run):
        """The tasks that wrote anything, once for each of their pods."""
        pods = {tuple(name.split("/")[2:4]) for name in self._artifact_names(run)}
        return sorted(task for task, _ in pods)

    def artifact(self, run, task, artifact):
        for name in self._artifact_names(run):
            if f"/{task}/" in name and name.endswith(f"/{artifact}"):
                return self.store.read(f"{self.artifacts}/{name}")
        return None

    def output_copy(self):
        return local_copy(self.output)

    def newest_result(self):
        """A local copy of the result that ``latest.json`` names."""
        latest = self.store.read(f"{self.output}/latest.json")
        require(latest, f"The run succeeded, but there is no {self.output}/latest.json.")
        return local_copy(json.loads(latest)["result"])

    def pause_schedules(self):
        for schedule in filter(self.has_schedule, self.schedules):
            self.api.disable_recurring_run(schedule)

    def remove_everything(self):
        for schedule in filter(self.has_schedule, self.schedules):
            self.runs += self._runs_of(schedule)
            self.api.delete_recurring_run(schedule)
        for run in set(self.runs):
            self.api.delete_run(run)
        for name in self.store.names(self.folder):
            self.store.delete(f"{self.folder}/{name}")


def _holds(condition):
    """A port-forward may drop while a run goes on, so a request that gets no answer is asked again."""
    try:
        return condition()
    except HTTPError:
        return False


def _filter(key, value):
    return json.dumps({"predicates": [{"key": key, "operation": "EQUALS", "stringValue": value}]})
