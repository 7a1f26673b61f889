"""Clocks, and the rows that the benchmarks print."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

QPG = str(Path(sys.executable).with_name("qpg"))


@dataclass(frozen=True)
class Comparison:
    """Seconds for the same work. `target` is the least ratio of the peer's time to ours."""

    work: str
    peer: str
    ours: float
    theirs: float
    target: float

    @property
    def is_met(self) -> bool:
        return self.theirs / self.ours >= self.target

    def cells(self) -> list[str]:
        ratio = self.theirs / self.ours
        return [
            *(self.work, duration(self.ours), self.peer, duration(self.theirs)),
            _times(ratio),
            _times(self.target) + ("" if self.is_met else " **missed**"),
        ]


def _times(ratio: float) -> str:
    return f"{ratio:,.0f}×" if ratio >= 10 else f"{ratio:.2g}×"


def duration(seconds: float) -> str:
    return f"{seconds:,.3g} s" if seconds >= 1 else f"{seconds * 1e3:.3g} ms"


def best_time(work: Callable[[], object], repeats: int = 5) -> float:
    times = []
    for _ in range(repeats):
        started = time.perf_counter()
        work()
        times.append(time.perf_counter() - started)
    return min(times)


def best_times(*works: Callable[[], object], repeats: int = 5) -> list[float]:
    """Taken in turns, so that a slow spell of the machine falls on all alike."""
    rounds = [[best_time(work, 1) for work in works] for _ in range(repeats)]
    return [min(times) for times in zip(*rounds, strict=True)]


def process(*command: object) -> tuple[float, float]:
    """The seconds and peak megabytes of a whole process, which must succeed."""
    with tempfile.TemporaryFile() as errors:
        started = time.perf_counter()
        child = subprocess.Popen(list(map(str, command)), stdout=subprocess.DEVNULL, stderr=errors)
        _, status, usage = os.wait4(child.pid, 0)
        seconds = time.perf_counter() - started
        child.returncode = os.waitstatus_to_exitcode(status)
        if child.returncode:
            errors.seek(0)
            raise RuntimeError(f"{command} failed: {errors.read().decode()}")
    return seconds, usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)


def print_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    print(f"\n| {' | '.join(header)} |\n|{'---|' * len(header)}", flush=True)
    for row in rows:
        print(f"| {' | '.join(row)} |", flush=True)
