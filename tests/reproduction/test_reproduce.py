from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from qpg_cli.config.loading import load_config
from qpg_cli.resources import DATA
from qpg_cli.workflows import reproduce
from tests.datasets.test_yahoo import server  # noqa: F401  # a fixture
from tests.support.markets import correlation_in, factor_returns

FIVE = ["AAPL", "MSFT", "GLD", "TLT", "BTC-USD"]


@pytest.fixture
def short_protocol(monkeypatch):
    """The paper's protocol with a cap that stops every run early, and no slow drawing."""
    monkeypatch.setattr(reproduce, "rendered", lambda *_: b"")
    monkeypatch.setattr(
        reproduce,
        "paper_config",
        lambda name: load_config(f"paper-{name}", ["train.max_evaluations=250"]),
    )


def rows_of(result):
    return {(row["item"], row["quantity"]): row for row in result["comparison"]}


def numbers(result, item):
    return pd.read_csv(Path(result["run"]) / "plots" / f"{item}.csv")


def test_what_needs_no_data(qpg):
    result = qpg("reproduce", "fig1", "fig2", "fig6", "fig7", "tableI", "loss", "--json").json
    missed = [key for key, row in rows_of(result).items() if row["verdict"] == "does not reproduce"]
    counted = [result[key] for key in ("rows_reproduced", "setup_agrees", "setup_differs")]
    assert counted == [2 + 4, 15, 0]  # two Kerr errors and the loss example are the only results
    assert all(item == "figure-6" and "1e-5" in quantity for item, quantity in missed)
    assert result["lossless_correlation"] == pytest.approx(np.tanh(2))
    assert result["lossy_correlation"] == pytest.approx(np.tanh(1))
    assert result["recovery_db"] == pytest.approx(20 / np.log(10) * np.arctanh(0.96))
    sweep = numbers(result, "figure-2")
    assert np.allclose(sweep.covariance_sigma, 2 * np.sinh(2 * sweep.r))
    for item in result["items"]:
        stem = Path(result["run"]) / "plots" / item
        assert stem.with_suffix(".png").read_bytes().startswith(b"\x89PNG")
        assert stem.with_suffix(".pdf").read_bytes().startswith(b"%PDF")


def test_without_prices_two_items_are_skipped_and_a_miss_says_so(qpg, short_protocol):
    items = ["figure-4", "figure-8", "figure-9", "table-2", "table-3"]
    outcome = qpg("reproduce", *items, "--offline", "--json")
    result = outcome.json
    assert result["skipped"] == ["figure-4", "table-2"]
    assert "qpg fetch paper-five" in outcome.stderr
    plateau = rows_of(result)["figure-9", "Plateau of MSE_full, median run"]
    assert plateau["verdict"] == "does not reproduce"
    assert plateau["best"] < 1e-20 < 0.01 < plateau["reproduced"]
    assert numbers(result, "figure-8").start.nunique() == 11
    assert numbers(result, "table-3").pairs_mean.sum() == pytest.approx(190)
    page = Path(result["report"]).read_text()
    assert all(words in page for words in ("does not reproduce", "qpg fetch paper-five"))


def test_with_no_connection_yahoo_is_asked_once(qpg, short_protocol, server):  # noqa: F811
    server.faults = [ConnectionError()] * 10
    result = qpg("reproduce", "table-2", "table-3", "--json").json
    assert result["skipped"] == ["table-2"]
    assert result["sources"]["twenty"] == "paper_twenty_correlation.csv"
    assert (len(server.faults), server.waits) == (9, [])


def test_the_shipped_five_asset_target_trains_from_the_fixed_start(qpg):
    result = qpg("reproduce", "figure-3", "--offline", "--json").json
    assert result["five_mse_full"] < 1e-7
    summed = rows_of(result)["figure-3", "The same, trained through Levin's sum"]
    assert summed["reproduced"] < 1e-7
    fixed = rows_of(result)["figure-3", "MSE_full, fixed start"]
    assert (fixed["verdict"] == "reproduced") == (fixed["reproduced"] <= 2 * 3.7e-10)


def test_other_prices_give_other_numbers(qpg, short_protocol):
    dates = pd.bdate_range("2020-03-02", "2021-03-01", name="Date")
    Path("mine").mkdir()
    prices = np.exp(factor_returns(len(dates), 5).cumsum(axis=0))
    pd.DataFrame(prices, dates, FIVE).to_csv("mine/five.csv")
    result = qpg("reproduce", "figure-4", "table-2", "--data", "mine", "--json").json
    assert result["ks_mean"] < 0.07  # these returns are normal
    assert rows_of(result)["table-2", "Mean KS after the map"]["verdict"] == "does not reproduce"
    stages = dict(list(numbers(result, "figure-4").groupby("stage")))
    assert list(stages["after"].bin_from) == list(stages["tails"].bin_from)
    for bars, key in ((stages["after"], "tvd_mean"), (stages["tails"], "best_tvd_mean")):
        gaps = (bars.data_density - bars.circuit_density).abs() * (bars.bin_to - bars.bin_from)
        assert gaps.sum() / 2 / 5 == pytest.approx(result[key], abs=1e-9)
    assert qpg("reproduce", "figure-5", "--data", "mine").refused("qpg fetch paper-twenty")


def test_bad_arguments_are_refused(qpg):
    assert qpg("reproduce", "figure-10").refused("'figure-10'", "figure-9")
    assert qpg("reproduce", "loss", "--data", "nowhere").refused("nowhere")
    assert not Path("runs").exists()


@pytest.mark.parametrize("name", ["five", "twenty"])
def test_the_shipped_matrices_are_those_of_the_prices(shared, name):
    shipped = pd.read_csv(DATA / f"paper_{name}_correlation.csv", index_col=0)
    assert tuple(shipped.columns) == load_config(f"paper-{name}").data.assets
    assert np.allclose(shipped, correlation_in(shared / "data" / f"{name}.csv"), 0, 1e-12)


def test_the_whole_paper_on_its_own_prices(qpg, shared):
    result = qpg("reproduce", "--data", shared / "data", "--json").json
    assert len(list(Path(result["run"]).glob("plots/*"))) == 13 * 3
    assert result["tvd_mean"] == pytest.approx(0.245, abs=0.015)
    assert result["ks_mean"] == pytest.approx(0.121, abs=0.01)
    assert result["five_mse_full"] < 1e-7
    assert result["twenty_best_mse_full"] < 1e-20 < 1e-3 < result["twenty_median_mse_full"] < 0.011
    assert 0.13 < result["best_tvd_mean"] < 0.17  # on bins of its own it would score about 0.11
    assert result["best_ks_mean"] <= 0.06
