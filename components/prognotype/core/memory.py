"""Garbage collection, and one message for running out of memory, which each library words differently."""

import ctypes
import errno
import gc
import os
import re
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from prognotype.core.errors import InputError

MESSAGE = (
    "Error: out of memory{cause}. Allow more (`ulimit -v`, your job's limit, or `resources.STAGE.memory` "
    "in a pipeline) and give the command again."
)
# The dynamic loader's words, C++'s, TensorFlow's, and Python's and Arrow's for a thread without a stack.
SYMPTOMS = re.compile(
    "failed to map segment|cannot map zero-fill|cannot allocate memory|bad_alloc|out of memory|OOM when"
    "|can't start new thread|failed to launch worker thread",
    re.IGNORECASE,
)
PR_SET_PDEATHSIG = 1
# The exit status of the dynamic loader.
LOADER_FAILED = 127


@contextmanager
def rare_collections() -> Iterator[None]:
    """Look for cycles among young objects only. A full search walks the libraries' million too."""
    thresholds = gc.get_threshold()
    gc.set_threshold(20_000, 10, 1000)
    try:
        yield
    finally:
        gc.set_threshold(*thresholds)


@contextmanager
def memory_explained() -> Iterator[None]:
    """End with the message and status 1 on an error that a lack of memory caused, however it was wrapped."""
    try:
        yield
    except Exception as error:
        if not lacked_memory(error):
            raise
        print(MESSAGE.format(cause=""), file=sys.stderr, flush=True)
        if is_limited():
            # Libraries that were half loaded crash while the interpreter shuts down.
            os._exit(1)
        raise SystemExit(1) from None


def watch_for_aborts() -> None:
    """Under a limit on address space, go on in a child process, and let this one explain its crash.

    Compiled code that is refused memory aborts. Python runs no handler after an abort, so only another
    process can say what happened. Without such a limit, nothing is forked.
    """
    if not is_limited():
        return
    child = os.fork()
    if child == 0:
        # The child does the work, and must not outlive a parent that is killed.
        ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, signal.SIGKILL)
        return
    # A terminal sends Ctrl-C to the child as well.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    _, wait_status = os.waitpid(child, 0)
    # This is negative for a death by signal, which a shell would report as 128 plus the signal.
    status = os.waitstatus_to_exitcode(wait_status)
    if status in (-signal.SIGABRT, -signal.SIGSEGV, LOADER_FAILED):
        sys.exit(MESSAGE.format(cause=", most likely: a library crashed under this process's limit"))
    sys.exit(status if status >= 0 else 128 - status)


def lacked_memory(error: BaseException | None) -> bool:
    """Whether a lack of memory caused the error, or the one in whose handling it was raised."""
    if error is None:
        return False
    if isinstance(error, MemoryError) or getattr(error, "errno", None) == errno.ENOMEM:
        return True
    # A message about the user's files may quote any words.
    is_from_library = not isinstance(error, InputError)
    return bool(is_from_library and SYMPTOMS.search(str(error))) or lacked_memory(error.__context__)


def is_limited() -> bool:
    """Whether this process has a limit on its address space, as ``ulimit -v`` sets."""
    if sys.platform != "linux":
        return False
    import resource

    limits = (resource.getrlimit(kind)[0] for kind in (resource.RLIMIT_AS, resource.RLIMIT_DATA))
    return any(limit != resource.RLIM_INFINITY for limit in limits)
