"""Work in other processes, by joblib's executor.

`joblib.Parallel` loses every task when one worker dies. Here each worker is an executor of its
own, so a death costs one task, and it is known which.
"""

import os
import signal
import threading
import time
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Future, wait
from contextlib import closing, contextmanager
from multiprocessing import resource_tracker
from typing import Any, TypeVar

from qpg_cli.errors import QpgError

Item = TypeVar("Item")
Result = TypeVar("Result")

_ONE_THREAD = dict.fromkeys(
    ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"), "1"
)
_WATCH_SECONDS = 0.2
_function: Callable[[Any], Any] | None = None  # in a worker: what it applies to each item


class WorkerLost(QpgError):
    def __init__(self) -> None:
        super().__init__("A worker process was killed, perhaps for lack of memory.")


class _FunctionUnknown(Exception):
    """The process is new: joblib replaces one whose memory has grown."""


def as_finished(
    function: Callable[[Item], Result], items: Sequence[Item], jobs: int
) -> Generator[tuple[int, Result | WorkerLost], None, None]:
    """Each item's index and result, in any order. Closing the iterator stops the workers.

    `function`, with any data that it holds, is sent once to each worker.
    """
    workers = [_Worker(function) for _ in range(min(jobs, len(items)))]
    waiting = enumerate(items)
    running: dict[Future[Result], tuple[int, _Worker]] = {}

    def feed(worker: _Worker) -> None:
        if following := next(waiting, None):
            running[worker.submit(following[1])] = following[0], worker

    try:
        for worker in workers:
            feed(worker)
        while running:
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                index, worker = running.pop(future)
                if isinstance(future.exception(), _FunctionUnknown):
                    running[worker.submit(items[index], introduce=True)] = index, worker
                    continue
                feed(worker)
                is_lost = isinstance(future.exception(), BrokenExecutor)
                yield index, WorkerLost() if is_lost else future.result()
    finally:
        for worker in workers:
            worker.stop()


def mapped(
    function: Callable[[Item], Result], items: Sequence[Item], jobs: int
) -> Iterator[Result]:
    """The results in the order of the items. A lost worker is an error."""
    early: dict[int, Result] = {}
    due = 0
    with closing(as_finished(function, items, jobs)) as results:
        for index, result in results:
            if isinstance(result, WorkerLost):
                raise result
            early[index] = result
            while due in early:
                yield early.pop(due)
                due += 1


class _Worker:
    """One process, which is started when it is needed and replaced when it has died."""

    def __init__(self, function: Callable[[Any], Any]) -> None:
        self._function = function
        self._executor: Any = None

    def submit(self, item: Any, introduce: bool = False) -> Future[Any]:
        from joblib.externals.loky import ProcessPoolExecutor

        if self._executor:
            try:
                return self._executor.submit(_apply, item, self._function if introduce else None)
            except BrokenExecutor:
                self.stop()
        self._executor = ProcessPoolExecutor(
            1, initializer=_follow, initargs=(os.getpid(),), env=_ONE_THREAD
        )
        with _deaf_children():
            return self._executor.submit(_apply, item, self._function)

    def stop(self) -> None:
        if self._executor:
            self._executor.shutdown(kill_workers=True)


@contextmanager
def _deaf_children() -> Iterator[None]:
    """Ctrl-C reaches a whole process group, but only the parent should answer it.

    A process started in this block keeps the signal blocked, from its first instruction.
    """
    if os.name != "posix":
        yield
        return
    resource_tracker.ensure_running()  # starting it would unblock the signal
    before = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def _follow(parent: int) -> None:
    """End this worker when its parent has gone, even by SIGKILL."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(_WATCH_SECONDS)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


def _apply(item: Any, function: Callable[[Any], Any] | None = None) -> Any:
    global _function
    _function = function or _function
    if _function is None:
        raise _FunctionUnknown
    return _function(item)
