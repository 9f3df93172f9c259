"""What a run starts from: its parameters, and what the first task settles from them for the others."""

from collections.abc import Mapping
from pathlib import PurePosixPath
from typing import Any

import numpy as np

from prognotype.core.plan import Plan, Record, RunOptions
from prognotype.storage.addresses import is_remote

# A form has no None, so this count, like empty text, leaves the choice to the preset.
UNSET = -1
Groups = dict[str, tuple[str, ...]]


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
    """A *group* is the replicates, or parts of one, that a train task and its cluster task work through."""

    run_id: str
    output: str
    networks: Groups
    others: Groups


def group_replicates(plan: Plan, worth: Mapping[str, int], train_tasks: int) -> tuple[Groups, Groups]:
    """The groups that train networks, at most ``train_tasks``, and the others, at most the rest or one.

    ``worth`` says how many pods each replicate's work would pay for, which may be none.
    Kubeflow cannot collect after an empty loop, so a kind without replicates gets one empty group.
    """

    def grouped(networks: bool, most: int) -> Groups:
        replicates = [replicate for replicate in plan.replicates if replicate.trains_network == networks]
        spare = most - len(replicates)
        parts = [part for each in replicates for part in each.parts(min(worth[each.id], spare + 1))]
        if not parts:
            return {"no-networks" if networks else "no-other-methods": ()}
        # Each network is worth a pod. Other methods share one until their work pays for more.
        pays = networks or any(worth[replicate.id] for replicate in replicates)
        shares = [tuple(ids.tolist()) for ids in np.array_split(parts, min(most, len(parts)) if pays else 1)]
        return {ids[0] if len(ids) == 1 else f"{ids[0]}..{ids[-1]}": ids for ids in shares}

    networks = grouped(True, train_tasks)
    return networks, grouped(False, max(1, train_tasks - len(networks)))
