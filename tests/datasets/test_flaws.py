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
ROW = np.arange(300)
DAYS = PRICES.index.strftime("%Y-%m-%d")


def saved(table):
    table.to_csv("table.csv")
    return "table.csv"


def scaled(rows, factor, table=PRICES):
    return table.assign(B=table["B"].mask(rows, table["B"] * factor))


def found(dataset):
    return [(flaw.kind, flaw.asset, flaw.date) for flaw in dataset.reading.flaws]


@pytest.mark.parametrize(
    "rows",
    [ROW > 200, (ROW > 100) & (ROW < 106), ROW % 7 > 2, (ROW % 5 > 0) & (ROW < 60), ROW % 6 == 5],
)
def test_prices_that_were_filled_forward_are_missing(rows):
    holed = scaled(rows, np.nan)
    dataset = read(saved(holed.ffill()))
    assert_holds(dataset, holed)
    assert found(dataset) == [("stale", "B", DAYS[rows.argmax()])]


@pytest.mark.parametrize("assets", [["A"], ["A", "B", "C"]])
def test_filled_weekends_are_no_trading_days(assets):
    assert_holds(read(saved(PRICES[assets].asfreq("D").ffill())), PRICES[assets])


def test_filled_holidays_are_no_trading_days():
    traded = PRICES[ROW % 60 != 30]
    assert_holds(read(saved(traded.reindex(PRICES.index).ffill())), traded)


def test_a_price_that_moves_by_single_ticks_may_repeat():
    table = PRICES.assign(B=(PRICES["B"] / 150).round(2))
    assert (table["B"].diff() == 0).mean() > 0.3
    assert_holds(read(saved(table)), table)


@pytest.mark.parametrize("factor", [100, 0.1, 2])
@pytest.mark.parametrize("rows", [[1], [150], [150, 151], [50, 52, 298]])
def test_a_price_that_leaps_and_comes_back_is_missing(rows, factor):
    dataset = read(saved(scaled(np.isin(ROW, rows), factor)))
    assert_holds(dataset, scaled(np.isin(ROW, rows), np.nan))
    assert found(dataset) == [("slip", "B", DAYS[row]) for row in rows]


@pytest.mark.parametrize("ratio", [2, 3, 4, 20, 1 / 10])
def test_every_split_is_listed_and_data_splits_settles_them(ratio):
    table = scaled(ROW < 100, ratio, scaled(ROW < 299, 2))
    message = refusal(saved(table))
    assert all(word in message for word in ("'B'", DAYS[100], DAYS[299], "data.splits"))
    assert np.allclose(read("table.csv", splits="adjust").values, PRICES, 1e-14, 0)
    assert_holds(read("table.csv", splits="keep"), table)
    assert read("table.csv", start=DAYS[100], end=DAYS[298]).rows == 199


def test_an_adjusted_column_is_exempt():
    table = scaled(ROW < 100, 2)["B"]
    assert "data.splits" in refusal(saved(table.rename("Close")))
    dataset = read(saved(table.rename("Adj Close")), splits="adjust")
    assert np.array_equal(dataset.values[:, 0], table)


def test_a_crash_with_turmoil_and_a_fall_of_a_third_are_fitted():
    returns = np.log(PRICES["B"]).diff().fillna(0).to_numpy(copy=True)
    returns[100:106] = -np.log(2), *(3.2 * np.abs(returns).mean() * np.array([1, -1, -1, 1, 1]))
    returns[200] = -np.log(1.5)
    table = PRICES.assign(B=100 * np.exp(returns.cumsum()))
    dataset = read(saved(table))
    assert_holds(dataset, table)
    assert found(dataset) == [("jump", "B", DAYS[100]), ("split_lookalike", "B", DAYS[200])]


@pytest.mark.parametrize("splits", ["adjust", "keep"])
def test_a_run_stores_its_holes_and_flaws_and_reads_back_the_same(qpg, splits):
    table = scaled(ROW == 50, 100, scaled(ROW < 100, 4))
    saved(table.assign(A=table["A"][:250], C=table["C"][30:]).ffill())
    settings = [f"data.splits={splits}", "circuit.ansatz=pairs"]
    run = Path(qpg("train", "table.csv", "--json", settings=settings).json["run"])
    first, stored = read("table.csv", splits=splits), TrainedRun.open(run).dataset
    assert stored.reading.flaws == first.reading.flaws and len(first.reading.flaws) == 3
    assert first.fingerprint() == stored.fingerprint()
    assert first.fingerprint() == load_dataset(load_config(run).data).fingerprint()
    assert (
        pd.read_csv(run / "data.csv", na_values="", keep_default_na=False).isna().sum().sum() == 81
    )


def test_no_real_crash_or_price_is_taken_for_a_flaw(shared):
    dataset = read(shared / "data" / "wide.csv.gz")
    kinds = [flaw.kind for flaw in dataset.reading.flaws]
    assert not np.isnan(dataset.values).any()
    assert kinds.count("jump") == 8 and kinds.count("split_lookalike") >= 25


def test_real_splits_are_found_and_undone_even_before_a_lively_week(shared):
    splits = {"AAPL": ("2020-08-31", 4), "TSLA": ("2020-08-31", 5), "NVDA": ("2021-07-20", 4)}
    splits |= {"AMZN": ("2022-06-06", 20), "NKE": ("2015-12-24", 2), "GE": ("2021-08-02", 1 / 8)}
    splits |= {"DXCM": ("2022-06-13", 4), "PANW": ("2022-09-14", 3), "NFLX": ("2015-07-15", 7)}
    table = pd.read_csv(shared / "data" / "wide.csv.gz", index_col=0)[list(splits)]
    factors = {name: np.where(table.index < day, ratio, 1) for name, (day, ratio) in splits.items()}
    path = saved(table * pd.DataFrame(factors, table.index))
    assert refusal(path).count("×") == len(splits)
    is_undone = np.isclose(read(path, splits="adjust").values, table, 1e-12, 0).all(axis=0)
    assert list(table.columns[~is_undone]) == ["TSLA"]  # it rose by 13%, so 4 is the nearer ratio
