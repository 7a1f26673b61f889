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


def test_a_hole_is_a_missing_return_for_its_asset_alone():
    dataset = read(without("B", [*range(200), 250]))
    expected = np.log(pd.read_csv("table.csv", index_col=0)).diff()[1:]
    assert np.allclose(dataset.observations, expected, 0, 1e-14, equal_nan=True)
    spans = dataset.summary()["spans"]
    assert spans["A"] == {"start": "2020-01-06", "end": "2021-02-26", "observations": 299}
    assert spans["B"] == {"start": "2020-10-12", "end": "2021-02-26", "observations": 97}


def test_late_listings_cost_the_first_asset_nothing_even_if_they_are_most():
    dataset = read(without(["B", "C"], slice(200)))
    assert np.array_equal(dataset.values[:, 0], PRICES["A"])


def test_assets_that_never_overlap_are_refused_by_name(qpg):
    PRICES.assign(B=PRICES["B"][:100], C=PRICES["C"][150:]).to_csv("table.csv")
    assert qpg("train", "table.csv").refused("'B' and 'C'", "data.assets")
    assert qpg("fetch", "table.csv").refused("'B' and 'C'")
    assert qpg("fetch", "table.csv", settings=["data.assets=[A, B]"]).status == 0


def test_five_rows_with_a_hole_can_be_fetched(qpg):
    PRICES[:5].assign(B=PRICES["B"].drop(PRICES.index[3])).to_csv("table.csv")
    assert qpg("fetch", "table.csv", "--json").json["spans"]["B"]["observations"] == 2


@pytest.mark.parametrize("shares", [["A"], ["A", "B"]])
@pytest.mark.parametrize("listed", [0, 100])
def test_an_asset_that_never_closes_keeps_the_markets_calendar(shares, listed):
    coin = price_table(430, ["COIN"], 1).set_axis(pd.date_range("2020-01-04", periods=430))
    market = PRICES[shares].drop(PRICES.index[[150, 204]])[listed:]
    coin[:"2021-02-28"].join(market).to_csv("table.csv")
    assert_holds(
        read("table.csv"), coin.loc[PRICES.index[:listed].union(market.index)].join(market)
    )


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
    for words in ("A, B, C", "B: 2020-01-06 to 2021-02-26, 278 observed", "299 log returns"):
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


def test_a_hole_before_another_asset_lists_costs_the_third_nothing():
    table = PRICES.assign(B=PRICES["B"].drop(PRICES.index[50]), C=PRICES["C"][200:])
    table.to_csv("table.csv")
    assert_holds(read("table.csv"), table)


def test_a_lone_assets_frequent_holes_are_no_holidays():
    rows = np.flatnonzero(np.random.default_rng(0).random(298) < 0.4) + 1
    table = pd.read_csv(without("B", rows), index_col=0)[["B"]]
    table.ffill().to_csv("filled.csv")
    for path in ("table.csv", "filled.csv"):
        found = read(path, assets=["B"]).observations
        assert np.allclose(found, np.log(table).diff().dropna(), 0, 1e-14)


@pytest.mark.parametrize("ansatz", ["pairs", "tails"])
def test_a_sweeps_windows_lie_where_every_asset_is_listed(qpg, ansatz):
    path = without("B", [*range(100), 150, 245, *range(280, 300)])
    windows = "sweep.windows={length: 100, step: 40, horizon: 20}"
    result = qpg(
        "sweep", path, "--json", "--jobs", "1", settings=[windows, f"circuit.ansatz={ansatz}"]
    )
    cells = pd.read_csv(Path(result.json["run"], "summary.csv"))
    assert list(cells["window_start"]) == [str(PRICES.index[row].date()) for row in (101, 141)]
    assert np.isfinite(cells["log_likelihood"]).all()
