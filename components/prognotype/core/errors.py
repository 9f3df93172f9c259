"""The failures that are not bugs. Any other exception is a software error and stops the run."""

import errno


class InputError(Exception):
    """A mistake that the user can mend. The message names the file or option, the cause and the remedy."""


class FitFailure(Exception):
    """One fit gave nothing usable, for a scientific reason. It is reported and the run goes on."""


def is_full_disk(error: BaseException) -> bool:
    """Whether a write failed for lack of room: on the disk, in a quota, or under a limit on a file's size."""
    return isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


def describe_full_disk(error: OSError) -> str:
    """What to tell the user."""
    where = f" at {error.filename}" if error.filename else ""
    if error.errno == errno.EFBIG:
        return f"the disk is full for a file of that size{where}. Raise `ulimit -f`, or choose another disk."
    return f"the disk is full{where}. Free some space."
