"""The commands, and the estimator, as the circuit widens."""

import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import product
from pathlib import Path

import pandas as pd

from benchmarks import inputs
from benchmarks.timing import Table, best_time, duration

WIDTHS, ROWS = (5, 50, 500), 2500
# The command line, which also says how long the call of its Python function took.
_TIMED = """
import atexit, sys, time
from qpg_cli.cli import output

def perform(work, *arguments, perform=output.perform, **options):
    def timed():
        started, outcome = time.perf_counter(), work()
        atexit.register(print, time.perf_counter() - started)
        return outcome
    perform(timed, *arguments, **options)

output.perform = perform
from qpg_cli.cli.app import main
main()
"""
_ON_A_RUN = {
    "`sample`": "sample RUN",
    "`evaluate`": "evaluate RUN",
    "`explain`": "explain RUN",
    "`export`": "export RUN --out circuit.py",
    "`verify`": "verify RUN --simulator piquasso",
}
# Each group of commands has a folder of its own. A command with no label is not shown.
_GROUPS = [
    {
        "**`train`, `pairs`**": "train DATA --set circuit.ansatz=pairs",
        **_ON_A_RUN,
        "`kerr-check`": "kerr-check RUN",
    },
    {
        "**`train`, on a chip**": "train DATA --set circuit.splitter_loss_db=0.02",
        "": "sample RUN --units raw --out shots.csv",
        "`calibrate`": "calibrate RUN --shots shots.csv",
    },
    {
        "**`train`, `tails`**": "train DATA",
        **_ON_A_RUN,
        "`sample --given`": "sample RUN --given portfolio<-0.02",
    },
    {
        "**`forecast`, with its training**": "forecast DATA",
        "`forecast --horizon 10`": "forecast RUN --horizon 10",
    },
    {
        "**`backtest`, one fit and 20 days**": "backtest DATA --set START",
        "**`sweep`, two losses**": "sweep DATA --set sweep.grid.circuit.transmission=1,0.9",
    },
]
_REFUSED = "past its limit"


def every_command() -> Table:
    """One thread a command, and two commands at a time."""
    files = [inputs.generated(width, ROWS).resolve() for width in WIDTHS]
    work = list(product(files, range(len(_GROUPS))))[::-1]  # the slowest first
    with ThreadPoolExecutor(2) as pool:
        cells = dict(zip(work, pool.map(lambda pair: _group(*pair), work), strict=True))
    rows = [
        [label, *(cells[file, number][label] for file in files)]
        for number, group in enumerate(_GROUPS)
        for label in filter(None, group)
    ]
    return Table(("Command", *map("{} assets".format, WIDTHS)), rows)


def _group(data: Path, number: int) -> dict[str, str]:
    folder, start = Path(f"{data.stem}-{number}"), pd.read_csv(data, usecols=[0]).iloc[-20, 0]
    folder.mkdir()
    names = {"DATA": str(data), "RUN": data.stem, "START": f"backtest.start={start}"}
    cells = dict.fromkeys(_GROUPS[number], _REFUSED)
    for label, command in _GROUPS[number].items():
        cells[label] = _timed([names.get(word, word) for word in command.split()], folder)
        if cells[label] == _REFUSED and label.startswith("**`train`"):
            break
    return cells


def _timed(arguments: list[str], folder: Path) -> str:
    one_thread = os.environ | {"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"}
    command, started = [sys.executable, "-c", _TIMED, *arguments], time.perf_counter()
    ran = subprocess.run(command, cwd=folder, env=one_thread, capture_output=True, text=True)
    whole = time.perf_counter() - started
    if ran.returncode == 2 and "limit" in ran.stderr:
        return _REFUSED
    if ran.returncode:
        raise RuntimeError(f"{arguments} failed: {ran.stderr}")
    return f"{whole:.1f} ({float(ran.stdout.split()[-1]):.1f})"


def estimator() -> Table:
    from qpg_cli import PhotonicGenerator

    columns = []
    for width in WIDTHS:
        data = inputs.generated(width, ROWS)
        returns = pd.read_csv(data, index_col=0).pct_change().dropna()
        generator = PhotonicGenerator(random_state=0)
        works = [partial(generator.fit, returns), partial(generator.sample, 10_000)]
        works.append(partial(generator.score_samples, returns[-250:]))
        columns.append([duration(best_time(work, 1)) for work in works])
    labels = ("`fit`", "`sample(10_000)`", "`score_samples`, 250 rows")
    header = ("`PhotonicGenerator`", *map("{} assets".format, WIDTHS))
    return Table(header, zip(labels, *columns, strict=True))
