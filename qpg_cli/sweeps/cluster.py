"""Work on a Dask cluster. Everything travels in messages, so no disk need be shared."""

import logging
import pickle
import pkgutil
import time
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import islice
from typing import Any

from qpg_cli import __version__, progress
from qpg_cli.errors import InputError, QpgError
from qpg_cli.parallel import Item, Result, WorkerLost

CONNECT_SECONDS = 4
WORKERLESS_SECONDS = 120
# Enough to keep every thread busy, and so few that results do not pile up on the workers.
_TASKS_A_THREAD = 4


@contextmanager
def connected(address: str) -> Iterator["Cluster"]:
    try:
        import distributed
    except ImportError:
        raise InputError("--scheduler needs Dask: pip install 'qpg[cluster]'.") from None
    with _without_logs():
        try:
            if not address.rpartition(":")[2].isdigit():  # Dask would fall back on a default
                raise ValueError("no port")
            with progress.task("Connecting to the scheduler"):
                client = distributed.Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
        except (ValueError, TypeError, NotImplementedError):
            raise InputError(
                f"--scheduler takes an address such as tcp://10.0.0.5:8786; got {address!r}."
            ) from None
        except OSError:
            raise QpgError(
                f"No Dask scheduler answered at {address} within {CONNECT_SECONDS} s. "
                "Check the address, or start one with 'dask scheduler'."
            ) from None
        try:
            yield Cluster(client)
        finally:
            with suppress(OSError):
                client.close()


@contextmanager
def _without_logs() -> Iterator[None]:
    """Dask logs a traceback for each fault that is reported here in one line."""
    level = logging.root.manager.disable
    logging.disable()
    try:
        yield
    finally:
        logging.disable(level)


class Cluster:
    def __init__(self, client: Any) -> None:
        self._client = client

    def as_finished(
        self, function: Callable[[Item], Result], items: Sequence[Item]
    ) -> Generator[tuple[int, Result | WorkerLost], None, None]:
        """As `parallel.as_finished`. Dask first tries a dead worker's tasks on others."""
        try:
            yield from self._results(function, items)
        except QpgError:
            raise
        except Exception as error:
            if self._client.status != "running" or isinstance(error, OSError):
                advice = "The connection to the Dask scheduler was lost."
            else:
                advice = (
                    f"The cluster could not run a cell ({str(error).strip()[:120]}). Its scheduler "
                    f"and workers all need qpg {__version__} and the same Dask."
                )
            raise QpgError(f"{advice} Run the sweep again to go on.") from None

    def _results(
        self, function: Callable[[Item], Result], items: Sequence[Item]
    ) -> Iterator[tuple[int, Result | WorkerLost]]:
        from distributed import wait

        self._threads()
        # A worker dies of a task that it cannot import, so ask first with a call that all can.
        self._client.run(pkgutil.resolve_name, "qpg_cli:__version__")
        # As a task's result it is copied once to each worker, and made again if they all die.
        shared = self._client.submit(_loaded, pickle.dumps(function), __version__, pure=False)
        waiting, left = enumerate(items), len(items)
        running: dict[Any, int] = {}
        while left:
            room = _TASKS_A_THREAD * self._threads() - len(running)
            for index, item in islice(waiting, max(room, 0)):
                running[self._client.submit(_applied, shared, item, __version__, pure=False)] = (
                    index
                )
            with suppress(TimeoutError), self._client.as_current():
                wait(list(running), timeout=1, return_when="FIRST_COMPLETED")
            for future, result in self._gathered([future for future in running if future.done()]):
                left -= 1
                yield running.pop(future), result

    def _gathered(self, done: list[Any]) -> Iterator[tuple[Any, Any]]:
        """In one exchange, unless some have failed."""
        from distributed import KilledWorker

        try:
            yield from zip(done, self._client.gather(done), strict=True)
        except KilledWorker:
            for future in done:
                is_lost = isinstance(future.exception(), KilledWorker)
                yield future, WorkerLost() if is_lost else future.result()

    def _threads(self) -> int:
        """How many the cluster has, as soon as it has any."""
        if threads := sum(self._client.nthreads().values()):
            return threads
        deadline = time.monotonic() + WORKERLESS_SECONDS
        with progress.task("Waiting for Dask workers"):
            while not (threads := sum(self._client.nthreads().values())):
                if time.monotonic() > deadline:
                    raise QpgError(
                        f"The scheduler has had no workers for {WORKERLESS_SECONDS} s. Start some "
                        "with 'dask worker ADDRESS', and run the sweep again to go on."
                    )
                time.sleep(0.2)
        return threads


def _loaded(pickled: bytes, version: str) -> Any:
    _check_version(version)
    return pickle.loads(pickled)


def _applied(function: Callable[[Item], Result], item: Item, version: str) -> Result:
    _check_version(version)
    return function(item)


def _check_version(of_client: str) -> None:
    if of_client != __version__:
        raise QpgError(
            f"A worker has qpg {__version__}, and the client has {of_client}. Install the same "
            "version everywhere."
        )
