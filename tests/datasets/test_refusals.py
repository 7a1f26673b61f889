import gzip
import zipfile
from pathlib import Path

import pytest

from qpg_cli.datasets.tables import limits
from tests.support.markets import price_table
from tests.support.reading import read, refusal, saved

TABLE = "Date,A,B\n2024-01-02,10.5,20.5\n2024-01-03,10.6,20.1\n2024-01-04,10.4,20.2\n"


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (TABLE.replace("10.6", "about 10"), ["row 3", "'A'", "about 10"]),
        (TABLE.replace("10.5", "abc"), ["row 2", "'A'"]),
        (TABLE.replace("10.6", '"10,6"'), ["row 3", "decimal mark"]),
        (TABLE.replace("10.6", "1,010.6"), ["row 3", "more cells"]),
        (TABLE.replace("10.6", "-0.1"), ["row 3", "data.kind"]),
        (TABLE.replace("10.6", "inf"), ["row 3", "inf"]),
        (TABLE.replace("01-02", "02-30"), ["row 2", "not a date"]),
        (TABLE.replace("01-04", "02-30"), ["row 4", "not a date"]),
        (TABLE.replace("2024-01-02", "first"), ["row 2", "not a date"]),
        (TABLE.replace("2024-01-03", ""), ["row 3", "not a date"]),
        (TABLE + "2024-01-03,10.6,20.3\n", ["row 5", "row 3", "'B'", "conflicts"]),
        (TABLE + "2024-01-05,10", ["row 5", "cut off"]),
        (TABLE + "2024-01-05,10.3,2", ["row 5", "cut off"]),
        (TABLE.replace("A,B", "Open,Volume"), ["data.column"]),
        (TABLE.replace("A,B", "A,A"), ["columns 2 and 3"]),
        ("Date,A,Date,B\n2024-01-02,1,2024-01-03,2\n2024-01-03,1,2024-01-04,2\n", ["different"]),
        (",2024-01-02,2024-01-03,2024-01-04\nA,1.5,1.6,1.7\nB,2.5,2.6,2.7\n", ["Transpose"]),
        (TABLE.replace("A,B", "A_Open,B_Open"), ["data.column"]),
        (TABLE.removeprefix("Date,A,B\n"), ["no header"]),
        ("Date,A,B\n", ["no rows"]),
        ("", ["empty"]),
    ],
)
def test_a_refusal_names_the_file_the_place_and_the_cause(text, words):
    message = refusal(saved(text))
    assert all(word in message for word in ["table.csv", *words]), message


def test_day_and_month_are_never_guessed():
    path = saved("Date,A\n01/02/2024,1.5\n02/02/2024,1.6\n03/02/2024,1.7\n")
    assert "row 2, column 'Date'" in refusal(path)
    assert "data.date_order" in refusal(path)
    assert str(read(path, date_order="day-first").dates[0]) == "2024-02-01"
    assert str(read(path, date_order="month-first").dates[0]) == "2024-01-02"


@pytest.mark.parametrize(
    ("text", "point", "comma"),
    [
        ("Date;A\n2024-01-02;1.234\n2024-01-03;1.240\n", 1.234, 1234),
        ('Date,A\n2024-01-02,"1,234"\n2024-01-03,"1,240"\n', 1234, 1.234),
        ("Date,A\n2024-01-02,1.004\n2024-01-03,998\n", 1.004, 1004),
    ],
)
def test_the_decimal_mark_is_never_guessed(text, point, comma):
    assert "data.decimal" in refusal(saved(text))
    assert read("table.csv", decimal="point").values[0, 0] == point
    assert read("table.csv", decimal="comma").values[0, 0] == comma


def test_prices_and_returns_are_not_taken_for_each_other():
    price_table().to_csv("prices.csv")
    (1 + price_table().pct_change().dropna()).to_csv("gross.csv")
    assert "like a price" in refusal("prices.csv", kind="returns")
    assert "returns with 1 added" in refusal("gross.csv")


def test_size_is_limited_before_and_after_unpacking(monkeypatch):
    monkeypatch.setattr(limits, "MAX_BYTES", 2**20)
    content = b"0" * 2**21
    with zipfile.ZipFile("big.xlsx", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/worksheets/sheet1.xml", content)
    for path in (saved(content), saved(gzip.compress(content), "big.csv.gz"), "big.xlsx"):
        assert "limit is 1 MiB" in refusal(path)


@pytest.mark.parametrize("method", ["to_excel", "to_parquet", "to_csv"])
def test_a_cut_off_packed_file_is_refused(method):
    path = Path({"to_excel": "t.xlsx", "to_parquet": "t.parquet", "to_csv": "t.csv.gz"}[method])
    getattr(price_table(), method)(path)
    path.write_bytes(path.read_bytes()[:-200])
    assert "again" in refusal(path)
