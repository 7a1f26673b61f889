"""Progress on standard error: Rich bars in a terminal, and occasional lines in a log."""

import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from qpg_cli.progress import Advance

_TERMINAL_SECONDS = 0.25
_LOG_SECONDS = 5.0


@dataclass(eq=False)
class _Task:
    description: str
    total: float | None
    done: float = 0
    started: float = field(default_factory=time.monotonic)

    def advance(self, amount: float) -> None:
        self.done += amount

    def state(self) -> str:
        share = f"{self.done / self.total:.0%}, " if self.total else ""
        return f"{share}{time.monotonic() - self.started:.0f} s"


class ProgressDisplay:
    """A thread looks at the tasks now and then, so quick work shows nothing and pays nothing."""

    def __init__(self) -> None:
        self._tasks: list[_Task] = []
        self._finished = threading.Event()
        self._watcher: threading.Thread | None = None

    @contextmanager
    def task(self, description: str, total: float | None) -> Iterator[Advance]:
        task = _Task(description, total)
        if not self._tasks:
            self._finished = threading.Event()
            show = self._draw if sys.stderr.isatty() else self._log
            self._watcher = threading.Thread(target=show, args=(self._finished,), daemon=True)
            self._watcher.start()
        self._tasks.append(task)
        try:
            yield task.advance
        finally:
            self._tasks.remove(task)
            if not self._tasks:
                self.close()

    def close(self) -> None:
        """Stop showing. An error can leave a task open, inside a generator that it interrupted."""
        self._finished.set()
        if self._watcher and self._watcher is not threading.current_thread():
            self._watcher.join()

    def _log(self, finished: threading.Event) -> None:
        while not finished.wait(_LOG_SECONDS):
            for task in self._tasks[-1:]:
                print(f"{task.description}: {task.state()}", file=sys.stderr, flush=True)

    def _draw(self, finished: threading.Event) -> None:
        if finished.wait(_TERMINAL_SECONDS):
            return
        from rich.console import Console
        from rich.live import Live

        console = Console(stderr=True)
        with Live(
            console=console, get_renderable=self._bars, transient=True, redirect_stdout=False
        ):
            finished.wait()

    def _bars(self) -> Any:
        from rich.progress_bar import ProgressBar
        from rich.table import Table
        from rich.text import Text

        grid = Table.grid(padding=(0, 1))
        for task in list(self._tasks):
            bar = ProgressBar(task.total, task.done, width=30, pulse=not task.total)
            grid.add_row(Text(task.description), bar, Text(task.state()))
        return grid
