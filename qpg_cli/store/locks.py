"""Locks on directories. The system lifts one when its process ends, however that happens.

Where there are no such locks (Windows, some network disks), work goes on without them.
"""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from qpg_cli import progress


@contextmanager
def held(directory: Path) -> Iterator[None]:
    """Be the one process that writes here, after waiting for any other."""
    with ExitStack() as stack:
        with suppress(ImportError, OSError):
            import fcntl

            descriptor = stack.enter_context(_opened(directory))
            try:
                fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                with progress.task("Waiting for another qpg that works on the same run"):
                    fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield


def is_abandoned(directory: Path) -> bool:
    """Whether it is certain that no process holds the directory."""
    with suppress(ImportError, OSError), _opened(directory) as descriptor:
        import fcntl

        fcntl.flock(descriptor, fcntl.LOCK_SH | fcntl.LOCK_NB)
        return True
    return False


@contextmanager
def _opened(directory: Path) -> Iterator[int]:
    descriptor = os.open(directory, os.O_RDONLY)
    try:
        yield descriptor
    finally:
        os.close(descriptor)
