"""Reading a clean wide table, with all its checks, beside `pandas.read_csv`."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks import inputs
from benchmarks.timing import Comparison, best_times
from qpg_cli.datasets.loading import load_dataset
from qpg_cli.datasets.settings import DataConfig


def comparisons() -> Iterator[Comparison]:
    files = [inputs.real_or_generated("wide.csv.gz", 469, 2311), inputs.generated(469, 23110)]
    return map(_read, files)


def _read(path: Path) -> Comparison:
    settings = DataConfig(path=path, splits="keep")  # ten million generated moves hold a few of ×2
    expected = pd.read_csv(path, index_col=0, float_precision="round_trip")
    assert np.array_equal(load_dataset(settings).values, expected)
    ours, theirs = best_times(lambda: load_dataset(settings), lambda: pd.read_csv(path), repeats=3)
    return Comparison(f"Read `{path.name}`", "`pandas.read_csv`", ours, theirs, 1 / 2)
