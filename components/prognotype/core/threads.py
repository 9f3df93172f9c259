"""Thread pools sized for the CPUs that this process may use.

BLAS threads spin while they wait for each other, which makes a small problem up to a hundred times slower as
soon as the machine has other work. So small problems run under ``blas_threads(1)``, and many of them
go ``side_by_side``.
"""

import os
import sys
import warnings
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from functools import lru_cache
from operator import length_hint
from typing import TypeVar

import joblib
import pyarrow
from threadpoolctl import ThreadpoolController

Item = TypeVar("Item")
Result = TypeVar("Result")

POOL_VARIABLES = (
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "TF_NUM_INTRAOP_THREADS",
    "TF_NUM_INTEROP_THREADS",
)
# Work on this many matrix cells, with its copies, takes about 5 GB.
CELLS_AT_ONCE = 2**28


def limit_thread_pools() -> None:
    """Libraries count the node's cores, and a pod that starts 64 threads on a quota of 2 is throttled.

    joblib counts the container's quota. The variables reach libraries that are not loaded yet, and a
    value that the user has set stands.
    """
    cpus = joblib.cpu_count()
    if not os.environ.keys() & POOL_VARIABLES:
        _pools(len(sys.modules)).limit(limits=cpus)
    for variable in POOL_VARIABLES:
        os.environ.setdefault(variable, str(cpus))
    pyarrow.set_cpu_count(cpus)


@lru_cache(maxsize=1)
def _pools(modules: int) -> ThreadpoolController:
    """Finding the pools costs more than a small fit. Only an import, which adds ``modules``, brings more."""
    return ThreadpoolController()


@contextmanager
def blas_threads(count: int) -> Iterator[None]:
    """Hold BLAS and OpenMP to ``count`` threads."""
    with _pools(len(sys.modules)).limit(limits=count):
        yield


def allowed_threads() -> int:
    """The CPUs of this container, or fewer where a variable such as ``OMP_NUM_THREADS`` says so."""
    return int(min([joblib.cpu_count(), *(pool["num_threads"] for pool in _pools(len(sys.modules)).info())]))


def side_by_side(work: Callable[[Item], Result], items: Iterable[Item], cells: int = 1) -> Iterator[Result]:
    """``map``, on a thread per CPU, or on fewer if each item works on many ``cells``."""
    cpus = allowed_threads()
    workers = max(1, min(cpus, length_hint(items, cpus), CELLS_AT_ONCE // max(cells, 1)))
    running: deque[Future[Result]] = deque()
    # Threads that change the warning filters put them back out of turn, so they are restored again here.
    with warnings.catch_warnings(), blas_threads(cpus // workers), ThreadPoolExecutor(workers) as pool:
        try:
            # The executor's own map would draw every item at once, and hold every result.
            for item in items:
                running.append(pool.submit(work, item))
                if len(running) > workers:
                    yield running.popleft().result()
            while running:
                yield running.popleft().result()
        finally:
            pool.shutdown(cancel_futures=True)
