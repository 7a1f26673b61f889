"""A generated market with calm and rough spells, and its fit with memory."""

from functools import cache

import numpy as np
import pandas as pd

from qpg_cli.config.schema import Config
from qpg_cli.datasets.dataset import Dataset
from qpg_cli.families.fitting import fit_model


@cache
def clustered_returns(rows=1500, assets=3, seed=0, on_size=0.02, on_fall=0.16):
    """A GJR-GARCH market plus each asset's own GARCH shocks, as log returns."""
    rng = np.random.default_rng(seed)
    shocks = rng.standard_t(8, (rows, assets + 1)) * np.sqrt(6 / 8)
    sizes, falls = np.r_[on_size, [0.06] * assets], np.r_[on_fall, [0] * assets]
    variance = np.ones(assets + 1)
    for shock in shocks:
        shock *= np.sqrt(variance)
        surprise = (sizes + falls * (shock < 0)) * shock**2
        variance = 0.03 + surprise + (0.97 - sizes - falls / 2) * variance
    return 0.01 * (shocks[:, :1] + 0.7 * shocks[:, 1:]) * np.linspace(1, 2, assets) + 0.0003


def clustered_prices(rows=500, assets=("A", "B", "C")):
    prices = 100 * np.exp(clustered_returns(rows, len(assets)).cumsum(axis=0))
    return pd.DataFrame(prices, pd.bdate_range("2020-01-06", periods=rows, name="Date"), assets)


def fitted(rows, memory=True):
    """The model of these log returns."""
    settings = {"name": "test", "data": {"kind": "returns"}, "circuit": {"memory": memory}}
    names = tuple(f"S{number}" for number in range(rows.shape[1]))
    dataset = Dataset(names, None, np.expm1(rows), "returns")
    return fit_model(Config.model_validate(settings), dataset).model
