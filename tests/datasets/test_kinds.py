from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from qpg_cli.datasets.loading import load_dataset
from qpg_cli.datasets.settings import DataConfig
from tests.support.markets import price_table
from tests.support.reading import read, refusal

PRICES = price_table()
LOG_RETURNS = np.log(PRICES).diff().dropna()


@pytest.mark.parametrize(
    ("kind", "table"),
    [
        ("prices", PRICES),
        ("returns", PRICES.pct_change().dropna()),
        ("values", LOG_RETURNS),
        ("correlation", LOG_RETURNS.corr()),
    ],
)
def test_every_kind_gives_the_same_target_in_the_users_order(qpg, kind, table):
    table.to_csv("table.csv")
    run = qpg("run", "table.csv", "--json", settings=[f"data.kind={kind}", "data.assets=[C, A]"])
    generated = pd.read_csv(Path(run.json["run"], "correlation_model.csv"), index_col=0)
    assert list(generated) == list(generated.index) == ["C", "A"]
    assert np.allclose(generated, LOG_RETURNS[["C", "A"]].corr(), 0, 1e-12)


def test_weekend_rows_change_no_return(shared):
    clean, raw = (
        load_dataset(DataConfig(path=shared / "data" / file)).observations
        for file in ("five.csv", "five_raw_with_weekends.csv")
    )
    assert clean.shape == (251, 5)
    assert np.array_equal(clean, raw)


@pytest.mark.parametrize(
    ("table", "words"),
    [
        (PRICES.assign(B=5.0), ["'B'", "constant"]),
        (PRICES.assign(B=PRICES.B.mask(PRICES.index == "2020-01-08", 0)), ["'B'", "row 4"]),
        (PRICES[:3], ["Too few rows"]),
        (PRICES.set_axis(["A", "B", "A"], axis=1), ["'A'"]),
    ],
)
def test_unusable_prices_are_refused(qpg, table, words):
    table.to_csv("table.csv")
    assert qpg("train", "table.csv").refused(*words)
    assert not Path("runs").exists()


@pytest.mark.parametrize(
    ("matrix", "fault"),
    [
        ([[2, 0, 0], [0, 1, 0], [0, 0, 1]], "diagonal"),
        ([[1, 0.5, 0], [0.4, 1, 0], [0, 0, 1]], "symmetric"),
        ([[1, 1.5, 0], [1.5, 1, 0], [0, 0, 1]], "between -1 and 1"),
        ([[1, 0.9, -0.9], [0.9, 1, 0.9], [-0.9, 0.9, 1]], "positive semidefinite"),
    ],
)
def test_a_matrix_that_is_no_correlation_matrix_is_refused(qpg, matrix, fault):
    pd.DataFrame(matrix, list("ABC"), list("ABC")).to_csv("matrix.csv")
    assert qpg("train", "matrix.csv", settings=["data.kind=correlation"]).refused(fault)


def test_too_many_modes_are_refused(qpg):
    price_table(5, [f"S{n}" for n in range(2001)]).to_csv("wide.csv")
    assert qpg("train", "wide.csv").refused("2001", "2000")


@pytest.mark.parametrize("kind", ["prices", "returns", "values"])
def test_a_matrix_is_not_taken_for_rows(kind):
    price_table(assets=tuple("ABCDE")).corr().abs().to_csv("table.csv")
    assert "data.kind to correlation" in refusal("table.csv", kind=kind)


@pytest.mark.parametrize("settings", [{"kind": "values"}, {"kind": "returns", "percent": True}])
def test_a_code_for_a_missing_value_is_not_a_crash(settings):
    table = 100 * price_table().pct_change().dropna()
    table.iloc[8, 1] = -99.99
    table.to_csv("table.csv")
    message = refusal("table.csv", **settings)
    assert "row 10, column 'B'" in message and "missing value" in message


@pytest.mark.parametrize("delimiter", [" ", ",", "\t"])
def test_a_header_from_numpy_names_the_right_columns(delimiter):
    rows = np.random.default_rng(0).normal(size=(30, 3))
    np.savetxt("lab.txt", rows, delimiter=delimiter, header="run 7\n" + delimiter.join("xyz"))
    assert np.array_equal(read("lab.txt", kind="values", assets=["x", "y"]).values, rows[:, :2])
