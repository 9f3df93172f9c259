"""What the first task settles for the others: the run's id, where it publishes and who trains what."""

from collections.abc import Mapping

import numpy as np

from prognotype.core.plan import Plan, Record

Groups = dict[str, tuple[str, ...]]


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
