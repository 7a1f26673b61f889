"""`qpg backtest`, its baselines and its tests."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from qpg_cli.risk.backtest.coverage import coverage, shortfall_test, traffic_light
from qpg_cli.risk.backtest.daily import daily_risk, scenario_risk
from qpg_cli.risk.backtest.simulation import filtered_historical, historical
from qpg_cli.workflows import backtest as workflow
from tests.support.clustered import clustered_prices, clustered_returns, fitted
from tests.support.portfolios import portfolio_risk

PRICES = clustered_prices(400, ("A", "B"))
SETTINGS = [f"backtest.start={PRICES.index[300].date()}", "backtest.refit=60"]


def daily(summary):
    return pd.read_csv(Path(summary["run"]) / "daily.csv", index_col="date")


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    folder = tmp_path_factory.mktemp("backtest")
    PRICES.to_csv(folder / "all.csv")
    return workflow.backtest(folder / "all.csv", SETTINGS, folder / "runs").summary


@pytest.fixture(autouse=True)
def without_pictures(monkeypatch, whole):
    monkeypatch.setattr(workflow, "backtest_sections", lambda *_: [])
    PRICES.to_csv("all.csv")


def test_the_summary_is_that_of_the_daily_table(whole):
    table = daily(whole)
    np.testing.assert_allclose(table["loss"], -PRICES.pct_change().mean(axis=1)[300:], atol=1e-14)
    assert (whole["days"], whole["refits"], table.index[0]) == (100, 2, SETTINGS[0][-10:])
    for model in ("circuit", "historical", "filtered_historical"):
        excess, found = table["loss"] - table[f"{model}_var_975"], whole["models"][model]["var_975"]
        assert (found["breaches"], found["expected"]) == ((excess > 0).sum(), 2.5)
        assert found["pinball"] == pytest.approx(np.maximum(0.975 * excess, -0.025 * excess).mean())
        assert (table[f"{model}_es_975"] > table[f"{model}_var_975"]).all()
    assert (Path(whole["run"]) / "plots/backtest.png").exists()


def test_later_prices_change_no_earlier_bit(qpg, whole):
    changed = PRICES.copy()
    changed[370:] *= np.exp(np.random.default_rng(0).normal(0, 0.05, (30, 2)))
    changed.to_csv("changed.csv")
    found = daily(qpg("backtest", "changed.csv", "--json", settings=SETTINGS).json)
    ours, theirs = (table.filter(regex="_var_|_es_") for table in (found, daily(whole)))
    assert ours[:71].equals(theirs[:71])
    assert (ours["circuit_var_99"][71:] != theirs["circuit_var_99"][71:]).all()


@pytest.mark.parametrize("where", ["processes", "dask"])
def test_workers_finish_only_what_is_missing(qpg, whole, where, request):
    options = ["--jobs", 2]
    if where == "dask":
        distributed = pytest.importorskip("distributed")
        cluster = distributed.LocalCluster(
            n_workers=1, processes=False, protocol="tcp", host="127.0.0.1", dashboard_address=None
        )
        request.addfinalizer(cluster.close)
        options = ["--scheduler", cluster.scheduler_address]
    run = shutil.copytree(whole["run"], "runs/all/v001")
    shutil.rmtree(max(Path(run, "refits").iterdir()))
    found = qpg("backtest", "all.csv", *options, "--json", settings=SETTINGS).json
    assert (found["run"], found["reused"]) == (run, 1)
    assert daily(found).equals(daily(whole))


@pytest.mark.parametrize(
    ("setting", "words"),
    [
        ("backtest.start=2031-01-01", "outside the data"),
        ("backtest.start=2020-02-03", "too few rows"),
        ("data.end=2020-04-01", "Too few rows"),
        ("circuit.ansatz=single", "circuit.ansatz: tails"),
    ],
)
def test_refusals(qpg, setting, words):
    assert qpg("backtest", "all.csv", settings=[setting]).refused(words)


def test_each_days_risk_is_that_of_the_days_own_samples():
    rows, weights = clustered_returns(500).copy(), np.array([1.0, 0.5, -0.8])
    rows[-2], rows[-1, 0] = -0.1, np.nan
    model, rng = fitted(rows[:-3]), np.random.default_rng(0)
    risk = daily_risk(model, rows[-3:], weights, rng)
    for day, held in ((0, weights), (2, weights * [0, 1, 1])):
        plain = portfolio_risk(model.after(rows[-3:][:day]).sample(200_000, rng), True, held)
        np.testing.assert_allclose([risk.var[:, day], risk.es[:, day]], plain, rtol=0.04)


def test_the_baselines_match_pandas_and_arch():
    from arch import arch_model

    gains = clustered_returns(700, 1)[:, 0]
    third_worst = pd.Series(-gains).rolling(250).apply(lambda losses: np.sort(losses)[-3], raw=True)
    np.testing.assert_array_equal(historical(-gains, 600).var[2], third_worst[599:-1])
    fit = arch_model(100 * gains, o=1, dist="t").fit(last_obs=600, disp="off")
    volatility = np.sqrt(fit.forecast(start=599).variance.to_numpy()[:-1, 0])
    var = -(fit.params["mu"] + np.sort(fit.std_resid[:600])[5] * volatility) / 100
    np.testing.assert_allclose(filtered_historical(-gains, 600).var[2], var, rtol=0.01)


def test_kupiec_and_christoffersen_are_likelihood_ratio_tests():
    losses = np.zeros(1000)
    losses[[*range(100, 106), *range(200, 1000, 80)]] = 1
    found = coverage(losses, 0.5, 0.99)
    ratio = stats.binom.logpmf(16, 1000, 0.016) - stats.binom.logpmf(16, 1000, 0.01)
    assert (found.breaches, found.kupiec_p) == (16, pytest.approx(stats.chi2.sf(2 * ratio, 1)))
    pairs = pd.crosstab(losses[:-1], losses[1:])
    test = stats.chi2_contingency(pairs, correction=False, lambda_="log-likelihood")
    assert found.independence_p == pytest.approx(test.pvalue)
    assert coverage(losses, 2, 0.99).independence_p == 1
    light = traffic_light(losses, np.full(1000, 0.5))
    assert (light.zone, light.breaches, light.worst_zone, light.worst_breaches) == (
        "green",
        3,
        "yellow",
        8,
    )


def test_the_shortfall_test_has_its_size_and_power():
    losses, normal = np.random.default_rng(0).normal(size=(400, 2000)), stats.norm()
    var = np.full(2000, normal.ppf(0.975))
    es = normal.pdf(var) / 0.025
    right, low = (
        np.mean([shortfall_test(size * each, var, es, 0.975).p < 0.05 for each in losses])
        for size in (1, 1.15)
    )
    assert 0.025 < right < 0.085 and low > 0.95


def test_the_log_score_is_the_log_density_of_the_loss():
    gains = np.random.default_rng(0).normal(0.01, 0.02, 200_000)
    expected = stats.norm(0.01, 0.02).logpdf(-0.02)
    assert scenario_risk(gains, 0.02).log_score == pytest.approx(expected, abs=0.03)


def test_a_late_listing_that_delays_the_start_is_named():
    prices = PRICES.copy()
    prices.iloc[:360, 1] = np.nan
    prices.to_csv("late.csv")
    found = workflow.backtest("late.csv")
    assert found.summary["days"] == 9
    assert "starts once 'B' has 30 rows" in " ".join(found.notes)
