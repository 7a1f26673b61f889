"""Work in joblib's worker processes, each on a pipe of its own.

With the shared queues of `joblib.Parallel`, one killed worker loses every task, and one killed
while it sends a result hangs the parent. Here a death costs one task, and it is known which.
"""

import os
import signal
import threading
import time
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from multiprocessing import Pipe, resource_tracker
from multiprocessing.connection import Connection, wait
from typing import Any, TypeVar

from qpg_cli.errors import QpgError

Item = TypeVar("Item")
Result = TypeVar("Result")

_ONE_THREAD = dict.fromkeys(
    ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"), "1"
)
_WATCH_SECONDS = 0.2


class WorkerLost(QpgError):
    def __init__(self) -> None:
        super().__init__("A worker process was killed, perhaps for lack of memory.")


def as_finished(
    function: Callable[[Item], Result], items: Sequence[Item], jobs: int
) -> Generator[tuple[int, Result | WorkerLost], None, None]:
    """Each item's index and result, in any order. Closing the iterator stops the workers.

    `function`, with any data that it holds, is sent once to each worker.
    """
    workers = [_Worker(function) for _ in range(min(jobs, len(items)))]
    waiting = enumerate(items)
    running: dict[Any, tuple[int, _Worker]] = {}

    def feed(worker: _Worker) -> None:
        if following := next(waiting, None):
            worker.give(following[1])
            running[worker.pipe] = following[0], worker

    try:
        for worker in workers:
            worker.start()
        for worker in workers:
            feed(worker)
        while running:
            for pipe in wait(list(running)):
                index, worker = running.pop(pipe)
                result = worker.result()
                feed(worker)
                yield index, result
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
    """One process, which is replaced when it has died."""

    pipe: Connection

    def __init__(self, function: Callable[[Any], Any]) -> None:
        self._function, self._has_function = function, False
        self._process: Any = None

    def start(self) -> None:
        from joblib.externals.loky.backend import get_context

        self.pipe, far_end = Pipe()
        process = get_context("loky").Process(
            target=_serve, args=(far_end, os.getpid()), env=_ONE_THREAD, daemon=True
        )
        with far_end, _deaf_children():
            process.start()
            self._process, self._has_function = process, False

    def give(self, item: Any) -> None:
        if self._process is None:
            self.start()
        with suppress(OSError):  # it has died, which `result` reports
            if not self._has_function:
                self.pipe.send(self._function)
                self._has_function = True
            self.pipe.send(item)

    def result(self) -> Any:
        try:
            result, error = self.pipe.recv()
        except (EOFError, OSError):
            self.stop()
            return WorkerLost()
        if error:
            raise error
        return result

    def stop(self) -> None:
        if process := self._process:
            self._process = None
            process.terminate()
            process.join()
            self.pipe.close()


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


def _serve(pipe: Connection, parent: int) -> None:
    threading.Thread(target=_end_with, args=(parent,), daemon=True).start()
    with suppress(EOFError, OSError):
        function = pipe.recv()
        while True:
            item = pipe.recv()
            try:
                reply: tuple[Any, Exception | None] = function(item), None
            except Exception as error:
                reply = None, error
            pipe.send(reply)


def _end_with(parent: int) -> None:
    """A parent that gets SIGKILL cannot stop its workers, so they look for themselves."""
    while os.getppid() == parent:
        time.sleep(_WATCH_SECONDS)
    os._exit(1)
