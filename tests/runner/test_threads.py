import json
import os
import subprocess
import sys
import threading

import joblib
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from prognotype.core.threads import CELLS_AT_ONCE, POOL_VARIABLES, side_by_side

# joblib takes this variable as it takes a container's quota, which a test cannot set.
ONE_CPU = {name: value for name, value in os.environ.items() if name not in POOL_VARIABLES} | {
    "LOKY_MAX_CPU_COUNT": "1"
}
POOLS = """
import json, os, pyarrow, threadpoolctl
from prognotype.core.threads import limit_thread_pools
limit_thread_pools()
import sklearn.cluster
pools = [pool["num_threads"] for pool in threadpoolctl.threadpool_info()]
print(json.dumps([*pools, pyarrow.cpu_count(), int(os.environ["TF_NUM_INTRAOP_THREADS"])]))
"""


def test_pools_loaded_before_and_after_follow_the_cpu_limit():
    sizes = json.loads(subprocess.check_output([sys.executable, "-c", POOLS], env=ONE_CPU))
    assert len(sizes) > 3
    assert set(sizes) == {1}


@pytest.fixture
def two_cpus(monkeypatch):
    monkeypatch.setattr(joblib, "cpu_count", lambda: 2)
    with threadpool_limits(2):
        yield


def blas_threads():
    return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}


def test_items_run_two_at_a_time_keep_their_order_and_share_the_cpus_with_blas(two_cpus):
    both = threading.Barrier(2, timeout=60)

    def work(item):
        both.wait()
        return item, blas_threads() - {1}

    assert list(side_by_side(work, range(6))) == [(item, set()) for item in range(6)]
    assert blas_threads() <= {2}


def test_large_items_run_one_at_a_time(two_cpus):
    assert len(set(side_by_side(lambda _: threading.get_ident(), range(20), CELLS_AT_ONCE))) == 1


def test_items_are_drawn_as_needed_and_an_error_stops_the_rest(two_cpus):
    items = iter(range(100))
    with pytest.raises(ZeroDivisionError):
        list(side_by_side(lambda item: 1 / item, items))
    assert next(items) == 3
