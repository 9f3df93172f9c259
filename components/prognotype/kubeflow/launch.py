"""What a run starts from: its parameters, and what the first task settles from them for the others."""

import hashlib
from collections.abc import Mapping, Sequence
from enum import StrEnum
from pathlib import PurePosixPath
from typing import Any

import numpy as np

from prognotype.core.plan import Plan, Record, Replicate, RunOptions
from prognotype.storage.addresses import is_remote

# A form has no None, so this count, like empty text, leaves the choice to the preset.
UNSET = -1
# ``cluster-consensus`` gets an artifact from each training task, and up to three more. Vertex AI allows a
# task 100. Kubeflow lists them all in the pod's template, which Argo and Linux limit to 128 KiB.
MOST_TRAIN_TASKS = 96
Groups = dict[str, tuple[str, ...]]


class Route(StrEnum):
    """The part of the graph that a run takes after ``ingest``."""

    WITH_NETWORKS = "with-networks"
    WITHOUT_NETWORKS = "without-networks"
    UNCHANGED = "unchanged"


def run_options(preset: str, methods: str, **counts: int) -> RunOptions:
    """The options that a run's parameters stand for."""
    given = {name: int(count) for name, count in counts.items() if count != UNSET}
    return RunOptions(preset=preset.strip() or None, methods=split_names(methods) or None, **given)


def pipeline_parameters(study: str, output: str, options: RunOptions) -> dict[str, Any]:
    """The parameters of a run with these options. Those left out keep their defaults."""
    chosen = options.model_dump(exclude_none=True)
    if options.methods:
        chosen["methods"] = ",".join(options.methods)
    return {"study": study, "output": output, **chosen}


def reachable_from_pods(address: str, mount_path: str) -> bool:
    """Whether the address is in a bucket or on the mounted volume, and so outlives a pod."""
    return is_remote(address) or (bool(mount_path) and PurePosixPath(address).is_relative_to(mount_path))


def split_names(text: str) -> tuple[str, ...]:
    """Names that are separated by commas or spaces."""
    return tuple(text.replace(",", " ").split())


class Launch(Record):
    """What ``ingest`` settled for the other tasks.

    A *group* is the replicates, or parts of one, that a train task and its cluster task work through.
    ``same_as_run`` is the number of the last run if it had this one's ``fingerprint``, and ``same_as_result``
    is its address.
    """

    run_id: str
    output: str
    fingerprint: str
    networks: Groups
    others: Groups
    same_as_run: int | None = None
    same_as_result: str | None = None

    @property
    def route(self) -> Route:
        """Only a run with networks to train goes where the graph asks for a GPU."""
        if self.same_as_run is not None:
            return Route.UNCHANGED
        return Route.WITH_NETWORKS if self.networks else Route.WITHOUT_NETWORKS


def run_fingerprint(inputs: Mapping[str, str], plan: Plan, code_version: str) -> str:
    """A digest of all that decides a result. ``inputs`` has the checksum of each file that ingest read."""
    # The notes only describe the inputs, and decide nothing.
    settings = plan.model_dump_json(exclude={"notes"})
    parts = [repr(sorted(inputs.items())), settings, code_version]
    return hashlib.sha256("\n".join(parts).encode()).hexdigest()


def group_replicates(plan: Plan, worth: Mapping[str, int], train_tasks: int) -> tuple[Groups, Groups]:
    """The groups that train networks, at most ``train_tasks``, and the others, at most the rest or one.

    ``worth`` says how many pods each replicate's work would pay for, which may be none.
    """
    train_tasks = min(train_tasks, MOST_TRAIN_TASKS)
    with_networks = [replicate for replicate in plan.replicates if replicate.trains_network]
    without_networks = [replicate for replicate in plan.replicates if not replicate.trains_network]

    networks = _groups(with_networks, worth, train_tasks)
    # Each network is worth a pod. The other methods share one until their work pays for more.
    pays_for_more = any(worth[replicate.id] for replicate in without_networks)
    tasks_left = max(1, train_tasks - len(networks)) if pays_for_more else 1
    others = _groups(without_networks, worth, tasks_left)
    # Both routes have the loop of other methods, and Kubeflow cannot collect after an empty loop.
    return networks, others or {"no-other-methods": ()}


def _groups(replicates: Sequence[Replicate], worth: Mapping[str, int], most: int) -> Groups:
    """At most ``most`` groups of equal size. Replicates are cut into parts only if tasks are to spare."""
    spare_tasks = most - len(replicates)
    parts = []
    for replicate in replicates:
        parts += replicate.parts(min(worth[replicate.id], spare_tasks + 1))
    if not parts:
        return {}
    groups = {}
    for share in np.array_split(parts, min(most, len(parts))):
        ids = tuple(share.tolist())
        name = ids[0] if len(ids) == 1 else f"{ids[0]}..{ids[-1]}"
        groups[name] = ids
    return groups
