"""Whole processes, start-up included."""

import json
import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks import inputs
from benchmarks.timing import QPG, Comparison, process

WINDOWS = 500
SEPARATE_CALLS = 5
PAIRS = "--set=circuit.ansatz=pairs"
PANDAS_SCRIPT = """
import sys
import numpy as np, pandas as pd
returns = np.log(pd.read_csv(sys.argv[1], index_col=0)).diff().dropna()
normals = np.random.default_rng(0).standard_normal((1_000_000, returns.shape[1]))
samples = normals @ np.linalg.cholesky(returns.cov()).T + returns.mean().to_numpy()
pd.DataFrame(samples, columns=returns.columns).to_csv("theirs.csv", index=False)
"""


def comparisons() -> Iterator[Comparison]:
    path = inputs.real_or_generated("twenty.csv", 20, 49)
    work = f"`qpg train {path.name}`, `pairs`"
    yield _against_import(work, ["train", path, PAIRS], "pandas, scipy.optimize", 1 / 2)
    yield _sample_to_csv(path)
    for name, target in (("smoke", 1 / 2), ("demo", 1 / 3)):
        modules = "pandas, scipy.stats, matplotlib.pyplot"
        yield _against_import(f"`qpg run {name}`", ["run", name], modules, target)
    yield _sweep(inputs.real_or_generated("twenty_long.csv", 20, 3000))
    yield _against_import("`qpg --help`", ["--help"], "typer, rich.console", 1 / 3)
    work = f"`qpg list`, {len(list(Path('runs').glob('*/v*')))} runs"
    yield _against_import(work, ["list"], "typer, rich.console", 1 / 3)


def _against_import(work: str, arguments: list, modules: str, target: float) -> Comparison:
    commands = [QPG, *arguments], [sys.executable, "-c", f"import {modules}"]
    rounds = [[process(*command)[0] for command in commands] for _ in range(3)]
    ours, theirs = np.min(rounds, axis=0)
    return Comparison(work, f"`import {modules}`", ours, theirs, target)


def _sample_to_csv(path: Path) -> Comparison:
    ours = process(QPG, "sample", path, "-n", 10**6, "--out", "ours.csv")[0]
    theirs = process(sys.executable, "-c", PANDAS_SCRIPT, path)[0]
    a, b = (pd.read_csv(file, engine="pyarrow") for file in ("ours.csv", "theirs.csv"))
    assert a.shape == b.shape
    np.testing.assert_allclose(a.std(), b.std(), 0.005)
    np.testing.assert_allclose(np.corrcoef(a.T), np.corrcoef(b.T), 0, 0.01)
    return Comparison("`qpg sample`, 1M × 20 to CSV", "NumPy and `to_csv`", ours, theirs, 4)


def _sweep(path: Path) -> Comparison:
    length, step = 250, 5
    dates = pd.read_csv(path, index_col=0).index
    last = dates[length + step * (WINDOWS - 1)]
    settings = {"data": {"path": str(path), "end": last}}
    settings["sweep"] = {"windows": {"length": length, "step": step}}
    Path("rolling.yaml").write_text(json.dumps(settings))
    ours = process(QPG, "sweep", "rolling.yaml", PAIRS)[0]
    summary = pd.read_csv("runs/rolling/v001/summary.csv")
    assert len(summary) == WINDOWS
    theirs = 0.0
    for window in range(SEPARATE_CALLS):
        span = f"data.start={dates[window * step]}", f"data.end={dates[window * step + length]}"
        theirs += process(QPG, "train", path, PAIRS, "--set", span[0], "--set", span[1])[0]
        record = json.loads(max(Path("runs", path.stem).glob("v*/run.json")).read_text())
        assert abs(record["metrics"]["squeezing_db"] - summary.squeezing_db[window]) < 1e-6
    peer = f"{WINDOWS} `qpg train` calls, scaled from {SEPARATE_CALLS}"
    work = f"`qpg sweep`, {WINDOWS} windows of 20 assets"
    return Comparison(work, peer, ours, theirs * WINDOWS / SEPARATE_CALLS, 20)
