"""`tails` on real returns."""

import numpy as np
import pandas as pd
import pytest
from sklearn.covariance import LedoitWolf

from qpg_cli.evaluation.marginals import distances, sorted_columns
from tests.support.tails import fitted, gain, shortfall_error


def log_returns(shared, file, assets=slice(None)):
    prices = pd.read_csv(shared / "data" / file, index_col=0).iloc[:, assets]
    return np.log(prices).diff().to_numpy()[1:]


@pytest.mark.parametrize(
    ("file", "assets", "to_beat"),
    # The gains of Kerr sources with three thermal ancillas, on each split.
    [
        ("five_long.csv", slice(5), (0.497, 0.115)),
        ("twenty_long.csv", slice(20), (2.648, 6.989)),
        ("wide.csv.gz", slice(50), (9.953, 7.082)),
        ("wide.csv.gz", slice(55, 65), (2.347, 0.950)),
    ],
)
def test_held_out_likelihood_and_shortfall(shared, file, assets, to_beat):
    returns = log_returns(shared, file, assets)
    days = np.arange(len(returns))
    for trains, least in zip((days % 10 < 7, days < 0.7 * len(days)), to_beat, strict=True):
        rows, held = returns[trains], returns[~trains]
        model = fitted(rows).model
        assert (ideal := gain(model, rows, held)) > least
        assert abs(shortfall_error(model, rows)) < 0.05
        if "long" in file:
            assert gain(fitted(rows, device="bulk").model, rows, held) > 0.9 * ideal
    assert abs(shortfall_error(fitted(returns).model, returns)) < 0.05


def test_it_beats_a_ledoit_wolf_normal_on_all_the_stocks(shared):
    returns = log_returns(shared, "wide.csv.gz")
    rows, held = np.split(returns, [int(0.7 * len(returns))])
    found = fitted(rows)
    assert found.model.log_density(held).mean() > LedoitWolf().fit(rows).score(held) + 130
    assert found.fit.status == "converged"


def test_the_papers_175_days(shared):
    rows = log_returns(shared, "five.csv")[:175]
    drawn = fitted(rows).model.sample(10_000, np.random.default_rng(0))
    found = distances(sorted_columns(rows), sorted_columns(drawn), 50)
    assert found.tvd.mean() <= 0.12
    assert found.ks.mean() <= 0.06
