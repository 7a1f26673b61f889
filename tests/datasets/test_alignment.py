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


def test_a_return_over_a_missing_price_is_reported(qpg):
    output = qpg("fetch", without("B", [2, 50])).stdout
    assert "more than one period: 2 (first from 2020-01-07 to 2020-01-09)" in output
    assert not read(without("B", slice(100, 120))).reading.notes  # that return is dropped
    PRICES.asfreq("D").fillna({"A": 100}).to_csv("weekends.csv")
    assert "period" not in qpg("fetch", "weekends.csv").stdout


def in_utc(series, zone, hour=0):
    return series.shift(hour, "h").tz_localize(zone).tz_convert("UTC").rename_axis("Date")


@pytest.mark.parametrize("shape", ["folder", "unix", "wide", "long"])
@pytest.mark.parametrize(
    "zone", ["Europe/Berlin", "Europe/London", "Asia/Tokyo", "Asia/Kolkata", "Pacific/Auckland"]
)
def test_midnights_saved_in_utc_keep_their_own_day_and_closes_do_too(zone, shape):
    series = [
        in_utc(PRICES["A"], zone),
        in_utc(PRICES["B"], "America/New_York"),
        in_utc(PRICES["C"], "America/New_York", 16 if shape == "wide" else 17),
    ]
    Path("data").mkdir()
    wide = pd.concat(series, axis=1, sort=True)
    if shape == "wide":
        wide.to_csv("data/all.csv")
    elif shape == "long":
        wide.rename_axis(columns="Ticker").stack().dropna().rename("Close").to_csv("data/all.csv")
    else:
        for one in series:
            index = one.index.as_unit("s").astype(int) if shape == "unix" else one.index
            one.set_axis(index).to_csv(f"data/{one.name}.csv")
    dataset = read("data")
    assert_holds(dataset, PRICES)
    assert "count as the next day" in dataset.reading.notes[0]


@pytest.mark.parametrize(("days", "hour"), [("Sun Mon Tue Wed Thu", 15), ("1111111", 2)])
def test_times_that_need_not_be_midnights_keep_their_day_with_a_note(days, hour):
    table = PRICES.set_axis(pd.bdate_range("2020-01-05", periods=300, freq="C", weekmask=days))
    saved = in_utc(table, "Asia/Riyadh", hour)
    saved.to_csv("table.csv")
    dataset = read("table.csv")
    assert_holds(dataset, saved.tz_localize(None).pipe(lambda t: t.set_axis(t.index.normalize())))
    assert "keep their day" in dataset.reading.notes[0]


def test_intraday_files_are_lined_up_by_their_zones_or_refused():
    table = PRICES[["A", "B"]].set_axis(pd.date_range("2024-03-05", periods=300, freq="h"))

    def folder(spelling):
        for asset, zone, ending in (("A", "America/New_York", " %Z"), ("B", "CET", spelling)):
            series = in_utc(table[asset], "UTC").tz_convert(zone)
            series.to_csv(f"{asset}.csv", date_format=f"%Y-%m-%d %H:%M{ending}")
        return "."

    assert_holds(read(folder(" %Z")), table)
    assert "B.csv do not" in refusal(folder(""))
    assert "B.csv do not" in refusal(folder(" IST"))


@pytest.mark.parametrize("weekly", [100, 260])
def test_weekly_rows_among_daily_ones_are_pointed_out(weekly):
    pd.concat([PRICES[:weekly:5], PRICES[weekly:]]).to_csv("table.csv")
    assert "unlike periods" in read("table.csv").reading.notes[0]
