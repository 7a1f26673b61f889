"""Reading a clean wide CSV, checks and alignment included, against `pandas.read_csv`."""

import os
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.timing import best_times
from qpg_cli.config.data import DataConfig
from qpg_cli.datasets.loading import load_dataset
from qpg_cli.store.tables import write_table

ROWS, ASSETS = 2311, 469


def measure() -> list[tuple[str, float, float]]:
    """Rows of (work, our seconds, pandas' seconds)."""
    shared = os.environ.get("QPG_SHARED_DIR")
    rows = [_compare("Read wide.csv.gz", Path(shared, "data", "wide.csv.gz"))] if shared else []
    with tempfile.TemporaryDirectory() as folder:
        for length in (ROWS, 10 * ROWS):
            path = _generated(Path(folder, "prices.csv"), length)
            rows.append(_compare(f"Read a CSV of {length:,} × {ASSETS}", path))
    return rows


def _generated(path: Path, rows: int) -> Path:
    steps = np.random.default_rng(0).normal(0, 0.005, (rows, ASSETS))
    dates = pd.bdate_range(end="2024-03-08", periods=rows).strftime("%Y-%m-%d")
    names = [f"S{number}" for number in range(ASSETS)]
    write_table(path, ["Date", *names], dates, (100 * np.exp(steps.cumsum(axis=0))).round(6))
    return path


def _compare(work: str, path: Path) -> tuple[str, float, float]:
    settings = DataConfig(path=path)
    expected = pd.read_csv(path, index_col=0, float_precision="round_trip")
    if not np.array_equal(load_dataset(settings).values, expected):
        raise RuntimeError(f"qpg and pandas read different values from {path}")
    ours, theirs = best_times(lambda: load_dataset(settings), lambda: pd.read_csv(path), repeats=3)
    return work, ours, theirs
