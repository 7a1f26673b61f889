"""Random tables in random dialects, whole and damaged."""

import csv
import io
import random
from contextlib import suppress

import pytest

from qpg_cli.errors import InputError
from tests.support.markets import price_table
from tests.support.reading import assert_holds, read, saved

NAMES = ["NA", "ON", "0700", "BRK.B", "^GSPC", "Société Générale", "EUR/USD", "a, b", "LOW", "7203"]
DATES = [
    *("%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%y", "%Y/%m/%d", "%Y%m%d", "%d-%b-%y"),
    *("%B %d, %Y", "%a %d %b %Y", "%Y-%m-%dT00:00:00Z", "%m/%d/%Y 4:00 PM", "%Y-%m-%d 00:00+09:00"),
]
MARKS = [(".", ""), (".", ","), (".", "'"), (",", ""), (",", "."), (",", "\u00a0")]


def random_file(rng):
    """The bytes of a file, and the table that they hold."""
    names, digits = rng.sample(NAMES, rng.randint(1, 5)), rng.choice([2, 4, 6])
    table = price_table(rng.randint(25, 120), names, rng.randrange(1000)) * rng.choice([1, 12, 3e4])
    table = table.map(lambda price: round(price, digits))
    marks = str.maketrans(dict(zip(".,", rng.choice(MARKS), strict=True)))
    dressing, spelling = rng.choice(["{}", "{}", "${}", "{} €", " {} "]), rng.choice(DATES)
    rows = [
        [
            day.strftime(spelling),
            *(dressing.format(f"{x:,.{digits}f}".translate(marks)) for x in row),
        ]
        for day, row in table.iterrows()
    ]
    hole = rng.randrange(len(rows))
    rows[hole][-1] = rng.choice(["", "NA", "null", "#N/A", ".", "-", "NaN"])
    rows = rows[:: rng.choice([1, -1])]
    rows.insert(rng.randrange(len(rows)), rng.choice([[], [""] * len(rows[0])]))
    title = rng.choice([[], [["Closing prices, in 2020"], []], [["Exported", "2021-01-31"]]])
    footer = rng.choice([[], [[], ["Source: an exchange"]], [["Total", *["1"] * len(names)]]])
    text = io.StringIO()
    csv.writer(
        text,
        delimiter=rng.choice(",;\t|"),
        quoting=rng.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
        lineterminator=rng.choice(["\n", "\r\n", "\r"]),
    ).writerows([*title, [rng.choice(["Date", " DATE", "Datum"]), *names], *rows, *footer])
    encoding = rng.choice(["utf-8", "utf-8-sig", "utf-16", "cp1252"])
    table.iloc[hole, -1] = float("nan")
    return text.getvalue().encode(encoding), table.dropna(how="all")


@pytest.mark.parametrize("seed", range(100))
def test_a_random_dialect_reads_back_exactly(seed):
    content, table = random_file(random.Random(seed))
    assert_holds(read(saved(content)), table)


@pytest.mark.parametrize("seed", range(100))
def test_a_damaged_file_is_read_or_refused_but_never_crashes(seed):
    rng = random.Random(seed)
    content = bytearray(random_file(rng)[0])
    for _ in range(rng.choice([0, 1, 5, 50])):
        at = rng.randrange(rng.choice([60, len(content)]))
        content[at : at + rng.randrange(3)] = bytes([rng.choice(b'",;\t\n\0\xff-e9 :%')])
    content = content[: rng.choice([None, rng.randrange(150), rng.randrange(len(content))])]
    with suppress(InputError):
        dataset = read(saved(bytes(content)))
        assert not (dataset.values <= 0).any()
        assert dataset.values.shape[1] == len(set(dataset.assets))
