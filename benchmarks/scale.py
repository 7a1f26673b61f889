"""Time and memory of large jobs, and of every command as the circuit widens."""

from collections.abc import Iterator
from pathlib import Path

from benchmarks import inputs
from benchmarks.timing import MISSED, QPG, Table, duration, process

WIDTHS = (5, 50, 500)
_ON_A_RUN = [
    ["sample"],
    ["evaluate"],
    ["explain"],
    ["export", "--out", "circuit.py"],
    ["verify"],
    ["compare"],
    ["kerr-check", "--set", "rules=fourier"],
]


def large_jobs() -> Table:
    return Table(("Work", "Time", "Peak memory", "Budget"), list(_large_jobs()))


def _large_jobs() -> Iterator[list[str]]:
    wide = [*inputs.real("wide.csv.gz"), inputs.generated(469, 2311)][0]
    yield _within(f"`qpg run {wide.name}`, 469 assets", ["run", wide], 30, 1000)
    for rows, kind in [(2500, "2,500 days"), (250, "250 days (singular)")]:
        yield _within(
            f"`qpg train`, 1,000 modes, {kind}", ["train", inputs.generated(1000, rows)], 30
        )
    five = inputs.generated(5, 2500)
    for ansatz in ("pairs", "tails"):
        process(QPG, "train", five, "--set", f"circuit.ansatz={ansatz}")
        sample = ["sample", five, "-n", 10**8, "--out", "many.npy"]
        yield _within(f"`qpg sample`, 100M × 5 to `.npy`, `{ansatz}`", sample, megabytes=500)
        Path("many.npy").unlink()
    for data in inputs.real(""):
        yield _within("`qpg reproduce --data DIR`", ["reproduce", "--data", data], 60)


def _within(work: str, arguments: list, seconds: float = 0, megabytes: float = 0) -> list[str]:
    took, peak = process(QPG, *arguments)
    budget = [f"{seconds} s"] * bool(seconds) + [f"{megabytes:,} MB"] * bool(megabytes)
    is_missed = 0 < seconds < took or 0 < megabytes < peak
    return [work, duration(took), f"{peak:,.0f} MB", ", ".join(budget) + MISSED * is_missed]


def every_command() -> Iterator[list[str]]:
    """Rows of a command and its time at each width, on 2,500 generated days."""
    files = [inputs.generated(modes, 2500) for modes in WIDTHS]

    def row(command: str, *options: str) -> list[str]:
        flag = ["--run"] if command == "kerr-check" else []
        times = [process(QPG, command, *flag, file, *options)[0] for file in files]
        return [f"`{' '.join([command, *options])}`", *map(duration, times)]

    yield row("fetch")
    for ansatz in ("pairs", "tails"):
        yield row("train", "--set", f"circuit.ansatz={ansatz}")
        for command in _ON_A_RUN:
            yield row(*command)
