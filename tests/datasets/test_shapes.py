import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from tests.support.markets import price_table
from tests.support.reading import assert_holds, read, refusal, saved

PRICES = price_table(40, ("0700", "LOW", "NA", "ON")).round(4)
FIELDS = {"Open": 1.01, "High": 1.2, "Low": 0.9, "Close": 1.1, "Adj Close": 1, "Volume": 1000}
BY_FIELD = pd.concat({name: PRICES * k for name, k in FIELDS.items()}, axis=1)
BY_FIELD.columns.names = ["Price", "Ticker"]
BY_TICKER = BY_FIELD.swaplevel(axis=1).sort_index(axis=1)
SHAPES = {
    "wide": PRICES,
    "newest first": PRICES[::-1],
    "numbered rows": PRICES.reset_index(),
    "remarks and volume": PRICES.assign(Currency="USD", Volume=np.arange(40) + 1000),
    "repeated rows": pd.concat([PRICES, PRICES[:3]]),
    "offsets": PRICES.tz_localize("Asia/Tokyo").pipe(
        lambda table: table.set_axis(table.index.map(str))
    ),
    "serials": PRICES.set_axis((PRICES.index - pd.Timestamp("1899-12-30")).days),
    "by field": BY_FIELD,
    "by ticker": BY_TICKER,
    "joined names": BY_TICKER.set_axis(BY_TICKER.columns.map("_".join), axis=1),
    "a volume for each": PRICES.join(BY_FIELD["Volume"].add_suffix(" Volume")),
    "long": PRICES.stack().to_frame().reset_index(),
    "long with fields": BY_FIELD.stack().reset_index(),
}


@pytest.mark.parametrize("suffix", ["csv", "csv.gz", "xlsx", "parquet"])
@pytest.mark.parametrize("shape", SHAPES)
def test_every_shape_in_every_format(shape, suffix):
    table = SHAPES[shape]
    write = {"xlsx": table.to_excel, "parquet": table.to_parquet}.get(suffix, table.to_csv)
    write(f"table.{suffix}")
    assert_holds(read(f"table.{suffix}"), PRICES)


def test_a_folder_has_a_file_for_each_asset():
    Path("folder").mkdir()
    saved("These are prices.", "folder/README.txt")
    BY_TICKER["0700"].to_excel("folder/0700.xlsx")
    BY_TICKER["LOW"][::-1].to_csv("folder/LOW.csv", sep=";", decimal=",")
    for asset in ("NA", "ON"):
        PRICES[asset].rename("Rate").to_csv(f"folder/{asset}.csv")
    assert_holds(read("folder"), PRICES)
    assert_holds(read("folder", assets=["ON", "0700"]), PRICES[["ON", "0700"]])
    BY_TICKER["LOW"].to_parquet("folder/LOW.parquet")
    assert "LOW.csv and LOW.parquet" in refusal("folder")


def test_a_yfinance_file_that_pandas_read_flat_and_saved_again():
    pd.read_csv(saved(BY_FIELD.to_csv()), keep_default_na=False).to_csv("again.csv", index=False)
    assert_holds(read("again.csv"), PRICES)


def test_data_column_chooses_the_field():
    BY_FIELD.to_csv("table.csv")
    assert read("table.csv").summary()["field"] == "Adj Close"
    assert_holds(read("table.csv", column="close"), BY_FIELD["Close"])


def test_tickers_that_are_also_fields_stay_assets():
    table = PRICES.set_axis(["OPEN", "LOW", "DATE", "VOL"], axis=1)
    table.to_csv("table.csv")
    assert_holds(read("table.csv"), table)


def test_several_sheets_need_a_choice():
    with pd.ExcelWriter("book.xlsx") as book:
        (2 * PRICES).to_excel(book, sheet_name="Old")
        PRICES.to_excel(book, sheet_name="New")
    assert "data.sheet" in refusal("book.xlsx")
    assert_holds(read("book.xlsx", sheet="new"), PRICES)


@pytest.mark.parametrize(("index", "header"), [(True, True), (False, True), (False, False)])
@pytest.mark.parametrize("names", [list(PRICES), ["7203", "0700", "0005", "6758"]])
def test_tables_without_dates(index, header, names):
    prices = PRICES.set_axis(names, axis=1).reset_index(drop=True)
    for kind, table in (("prices", prices), ("correlation", prices.corr())):
        table.to_csv("table.csv", index=index, header=header)
        dataset = read("table.csv", kind=kind)
        assert list(dataset.assets) == (names if header else ["X1", "X2", "X3", "X4"])
        assert dataset.dates is None
        assert np.array_equal(dataset.values, table)


def test_returns_in_per_cent():
    returns = PRICES.pct_change().dropna()
    (100 * returns).map("{}%".format).to_csv("signed.csv")
    (100 * returns).to_csv("bare.csv")
    assert "data.kind" in refusal("signed.csv")
    assert "data.percent" in refusal("bare.csv", kind="returns")
    assert np.allclose(read("signed.csv", kind="returns").values, returns, 1e-14, 0)
    assert np.allclose(read("bare.csv", kind="returns", percent=True).values, returns, 1e-14, 0)


def test_every_real_export_reads_as_its_readme_says(qpg, shared):
    lines = (shared / "exports" / "README.md").read_text().splitlines()
    rows = [line.split("|")[1:6] for line in lines if line.startswith("| `")]
    assert rows
    for file, assets, count, *ends in rows:
        settings = ["=".join(pair) for pair in re.findall(r"`(\S+): (\w+)`", assets)]
        path = shared / "exports" / file.strip(" `")
        assert qpg("fetch", path, "--out", "out.csv", settings=settings).status == 0
        table = pd.read_csv("out.csv", index_col="Date").dropna()
        names = assets.split(", with")[0].strip().split(", ")
        assert list(table) == names or (names == ["one"] and table.shape[1] == 1)
        assert len(table) == int(count)
        for row, end in zip((0, -1), ends, strict=True):
            day, value = end.strip().split(": ")
            assert table.index[row] == day
            assert table.iloc[row, 0] == pytest.approx(float(value), abs=1e-4)


def test_two_header_rows_without_dates():
    BY_FIELD.to_csv("table.csv", index=False)
    assert np.array_equal(read("table.csv").values, PRICES)
