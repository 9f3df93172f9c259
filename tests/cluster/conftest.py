"""The installation that ``make test-cluster`` names. There is no default, so nothing else reaches one."""

import os
import secrets

import pytest
from kfp_server_api import ApiException
from urllib3.exceptions import HTTPError

from installation import Installation, require
from prognotype.core.errors import InputError
from prognotype.kubeflow.client import Server
from prognotype.storage.addresses import is_remote


def setting(name):
    value = os.environ.get(f"PROGNOTYPE_CLUSTER_{name}")
    if not value:
        pytest.exit(f"Give {name}, as in: make test-cluster HOST=URL STORE=minio://BUCKET/FOLDER")
    return value


@pytest.fixture
def kubeflow(capsys):
    """Each test has a new folder in the store, and leaves no run, schedule or file behind."""
    token = os.environ.get("PROGNOTYPE_TOKEN")
    folder = f"{setting('STORE').rstrip('/')}/prognotype-test-{secrets.token_hex(4)}"
    try:
        require(is_remote(folder), "STORE must be a folder in a bucket, which the pods can reach too.")
        server = Server(setting("HOST"), setting("NAMESPACE"), token, setting("SERVICE_ACCOUNT"))
        installation = Installation(server, setting("CONFIG"), folder, float(setting("MINUTES")), capsys)
    except (InputError, ConnectionError) as error:
        pytest.exit(str(error))
    yield installation
    installation.pause_schedules()
    if not os.environ.get("PROGNOTYPE_CLUSTER_KEEP"):
        installation.remove_everything()


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call():
    """An outage or a refusal is the installation's, so its traceback would tell a user nothing."""
    try:
        return (yield)
    except (ApiException, HTTPError, InputError, ConnectionError) as error:
        problem = f"The server or the store failed a request: {error}"
    require(False, problem)
