import numpy as np
import pytest

from qpg_cli.datasets.frames import dataset_from_frame
from qpg_cli.datasets.settings import DataConfig
from qpg_cli.errors import InputError
from tests.support.markets import price_table
from tests.support.reading import read

PRICES = price_table(60)
RETURNS = PRICES.pct_change()


def from_frame(data, kind="returns"):
    return dataset_from_frame(data, DataConfig(kind=kind))


@pytest.mark.parametrize(
    "dated",
    [
        lambda table: table[::-1],
        lambda table: table.tz_localize("Asia/Tokyo"),
        lambda table: table.to_period("D"),
        lambda table: table.set_axis(table.index.strftime("%Y-%m-%d")),
        lambda table: table.reset_index(),
        lambda table: table.astype(object),
    ],
)
@pytest.mark.parametrize(("kind", "table"), [("prices", PRICES), ("returns", RETURNS)])
def test_a_frame_is_read_as_its_file_is(kind, table, dated):
    table.to_csv("table.csv")
    assert (
        from_frame(dated(table), kind).fingerprint() == read("table.csv", kind=kind).fingerprint()
    )


@pytest.mark.parametrize("names", [[0, 1, 2], ["Year", "Volume", "Close"], ["Date", "id", "Row"]])
def test_every_column_of_values_is_an_asset(names):
    values = RETURNS[1:].reset_index(drop=True).set_axis(names, axis=1)
    values.iloc[:, 0] = np.arange(59.0)
    dataset = from_frame(values, "values")
    assert (dataset.assets, dataset.dates) == (tuple(map(str, names)), None)
    assert np.array_equal(dataset.values, values)


@pytest.mark.parametrize(
    ("data", "words"),
    [
        (PRICES, "like a price"),
        (RETURNS.fillna(np.inf), "not a finite number"),
        (RETURNS.set_axis(["A", "B", "A"], axis=1), "'A'"),
        (RETURNS[:0], "no rows"),
        (np.ones((3, 3, 3)), "not a table"),
        ("prices.csv", "not a table"),
    ],
)
def test_a_bad_frame_is_refused(data, words):
    with pytest.raises(InputError, match=words):
        from_frame(data)
