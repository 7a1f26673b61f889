"""What the data must be for a circuit with memory."""

import numpy as np

from qpg_cli.config.schema import Config
from qpg_cli.datasets.dataset import Dataset
from qpg_cli.errors import InputError
from qpg_cli.families.registry import family

# With fewer, the long-run levels that volatilities return to are mostly noise.
FEWEST_ROWS = 100
FEWEST_OWN_ROWS = 30


def check_time_order(dataset: Dataset) -> None:
    """Prices and returns come in order by their nature. Other values need dates to show it."""
    if dataset.kind == "correlation":
        raise InputError(
            "A forecast needs rows in time order, and data.kind: correlation has no rows. Give "
            "prices or returns, or use 'qpg train' without circuit.memory."
        )
    if dataset.kind == "values" and dataset.dates is None:
        raise InputError(
            "A forecast needs rows in time order, and these values have no dates. Add a date "
            "column, or use 'qpg train' without circuit.memory."
        )


def check_ansatz(config: Config) -> None:
    ansatz = config.circuit.ansatz
    if not hasattr(family(ansatz), "fit_with_memory") and config.circuit.memory:
        raise InputError(
            f"circuit.ansatz: {ansatz} has no form with memory, which a forecast needs. Set "
            "circuit.ansatz: tails, or circuit.memory: false for long-run averages."
        )


def check_memory(config: Config, dataset: Dataset) -> None:
    check_time_order(dataset)
    check_ansatz(config)
    rows, _ = dataset.split(config.data.holdout)
    assert rows is not None
    if len(rows) < FEWEST_ROWS:
        raise InputError(
            f"Too few rows: a circuit with memory needs {FEWEST_ROWS} observations to train on, "
            f"and has {len(rows)}. Use a longer history, or set circuit.memory: false."
        )
    counts = np.count_nonzero(~np.isnan(rows), axis=0)
    if counts.min() < FEWEST_OWN_ROWS:
        raise InputError(
            f"Too few rows: a circuit with memory needs {FEWEST_OWN_ROWS} observations of each "
            f"asset, and {dataset.assets[counts.argmin()]!r} has {counts.min()}. Leave it out "
            "with data.assets, or train on later rows too."
        )
