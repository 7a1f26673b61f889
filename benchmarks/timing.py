"""Clocks, and the tables that the benchmarks return."""

import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from threadpoolctl import threadpool_limits

T = TypeVar("T")
MISSED = " **missed**"
QPG = str(Path(sys.executable).with_name("qpg"))
# A child's peak memory starts from its parent's, so a small process does the launching.
_LAUNCHER = """
import resource, subprocess, sys, time
started = time.perf_counter()
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
print(time.perf_counter() - started, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


@dataclass(frozen=True)
class Table:
    header: Sequence[str]
    rows: Iterable[Sequence[str]]

    def markdown(self) -> str:
        header, *rows = (f"| {' | '.join(row)} |" for row in (self.header, *self.rows))
        return "\n".join([header, "|" + "---|" * len(self.header), *rows])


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
            _times(self.target) + ("" if self.is_met else MISSED),
        ]


def _times(ratio: float) -> str:
    return f"{ratio:,.0f}×" if ratio >= 10 else f"{ratio:.2g}×"


def duration(seconds: float) -> str:
    value, unit = (seconds, "s") if seconds >= 1 else (seconds * 1e3, "ms")
    return f"{value:,.0f} {unit}" if value >= 100 else f"{value:.3g} {unit}"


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
    launch = [sys.executable, "-S", "-c", _LAUNCHER, *map(str, command)]
    result = subprocess.run(launch, capture_output=True, text=True)
    if result.returncode:
        raise RuntimeError(f"{command} failed: {result.stderr}")
    seconds, peak = map(float, result.stdout.split())
    return seconds, peak / (1e6 if sys.platform == "darwin" else 1e3)


def cpu_time(work: Callable[..., T], *arguments: object) -> tuple[T, float]:
    """The result and the CPU seconds of one call, on one thread."""
    with threadpool_limits(1):
        started = time.process_time()
        return work(*arguments), time.process_time() - started


def comparison_table(comparisons: Iterable[Comparison]) -> Table:
    header = ("Work", "qpg", "Peer", "Peer's time", "Speed-up", "Target")
    return Table(header, [comparison.cells() for comparison in comparisons])
