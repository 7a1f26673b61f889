"""Generated data."""

import numpy as np
import pandas as pd


def factor_returns(rows, assets, seed=0, tail=None):
    """Daily returns with a market and a second factor; Student's t if `tail` gives its degrees."""
    rng = np.random.default_rng(seed)
    loadings = np.array([rng.uniform(0.3, 1.2, assets), rng.normal(0, 0.6, assets)])
    returns = rng.normal(size=(rows, 2)) @ loadings + rng.normal(size=(rows, assets))
    if tail:
        returns /= np.sqrt(rng.chisquare(tail, (rows, 1)) / tail)
    return returns * rng.uniform(0.004, 0.015, assets) + 0.0004


def random_correlation(assets, seed=0, rows=None):
    returns = factor_returns(rows or 4 * assets + 20, assets, seed)
    return np.atleast_2d(np.corrcoef(returns.T))


def price_table(rows=300, assets=("A", "B", "C"), seed=0, tail=None):
    prices = 100 * np.exp(np.cumsum(factor_returns(rows, len(assets), seed, tail), axis=0))
    dates = pd.bdate_range("2020-01-06", periods=rows, name="Date")
    return pd.DataFrame(prices, dates, list(assets))


def correlation_in(path, assets=None, rows=None):
    """The correlation of a price file's log returns, by pandas alone."""
    prices = pd.read_csv(path, index_col=0).iloc[:rows, :assets].dropna()
    return np.log(prices).diff().corr().to_numpy()
