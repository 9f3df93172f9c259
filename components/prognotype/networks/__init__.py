"""TensorFlow models, losses and training loops. Import them only inside a training step."""

import os
import subprocess

# TensorFlow reads these when it is first imported.
os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
os.environ.setdefault("TF_FORCE_GPU_ALLOW_GROWTH", "true")
# Keeps freed memory for the next step, which would otherwise fault its gradients in again, page by page.
os.environ.setdefault("TF_CPU_ALLOCATOR_USE_BFC", "true")

NOTICES = "^(WARNING: All log messages before absl::InitializeLog|I0000 )"


def _import_without_notices() -> None:
    """TensorFlow announces oneDNN before it reads any log level, and turning oneDNN off would slow it.

    The filter is a process, so that the last words of a library that aborts while it loads still get out.
    """
    with subprocess.Popen(["grep", "-aEv", NOTICES], stdin=subprocess.PIPE, stdout=2) as grep:
        assert grep.stdin
        stderr = os.dup(2)
        os.dup2(grep.stdin.fileno(), 2)
        try:
            import tensorflow  # noqa: F401
        finally:
            os.dup2(stderr, 2)
            os.close(stderr)


_import_without_notices()
