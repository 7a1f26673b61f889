import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from qpg_cli.config.loading import load_config
from qpg_cli.datasets.loading import load_dataset
from qpg_cli.store.trained import TrainedRun
from tests.support.markets import price_table
from tests.support.reading import assert_holds, read, refusal

PRICES = price_table()


def without(asset, rows):
    table = PRICES.copy()
    table.loc[table.index[rows], asset] = np.nan
    table.to_csv("table.csv")
    return "table.csv"


def test_a_small_loss_names_the_asset_and_a_large_one_is_refused():
    assert read(without("B", slice(30))).reading.dropped == {"before 'B' starts": 30}
    assert "'B' has the fewest" in refusal(without("B", slice(200)))
    assert read("table.csv", start=PRICES.index[200].date()).rows == 100


@pytest.mark.parametrize(
    ("rows", "fault"),
    [(slice(40), "starts on"), (slice(260, 300), "ends on"), (slice(100, 140), "has a gap")],
)
def test_an_asset_must_cover_the_window(rows, fault):
    assert f"'B' {fault}" in refusal(without("B", rows), start="2020-01-06", end="2021-02-26")


def test_an_end_past_the_file_is_refused_unless_it_is_near(prices):
    assert "Set data.end to 2021-02-26" in refusal(prices, end="2021-12-31")
    assert read(prices, end="1 March 2021").rows == 300


@pytest.mark.parametrize(("spacing", "hole"), [("B", 10), ("W", 1), ("ME", 1), ("5min", 200)])
def test_no_return_crosses_a_long_gap(spacing, hole):
    table = PRICES.set_axis(pd.date_range("1990-01-01", periods=300, freq=spacing))
    returns = np.log(table).diff().drop(table.index[[0, *range(50, 51 + hole)]])
    table = table.drop(table.index[50 : 50 + hole])
    table.to_csv("table.csv")
    dataset = read("table.csv")
    assert_holds(dataset, table)
    assert np.allclose(dataset.observations, returns, 0, 1e-14)
    assert np.array_equal(dataset.observation_dates, returns.index.to_numpy())
    assert np.array_equal(dataset.window(40, 60).observations, dataset.observations[40:60])
    assert len(dataset.gaps()) == 1


def test_fetch_says_what_was_read(qpg):
    output = qpg("fetch", without("B", slice(100, 120))).stdout
    for words in ("A, B, C", "2020-01-06 to", "280", "20: no value for 'B'", "1 across a long gap"):
        assert words in output


@pytest.mark.parametrize("kind", ["prices", "returns", "values", "correlation"])
@pytest.mark.parametrize(
    "names",
    [
        ('say "x", y', "$a<script>", "two\nlines", "=1+1", "é"),
        ("NA", "Date", "0700", "Close", "1.5"),
    ],
)
def test_a_runs_data_reads_back_exactly(qpg, kind, names):
    prices = price_table(80, names).drop(PRICES.index[30:45])
    returns = prices.pct_change().dropna()
    tables = {
        "returns": returns,
        "values": returns.reset_index(drop=True),
        "correlation": returns.corr(),
    }
    tables.get(kind, prices).to_csv("table.csv")
    settings = [f"data.kind={kind}", f"data.assets={json.dumps(names)}"]
    run = Path(qpg("train", "table.csv", "--json", settings=settings).json["run"])
    stored, again = TrainedRun.open(run).dataset, load_dataset(load_config(run).data)
    assert again.assets == names
    assert again.fingerprint() == stored.fingerprint()
    assert np.array_equal(again.values, tables.get(kind, prices))
