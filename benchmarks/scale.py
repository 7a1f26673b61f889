"""Time and memory of large jobs."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks import inputs
from benchmarks.timing import MISSED, QPG, Table, best_times, cpu_time, duration, process
from qpg_cli import PhotonicGenerator

PAIRS = "--set=circuit.ansatz=pairs"
_OUTLIER_ROWS = 100


def large_jobs() -> Table:
    return Table(("Work", "Time", "Peak memory", "Budget"), [*_commands(), *_tails_in_process()])


def _commands() -> Iterator[list[str]]:
    wide = inputs.real_or_generated("wide.csv.gz", 469, 2311)
    yield _within(f"`qpg run {wide.name}`, default settings", ["run", wide], 90, 1000)
    yield _within("The same with `pairs`", ["run", wide, PAIRS], 30, 1000)
    singular = ["train", inputs.generated(1000, 250), PAIRS]
    yield _within("`qpg train`, `pairs`, 1,000 modes, 250 days (singular)", singular, 30)
    process(QPG, "train", five := inputs.generated(5, 2500))
    sample = ["sample", five, "-n", 3 * 10**7, "--out", "many.npy"]
    yield _within("`qpg sample`, `tails`, 30M × 5 to `.npy`", sample, megabytes=500)
    Path("many.npy").unlink()
    for data in inputs.real(""):
        yield _within("`qpg reproduce --data DIR`", ["reproduce", "--data", data], 60)


def _within(work: str, arguments: list, seconds: float = 0, megabytes: float = 0) -> list[str]:
    took, peak = process(QPG, *arguments)
    budget = [f"{seconds} s"] * bool(seconds) + [f"{megabytes:,} MB"] * bool(megabytes)
    is_missed = 0 < seconds < took or 0 < megabytes < peak
    return [work, duration(took), f"{peak:,.0f} MB", ", ".join(budget) + MISSED * is_missed]


def _tails_in_process() -> Iterator[list[str]]:
    returns = np.log(pd.read_csv(inputs.generated(20, 25_001), index_col=0)).diff().dropna()
    generator, took = cpu_time(PhotonicGenerator(kind="values").fit, returns)
    yield [
        "Fit `tails` to 25,000 × 20, CPU time",
        duration(took),
        "",
        "20 s" + MISSED * (took > 20),
    ]
    usual = returns[:_OUTLIER_ROWS]
    far = usual.assign(S0=np.geomspace(50, 5000, _OUTLIER_ROWS) * returns.S0.std())
    assert np.isfinite(generator.score_samples(far)).all()
    slow, quick = best_times(
        *(lambda rows=rows: generator.score_samples(rows) for rows in (far, usual))
    )
    work = f"Score {_OUTLIER_ROWS} of its rows, each with a move of 50 to 5,000 deviations"
    yield [
        work,
        duration(slow),
        "",
        f"10 × {duration(quick)} for usual rows" + MISSED * (slow > 10 * quick),
    ]
