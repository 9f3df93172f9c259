"""Says when a stage starts and ends, for logs, which cannot show a progress bar."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def announced(stage: str) -> Iterator[None]:
    """Print a line on standard error now, and another if the stage succeeds."""
    print(f"{stage} started", file=sys.stderr, flush=True)
    started = time.perf_counter()
    yield
    print(f"{stage} finished in {time.perf_counter() - started:.1f} s", file=sys.stderr, flush=True)
