"""Work in other processes, each in a pebble pool of its own.

The workers of one pool share a pipe, which jams if one is killed while it sends a result. Here
a death costs one task, and it is known which.
"""

import os
import pickle
import signal
import sys
import threading
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Future, wait
from contextlib import ExitStack, closing, contextmanager
from multiprocessing import context, parent_process
from types import ModuleType
from typing import Any, TypeVar

from qpg_cli.errors import QpgError

Item = TypeVar("Item")
Result = TypeVar("Result")

_starting = threading.Lock()  # pebble replaces a dead worker from a thread
_function: Callable[[Any], Any]


class WorkerLost(QpgError):
    def __init__(self) -> None:
        super().__init__("A worker process was killed, perhaps for lack of memory.")


def as_finished(
    function: Callable[[Item], Result], items: Sequence[Item], jobs: int
) -> Generator[tuple[int, Result | WorkerLost], None, None]:
    """Each item's index and result, in any order. Closing the iterator stops the workers.

    `function`, with any data that it holds, is sent once to each worker.
    """
    from pebble import ProcessExpired, ProcessPool

    setup = {"initializer": _begin, "initargs": [pickle.dumps(function)], "context": _Context()}
    waiting, pools = enumerate(items), []
    running: dict[Future[Result], tuple[int, ProcessPool]] = {}

    def feed(pool: ProcessPool | None = None) -> None:
        if following := next(waiting, None):
            if pool is None or not pool.active:
                pools.append(pool := ProcessPool(1, **setup))  # type: ignore[arg-type]
            running[pool.schedule(_call, [following[1]])] = following[0], pool

    try:
        for _ in range(jobs):
            feed()
        while running:
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                index, pool = running.pop(future)
                if is_lost := isinstance(future.exception(), ProcessExpired | BrokenExecutor):
                    pool.stop()
                feed(pool)
                yield index, WorkerLost() if is_lost else future.result()
    finally:
        for pool in pools:
            pool.stop()
        for pool in pools:
            pool.join()


def mapped(
    function: Callable[[Item], Result], items: Sequence[Item], jobs: int
) -> Iterator[Result]:
    """The results in the order of the items. A lost worker is an error."""
    early: dict[int, Result] = {}
    with closing(as_finished(function, items, jobs)) as results:
        for due in range(len(items)):
            while due not in early:
                index, result = next(results)
                if isinstance(result, WorkerLost):
                    raise result
                early[index] = result
            yield early.pop(due)


@contextmanager
def _without_the_working_folder() -> Iterator[ExitStack]:
    """For starting a Python, whose own modules a user's signal.py would otherwise hide."""
    with _starting, ExitStack() as undo:
        if not os.environ.get("PYTHONSAFEPATH"):
            os.environ["PYTHONSAFEPATH"] = "1"
            undo.callback(os.environ.pop, "PYTHONSAFEPATH")
        yield undo


class _Process(context.SpawnProcess):
    def start(self) -> None:
        """Without running the caller's script again, and deaf to the terminal's Ctrl-C."""
        with _without_the_working_folder() as undo:
            undo.callback(sys.modules.update, __main__=sys.modules["__main__"])
            sys.modules["__main__"] = ModuleType("__main__")
            if os.name == "posix":
                before = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
                undo.callback(signal.pthread_sigmask, signal.SIG_SETMASK, before)
            super().start()


class _Context(context.SpawnContext):
    Process = _Process

    def RLock(self) -> Any:
        with _without_the_working_folder():  # the first lock starts Python's resource tracker
            return super().RLock()


def _begin(pickled: bytes) -> None:
    global _function
    threading.Thread(target=_end_with_parent, daemon=True).start()
    _function = pickle.loads(pickled)


def _call(item: Any) -> Any:
    return _function(item)


def _end_with_parent() -> None:
    """A parent that gets SIGKILL cannot stop its workers, so they look for themselves."""
    if parent := parent_process():
        parent.join()
        os._exit(1)
