"""A flaw in one asset's real history, from the file to the portfolio's risk."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from qpg_cli.store.trained import TrainedRun
from tests.support.markets import price_table

HOLES = {
    "March 2020": slice("2020-03", "2020-03-31"),
    "late": slice("2019-12-31"),
    "early": slice("2020", None),
}


def fitted(qpg, table, ansatz, *settings):
    """Deviations and correlations as the circuit gives them, and its 99% expected shortfall."""
    table.to_csv("table.csv")
    weights = ", ".join(f"{asset}: {float(asset != 'GLD') / 4}" for asset in table)
    settings = [f"circuit.ansatz={ansatz}", f"evaluate.weights={{{weights}}}", *settings]
    run = qpg("train", "table.csv", "--json", settings=settings).json["run"]
    model = TrainedRun.open(Path(run)).model
    deviation = pd.Series(model.scale * model.raw_deviation, table.columns)
    correlation = pd.DataFrame(model.circuit.correlation(), table.columns, table.columns)
    return (
        deviation,
        correlation,
        qpg("evaluate", run, "--json").json["models"]["circuit"]["portfolio_es_99"],
    )


@pytest.mark.parametrize("ansatz", ["pairs", "tails"])
def test_one_assets_holes_do_not_bend_the_others(qpg, shared, ansatz):
    table = pd.read_csv(shared / "data" / "five_long.csv", index_col=0)
    deviation, correlation, shortfall = fitted(qpg, table, ansatz)
    others = table.columns.drop("GLD")
    for rows in HOLES.values():
        holed = table.copy()
        holed.loc[rows, "GLD"] = np.nan
        found = fitted(qpg, holed, ansatz)
        assert np.allclose(found[0][others], deviation[others], 0.01, 0)
        assert np.allclose((found[1] - correlation).loc[others, others], 0, 0, 0.01)
        assert found[2] == pytest.approx(shortfall, rel=0.03)
    scattered = table.mask(np.random.default_rng(0).random(table.shape) < 0.04)
    assert np.allclose(fitted(qpg, scattered, ansatz)[0], deviation, 0.03, 0)


def test_the_findings_start_with_the_flaws_in_the_prices(qpg):
    table = price_table(tail=4)
    table.iloc[100, 1] *= 100
    table.iloc[:200, 2] *= 1.5
    table.to_csv("table.csv")
    run = qpg("train", "table.csv", "--json", settings=["circuit.ansatz=pairs"]).json["run"]
    first, *_, last = qpg("evaluate", run, "--json").json["findings"]
    assert first["kind"] == "slip" and "'B' on 2020-05-25" in first["message"]
    assert last["kind"] == "split_lookalike" and "'C' on 2020-10-12" in last["message"]


def test_a_run_on_own_returns_scores_another_such_file(qpg):
    prices = price_table()["A"]
    table = pd.DataFrame({"PRC": prices, "RET": prices.pct_change() + 0.001})
    table[:200].to_csv("A.csv")
    run = qpg("train", "A.csv", "--json", settings=["circuit.ansatz=pairs"]).json
    Path("later").mkdir()
    table[200:].to_csv("later/A.csv")
    assert run["data"]["field"] == "RET"
    assert qpg("evaluate", run["run"], "--on", "later/A.csv").status == 0
