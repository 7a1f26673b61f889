"""Invented makes of each kind of export that only the table's structure explains."""

import numpy as np
import pandas as pd
import pytest

from tests.support.markets import price_table
from tests.support.reading import assert_holds, read, refusal, saved

PRICES = price_table(80, ("A", "B")).round(2)
DATES, RNG = PRICES.index, np.random.default_rng(0)
ROW = np.arange(80)


def written(table, name="table.csv", **options):
    return saved(table.to_csv(**{"index": False} | options), name)


def bars(close):
    opening = close.shift().bfill() * np.exp(RNG.normal(0, 0.003, len(close)))
    reach = 1 + RNG.exponential(0.004, (2, len(close)))
    high, low = np.maximum(opening, close) * reach[0], np.minimum(opening, close) / reach[1]
    volume = RNG.lognormal(12, 0.5, len(close)).round()
    table = {"o": opening, "h": high, "l": low, "c": close, "v": volume}
    return pd.DataFrame(table | {"w": (high + low + close) / 3, "m": close.ewm(5).mean()}).round(2)


BARS = {asset: bars(PRICES[asset]) for asset in PRICES}
UNIX = DATES.as_unit("s").astype(int)
CLOCKS = {
    "two-digit years": {"aa": DATES.year % 100, "bb": DATES.month, "cc": DATES.day},
    "day first": {"Tag": DATES.day, "Monat": DATES.month, "Jahr": DATES.year},
    "month first": {
        "mes": DATES.month,
        "dia": DATES.day,
        "ano": DATES.year,
        "wd": DATES.day_of_week,
    },
    "day of the year": {"a": DATES.year, "n": DATES.day_of_year},
    "decimal years": {"Date": DATES, "x": (DATES.year + DATES.day_of_year / 366).round(3)},
    "unix": {"ts": UNIX * 1000},
    "eight digits": {"n": ROW + 1, "trd": DATES.strftime("%Y%m%d")},
    "beside a date": {"Date": DATES, "yr": DATES.year, "doy": DATES.day_of_year, "epoch": UNIX},
    "weeks": {"Date": DATES, "KW": DATES.isocalendar().week, "ym": DATES.strftime("%Y%m")},
    "julian days": {"Date": DATES, "jd": DATES.to_julian_date(), "stata": UNIX // 86400 + 3653},
}


@pytest.mark.parametrize("kind", ["prices", "values"])
@pytest.mark.parametrize("clock", CLOCKS)
def test_a_clock_dates_the_rows_and_is_no_asset(clock, kind):
    table = pd.DataFrame(CLOCKS[clock], DATES).join(PRICES)
    assert_holds(read(written(table), kind=kind), PRICES)


@pytest.mark.parametrize(
    ("spacing", "parts"),
    [
        ("MS", "year month"),
        ("QS", "year quarter"),
        ("h", "year month day hour"),
        ("h", "date hour"),
        ("5min", "date time"),
        ("20min", "date hour minute"),
    ],
)
def test_other_periods_in_columns(spacing, parts):
    table = PRICES.set_axis(pd.date_range("1990-01-01", periods=80, freq=spacing))
    clocks = {f"k{part[::-1]}": getattr(table.index, part) for part in parts.split()}
    assert_holds(read(written(pd.DataFrame(clocks, table.index).join(table))), table)


@pytest.mark.parametrize(
    "clock",
    [0.02 * ROW, 1991.5 + ROW / 260, ROW % 24, 1900 + ROW, 500 + 5 * ROW, DATES.to_julian_date()],
)
def test_a_clock_that_gives_no_date_is_no_asset(clock):
    for table in (PRICES.assign(z=clock), PRICES.assign(z=clock)[["z", "A", "B"]]):
        assert read(written(table), kind="values").assets == ("A", "B")
    assert read("table.csv", kind="values", assets=["z"]).assets == ("z",)


@pytest.mark.parametrize("form", ["%H%M", "%H%M%S"])
def test_a_time_of_day_in_one_number_is_no_ticker(form):
    table = PRICES.set_axis(pd.date_range("1990-01-01", periods=80, freq="3h"))
    clocks = {"Datum": table.index.strftime("%Y%m%d"), "Zeit": table.index.strftime(form)}
    assert_holds(read(written(pd.DataFrame(clocks, table.index).join(table))), table)


def test_counts_are_no_clocks():
    counts = pd.DataFrame(
        {
            "a": RNG.poisson(3, 80) + 1,
            "b": RNG.integers(1, 13, 80),
            "c": RNG.integers(1, 29, 80),
            "d": RNG.integers(0, 2, 80),
        }
    )
    assert np.array_equal(read(written(counts), kind="values").values, counts)


@pytest.mark.parametrize("period", ["D", "M", "Q"])
def test_periods_in_parquet(period):
    table = PRICES.set_axis(pd.period_range("1995", periods=80, freq=period))
    table.to_parquet("table.parquet")
    assert_holds(read("table.parquet"), table.to_timestamp())


@pytest.mark.parametrize("rows", [12, 80])
@pytest.mark.parametrize("fields", ["ohlc", "ohlcv", "cohlv", "lhocv", "ochlv", "ohlcwv", "mohlcv"])
def test_the_close_is_found_under_any_names(fields, rows):
    table = BARS["A"][list(fields)][:rows].rename(columns=lambda name: f"поле{ord(name)}")
    assert_holds(read(written(table[::-1], "A.csv", index=True)), PRICES[["A"]][:rows])
    headless = written(table.set_axis(UNIX[:rows]), "A.csv", index=True, header=False)
    assert_holds(read(headless), PRICES[["A"]][:rows])


def test_a_long_table_in_another_language():
    long = pd.concat(BARS).set_axis(list("始高安終量均線"), axis=1).rename_axis(["銘柄", "年月日"])
    saved(long.to_csv().encode("shift_jis"))
    assert_holds(read("table.csv", encoding="shift_jis"), PRICES)


def test_a_long_table_whose_tickers_are_numbers():
    codes = {"A": "000001", "B": "600000"}
    long = pd.concat(BARS).rename(codes).swaplevel().rename_axis(["日期", "股票代码"])
    assert_holds(read(written(long, index=True)), PRICES.rename(columns=codes))


def test_a_high_a_low_a_close_and_a_volume():
    table = BARS["A"][list("hlcv")][:25]
    assert_holds(read(written(table, "A.csv", index=True)), PRICES[["A"]][:25])


def test_the_same_unknown_fields_for_each_security():
    table = pd.concat(BARS, axis=1)
    assert_holds(
        read(written(table.set_axis(table.columns.map("_".join), axis=1), index=True)), PRICES
    )
    table = UNADJUSTED.add_suffix("(UP)").join((700 * TOTAL).add_suffix("(RI)"))
    assert_holds(read(written(table, index=True)), 700 * TOTAL)


def test_several_securities_under_unknown_names_need_data_assets():
    table = pd.concat(BARS, axis=1)
    written(table.set_axis(table.columns.map("·".join), axis=1), index=True)
    assert "data.assets" in refusal("table.csv")
    assert np.array_equal(read("table.csv", assets=["A·c", "B·c"]).values, PRICES)


@pytest.mark.parametrize("rows", [4, 6, 12, 25, 80])
def test_assets_that_lie_close_together_stay_assets(rows):
    curve = pd.DataFrame({f"F{n}": PRICES["A"] * (1 + n / 200) for n in range(4)})[:rows]
    for table in (curve, *(price_table(rows, list("ABCDEF"), seed) for seed in range(12))):
        assert_holds(read(written(table, index=True)), table)


RETURNS = PRICES.pct_change() + 0.004 * (ROW % 20 == 9)[:, None]
TOTAL = (1 + RETURNS.fillna(0)).cumprod()
UNADJUSTED = PRICES.mul(np.where(ROW < 40, 2, 1), axis=0)


@pytest.mark.parametrize(
    "fields",
    [
        {"DlyPrc": -UNADJUSTED, "DlyRetx": PRICES.pct_change(), "DlyRet": RETURNS},
        {"Close": UNADJUSTED, "Rendite": 100 * RETURNS},
        {"Close": PRICES, "Total Return": np.log1p(RETURNS)},
        {"P": UNADJUSTED, "RI": 700 * TOTAL},
        {"Price": PRICES, "Total Return Index": TOTAL, "Shares": PRICES * 0 + 5e6},
    ],
)
def test_own_returns_win_over_unadjusted_prices(fields):
    table = pd.concat(fields, axis=1, names=[None, "Ticker"]).stack().round(8)
    for shape, assets in ((table, ["A", "B"]), (table.xs("A", level=1), ["A"])):
        dataset = read(written(shape, "A.csv", index=True))
        assert np.allclose(dataset.observations, np.log1p(RETURNS[assets][1:]), 0, 1e-7)


def test_a_total_return_index_under_a_joined_name():
    table = PRICES.add_suffix(" Close").join((100 * TOTAL).add_suffix(" TRI"))
    assert_holds(read(written(table, index=True)), 100 * TOTAL)


def test_rounded_changes_do_not_replace_the_prices():
    table = BARS["A"].assign(x=(100 * PRICES["A"].pct_change()).round(2))
    table = table.assign(y=table["v"] * 1.5, z=table["v"] * 2)
    assert_holds(read(written(table, "A.csv", index=True)), PRICES[["A"]])


def test_a_letter_code_is_a_missing_return():
    table = pd.DataFrame({"PRC": UNADJUSTED["A"], "RET": RETURNS["A"].mask(ROW == 20, "B")})
    expected = np.log1p(RETURNS["A"])
    assert np.allclose(
        read(written(table, index=True), kind="returns").observations[:, 0],
        expected.drop(DATES[[0, 20]]),
    )
    assert np.allclose(read("table.csv").observations[:, 0], expected.drop(DATES[[0, 20]]))


def test_returns_worked_out_from_unadjusted_prices_excuse_no_split():
    table = pd.DataFrame({"Close": UNADJUSTED["A"], "Return": UNADJUSTED["A"].pct_change()})
    assert "data.splits" in refusal(written(table, index=True))


def test_ratios_and_market_values_are_no_total_return_index():
    close = PRICES["A"]
    table = {
        "PX_LAST": close,
        "PX_VOLUME": BARS["A"]["v"],
        "PE": close / (9 - ROW // 30 / 5),
        "CAP": close * (1e7 + ROW // 30 * 1e5),
    }
    assert_holds(read(written(pd.DataFrame(table), "A.csv", index=True)), PRICES[["A"]])


BODY, OTHER = PRICES.to_csv(), (2 * PRICES).to_csv()
SUMMARY = "Overview\nMeasure,Value,Rank\nBeta,1.2,4\nYield,0.5,7\nSpread,0.1,9\nFloat,0.9,2\n"


@pytest.mark.parametrize("separator", [",", ";"])
@pytest.mark.parametrize(
    ("text", "other"),
    [
        (f"First\n{BODY}\nSecond\n{OTHER}", "Second"),
        (f"{BODY},,\nVolumes,,\n{OTHER}", "Volumes"),
        (f"{BODY}\nDate,Dividend,Paid,Tax\n2020-02-03,0.5,1,2\n2020-03-03,0.5,1,2\n", "Date"),
        (f"{SUMMARY}\nHistory\n{BODY}\nSource: none\n", "Overview"),
        (f"{PRICES[:40].to_csv()}\nPage 2\n{PRICES[40:].to_csv()}", ""),
    ],
)
def test_of_several_tables_the_first_history_is_read(text, other, separator):
    dataset = read(saved(text.replace(",", separator)))
    assert_holds(dataset, PRICES)
    assert other in " ".join(dataset.reading.notes)


@pytest.mark.parametrize(
    "line",
    ["2020-01-07,B,9", "2020-01-07,B,oops", "2020-01-07,B,-1", "2020-01-07,B", "2020-01-77,B,1"],
)
def test_a_fault_outside_the_selection_fails_nothing(line):
    lines = PRICES.stack().to_csv().splitlines()
    path = saved("\n".join([*lines[:4], line, *lines[4:], ""]))
    assert "row" in refusal(path)
    assert_holds(read(path, start="2020-01-08"), PRICES[2:])
    assert_holds(read(path, assets=["A"]), PRICES[["A"]])


@pytest.mark.parametrize("month", ["März", "Mrz", "mars", "mrt.", "marzo", "marca", "марта", "MAR"])
def test_months_in_other_languages(month):
    assert str(read(saved(f"Date;A\n1 {month} 2024;1,5\n")).dates[0]) == "2024-03-01"


@pytest.mark.parametrize(
    ("file", "settings", "field", "start", "shape"),
    [
        ("yr_mo_dy.data", {"kind": "values"}, None, "1984-12-28", (8, 2)),
        ("kraken_headerless_unix.csv", {}, "column 5", "2024-03-11", (8, 1)),
        ("period_index.parquet", {}, None, "2024-03-11", (6, 2)),
        ("bloomberg_total_return.xlsx", {}, "TOT_RETURN_INDEX_GROSS_DVDS", "2024-03-11", (8, 1)),
        ("quantmod_with_bands.csv", {}, "Adjusted", "2024-03-11", (8, 1)),
        ("bloomberg_fields.xlsx", {}, "PX_LAST", "2024-03-11", (8, 1)),
        ("akshare", {}, "收盘", "2024-03-11", (6, 2)),
        ("investing_ru", {}, "Цена", "2024-03-12", (6, 2)),
        ("chinese_gbk.csv", {"encoding": "gbk"}, "收盘价", "2024-03-11", (8, 1)),
        ("crsp_split_prc_beside_ret.csv", {}, "RET", "2023-01-31", (6, 2)),
        ("crsp_negative_prc.csv", {}, "RET", "2023-01-31", (6, 2)),
        ("crsp_ret_letter.csv", {}, "RET", "2023-01-31", (6, 2)),
        ("french_several_tables.csv", {"kind": "values"}, None, "2022-07-01", (10, 6)),
        ("refinitiv_summary_above_dated_history.xlsx", {}, "Close", "2024-03-12", (6, 1)),
        (
            "bse_duplicate_outside_window.csv",
            {"start": "2024-03-13"},
            "Close Price",
            "2024-03-13",
            (6, 1),
        ),
    ],
)
def test_files_in_real_shapes(shared, file, settings, field, start, shape):
    dataset = read(shared / "exports" / "made-up" / file, **settings)
    assert (dataset.reading.column, dataset.label(0), dataset.values.shape) == (field, start, shape)
