import numpy as np
import pandas as pd
import pytest

from tests.support.devices import market_correlation


@pytest.fixture
def matrix(tmp_path):
    """The options that train on a correlation matrix of six assets."""
    names = [f"S{index}" for index in range(6)]
    pd.DataFrame(market_correlation(6), names, names).to_csv(tmp_path / "six.csv")
    return "six.csv", "--set", "data.kind=correlation"


@pytest.fixture
def rng():
    return np.random.default_rng(0)
