from types import SimpleNamespace

import pytest

from prognotype.core.plan import Replicate
from prognotype.kubeflow.launch import group_replicates


def grouped(worth, train_tasks):
    """The ids in each group of both loops. Replicates named ae train networks."""
    replicates = [Replicate(id=id, method=id, seeds=(0,), trains_network=id.startswith("ae")) for id in worth]
    loops = group_replicates(SimpleNamespace(replicates=replicates), worth, train_tasks)
    return [list(groups.values()) for groups in loops]


@pytest.mark.parametrize(("replicates", "tasks"), [(1, 1), (50, 50), (96, 96), (97, 96), (500, 96)])
def test_each_replicate_is_trained_once_in_no_more_tasks_than_can_be_collected(replicates, tasks):
    names = [f"ae-{n}" for n in range(replicates)]
    networks, others = grouped(dict.fromkeys(names, 0) | {"cox": 200}, 500)
    assert [name for group in networks for name in group] == names
    assert (len(networks), len(others)) == (tasks, max(96 - tasks, 1))
    assert max(map(len, networks)) - min(map(len, networks)) <= 1


def test_work_is_spread_only_where_it_pays_and_within_the_cap():
    assert grouped({"ae": 1, "cox": 0, "pca": 0}, 96) == [[("ae",)], [("cox", "pca")]]
    networks, others = grouped({"ae": 8, "ae+clinical": 0, "cox": 2}, 3)
    assert networks == [("ae.part1of2",), ("ae.part2of2",), ("ae+clinical",)]
    assert others == [("cox",)]
    assert grouped({"cox": 2, "pca": 0}, 96)[1] == [("cox.part1of2",), ("cox.part2of2",), ("pca",)]


def test_the_loop_that_both_routes_have_is_never_empty():
    assert grouped({"cox": 0}, 96) == [[], [("cox",)]]
    assert grouped({"ae": 0}, 96) == [[("ae",)], [()]]
