"""Where cells and refits run: here, in other processes, or on a Dask cluster."""

import threading
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any

from qpg_cli import parallel
from qpg_cli.errors import InputError
from qpg_cli.sweeps.cluster import connected
from qpg_cli.training.threads import threads_for

# Gives each item's index and result, in any order. A lost worker's result is an error.
Executor = Callable[[Callable[[Any], Any], Sequence[Any]], Generator[tuple[int, Any], None, None]]


@contextmanager
def workers(jobs: int, scheduler: str | None) -> Iterator[Executor]:
    if scheduler is None:
        yield partial(_locally, jobs=jobs)
        return
    if jobs > 1:
        raise InputError("--jobs is for this machine, and --scheduler for a cluster. Keep one.")
    with connected(scheduler) as cluster:
        yield cluster.as_finished


def _locally(
    function: Callable[[Any], Any], items: Sequence[Any], jobs: int
) -> Generator[tuple[int, Any], None, None]:
    if jobs > 1:
        yield from parallel.as_finished(function, items, jobs)
    else:
        yield from enumerate(map(function, items))


class _OneBlasThread:
    """Sums then round alike everywhere, and workers do not fight over cores.

    The limit is the whole process's, and a Dask worker runs cells in several threads, so it is
    lifted only when the last of them leaves.
    """

    def __init__(self) -> None:
        self._lock, self._users, self._limit = threading.Lock(), 0, ExitStack()

    @contextmanager
    def __call__(self) -> Iterator[None]:
        with self._lock:
            if not self._users:
                self._limit.enter_context(threads_for(1))
            self._users += 1
        try:
            yield
        finally:
            with self._lock:
                self._users -= 1
                if not self._users:
                    self._limit.close()


one_blas_thread = _OneBlasThread()
