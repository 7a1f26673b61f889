import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from qpg_cli.store.trained import TrainedRun
from qpg_cli.workflows.other_data import read_other
from tests.support.markets import price_table

pytestmark = pytest.mark.usefixtures("no_pictures")


def returns_of(prices):
    return np.log(prices).diff().dropna()


def normal_score(training, rows):
    return stats.multivariate_normal(training.mean(), training.cov()).logpdf(rows).mean()


def evaluated(qpg, table, *settings):
    table.to_csv("data.csv")
    return qpg("run", "data.csv", "--json", settings=["circuit.ansatz=pairs", *settings]).json


def kinds(summary):
    return {finding["kind"] for finding in summary["findings"]}


def test_held_out_rows_are_scored_and_enter_nothing_that_is_fitted(qpg):
    table = price_table(301)
    calm = evaluated(qpg, table, "data.holdout=0.2")
    returns = returns_of(table)
    scores = {key: score["log_likelihood"] for key, score in calm["scores"].items()}
    assert scores["training"] == pytest.approx(normal_score(returns[:240], returns[:240]))
    assert scores["held_out"] == pytest.approx(normal_score(returns[:240], returns[240:]))
    assert (calm["log_likelihood"], calm["log_likelihood_rows"]) == (scores["held_out"], "held_out")
    assert calm["hint"] is None

    table.iloc[241:] *= np.exp(np.random.default_rng(0).normal(0, 0.1, (60, 3)))
    rough = evaluated(qpg, table, "data.holdout=0.2")
    assert rough["models"] == calm["models"]
    assert rough["scores"]["training"] == calm["scores"]["training"]
    held = rough["scores"]["held_out"]
    assert held["ks_mean"] > 0.25  # standardised by its own deviation, it would look fine
    assert held["data"]["joint_lower_tail_5"] > 0.1
    assert held["models"]["circuit"]["var_99_breaches"] > 0.2
    assert {"shortfall", "baseline_wins"} <= kinds(rough)


def test_other_data_is_taken_by_name_over_its_own_dates_and_replaces_nothing(qpg, tmp_path):
    table = price_table(400)
    end = f"data.end={table.index[199]:%Y-%m-%d}"
    own = evaluated(qpg, table, end)
    before = Path(own["run"], "metrics.json").read_bytes()
    table[200:].assign(Z=np.nan)[["C", "Z", "A", "B"]].to_csv("later.csv")
    later = qpg(
        "evaluate", own["run"], "--on", tmp_path / "later.csv", "--json", settings=[end]
    ).json
    training, rows = returns_of(table[:200]), returns_of(table[200:])
    assert later["log_likelihood"] == pytest.approx(normal_score(training, rows))
    assert later["max_residual"] == pytest.approx(
        (training.corr() - rows.corr()).abs().max(axis=None)
    )
    assert later["log_likelihood_rows"] == later["metrics_rows"] == "on"
    assert later["models"] == own["models"]
    assert "overlap" not in kinds(later)

    table[150:].to_csv("later.csv")
    again = qpg("evaluate", own["run"], "--on", "later.csv", "--json").json
    assert "overlap" in kinds(again)
    assert Path(own["run"], "metrics.json").read_bytes() == before
    stored = Path(later["report"]).with_name("metrics.json").read_text()
    assert json.loads(stored)["log_likelihood"] == later["log_likelihood"]
    assert str(tmp_path) not in stored


def test_other_data_can_be_returns_and_must_hold_every_asset(qpg, prices):
    qpg("train", prices)
    price_table().pct_change().dropna().to_csv("returns.csv")
    summary = qpg(
        "evaluate", prices, "--on", "returns.csv", "--json", settings=["data.kind=returns"]
    ).json
    assert summary["log_likelihood"] == pytest.approx(
        summary["scores"]["training"]["log_likelihood"]
    )
    assert qpg("evaluate", prices, "--on", prices, settings=["data.kind=values"]).refused("values")
    (price_table().pct_change().dropna() / 100).to_csv("small.csv")
    small = qpg("evaluate", prices, "--on", "small.csv", "--json", settings=["data.kind=returns"])
    assert "units" in kinds(small.json) - kinds(summary)
    price_table()[["A", "B"]].to_csv("two.csv")
    assert qpg("evaluate", prices, "--on", "two.csv").refused("two.csv", "'C'")
    assert qpg("evaluate", prices, "--on", "none.csv").refused("--on", "none.csv")


def test_other_data_in_larger_units_is_refused_but_one_outlier_is_scored(qpg):
    values = price_table().pct_change().dropna()
    values.to_csv("values.csv")
    run = qpg("train", "values.csv", "--json", settings=["data.kind=values"]).json["run"]
    (values * 100).to_csv("percent.csv")
    assert qpg("evaluate", run, "--on", "percent.csv").refused("percent.csv", "units")
    values.iloc[7] *= 1e5
    values.to_csv("outlier.csv")
    assert read_other(TrainedRun.open(Path(run)), Path("outlier.csv"), []).rows == len(values)


def test_other_data_is_read_by_the_field_that_the_run_used(qpg):
    fields = price_table(assets=["Open", "High", "Low", "Close", "Adj Close"])
    fields.to_csv("X.csv")
    qpg("train", "X.csv", settings=["data.column=Open"])
    summary = qpg("evaluate", "X", "--on", "X.csv", "--json").json
    assert summary["on"]["field"] == "Open"
    assert summary["log_likelihood"] == summary["scores"]["training"]["log_likelihood"]
    fields.drop(columns="Open").to_csv("X.csv")
    assert qpg("evaluate", "X", "--on", "X.csv").refused("'Open'", "'Adj Close'", "data.column")
    run = TrainedRun.open(Path(summary["run"]))
    assert read_other(run, Path("X.csv"), ["data.column=Close"]).reading.column == "Close"
    fields["Open"].rename("X").to_csv("plain.csv")
    assert read_other(run, Path("plain.csv"), []).fingerprint() == run.dataset.fingerprint()


def test_other_data_is_not_guessed_to_be_in_the_units_or_at_the_pace_of_the_run(qpg):
    calm = price_table().pct_change().dropna() * 5  # as per cent, too small to be noticed
    calm.to_csv("calm.csv")
    settings = ["data.kind=returns", "data.percent=true"]
    run = TrainedRun.open(Path(qpg("train", "calm.csv", "--json", settings=settings).json["run"]))
    assert qpg("evaluate", "calm", "--on", "calm.csv").refused("data.percent", "calm.csv")
    assert read_other(run, Path("calm.csv"), settings).fingerprint() == run.dataset.fingerprint()
    calm[::5].to_csv("weekly.csv")
    assert qpg("evaluate", "calm", "--on", "weekly.csv", settings=settings).refused("7 in weekly")


def test_weights_go_by_name_or_by_position(qpg, prices):
    qpg("train", prices)
    named, listed = (
        qpg("evaluate", prices, "--json", settings=[f"evaluate.weights={weights}"]).json
        for weights in ("{C: -1, A: 2}", "[2, 0, -1]")
    )
    assert named["models"] == listed["models"]
    gains = price_table().pct_change().dropna() @ [2, 0, -1]
    data, intervals = (named["scores"]["training"][key] for key in ("data", "data_intervals"))
    assert data["portfolio_var_95"] == pytest.approx(-np.sort(gains)[14])
    assert (
        intervals["portfolio_es_95"][0] < data["portfolio_es_95"] < intervals["portfolio_es_95"][1]
    )


@pytest.mark.parametrize(
    ("weights", "word"),
    [("[1, 2]", "3 assets"), ("{D: 1}", "'D'"), ("0,0,0", "all 0"), ("x", "'x'")],
)
def test_bad_weights_are_refused_before_training(qpg, prices, weights, word):
    assert qpg("run", prices, settings=[f"evaluate.weights={weights}"]).refused("weights", word)
    assert not Path("runs").exists()


def test_one_shot_and_one_held_out_row_degrade_nothing_silently(qpg):
    usual = evaluated(qpg, price_table(), "data.holdout=0.001")
    tiny = evaluated(qpg, price_table(), "data.holdout=0.001", "sample.shots=1")
    assert (tiny["tvd_mean"], tiny["models"]) == (usual["tvd_mean"], usual["models"])
    held = tiny["scores"]["held_out"]
    assert held["rows"] == 1
    assert held["log_likelihood"] is not None
    assert held["data"]["portfolio_es_95"] is held["data"]["excess_kurtosis_mean"] is None
    assert "few_rows" in kinds(tiny)


def test_loss_weakens_a_gaussian_circuit_as_the_formula_says(qpg, prices):
    run = qpg("train", prices, "--json", settings=["circuit.ansatz=pairs"]).json["run"]
    eta, returns = np.array([0.9, 0.5, 0.7]), returns_of(price_table())
    lossless = TrainedRun.open(Path(run)).model.circuit.covariance()
    lossy = np.sqrt(np.outer(eta, eta)) * lossless + np.diag(1 - eta)
    correlation = lossy / np.sqrt(np.outer(lossy.diagonal(), lossy.diagonal()))
    normal = stats.multivariate_normal(returns.mean(), correlation * np.outer(*[returns.std()] * 2))

    summary = qpg("evaluate", run, "--transmission", "0.9,0.5,0.7", "--json").json
    assert summary["max_residual"] == pytest.approx(
        abs(correlation - returns.corr()).max(axis=None)
    )
    assert summary["log_likelihood"] == pytest.approx(normal.logpdf(returns).mean())
    assert summary["loss"]["as_trained"]["max_residual"] < 1e-12
    assert (
        summary == qpg("evaluate", run, "--json", settings=["circuit.transmission=[.9,.5,.7]"]).json
    )
    assert not Path(run, "metrics.json").exists()
    assert qpg("evaluate", run, "--transmission", "0.9,0.5").refused("3 modes")
    assert qpg("evaluate", run, "--transmission", "1.5").refused("transmission")


def test_a_kerr_circuit_under_loss_has_sampled_risk_and_no_likelihood(qpg):
    price_table(assets=["A", "B"]).to_csv("two.csv")
    qpg("train", "two.csv", settings=["circuit.kappa=1e-5"])
    summary = qpg("evaluate", "two.csv", "--transmission", 0.999, "--json").json
    assert summary["log_likelihood"] is summary["scores"]["training"]["log_likelihood"] is None
    assert "no exact form" in summary["no_exact_log_likelihood"]
    circuit, normal = (summary["models"][name] for name in ("circuit", "normal"))
    assert circuit["portfolio_es_99"] == pytest.approx(normal["portfolio_es_99"], 0.01)
    assert circuit["assets"]["B"] == pytest.approx(normal["assets"]["B"], 0.01, 0.03)


def test_skew_sign_and_memory_are_found_only_where_the_data_has_them(qpg):
    noise = np.random.default_rng(0).normal(size=(1500, 3))
    dates = pd.date_range("2020-01-01", periods=1500, name="Date")
    table = pd.DataFrame(noise, dates, list("ABC"))
    assert kinds(evaluated(qpg, table, "data.kind=values")) == set()
    flows = np.exp(3 * table.ewm(alpha=0.1, adjust=False).mean()[50:])
    found = kinds(evaluated(qpg, flows, "data.kind=values"))
    assert {"skew", "negative_values", "serial_dependence"} <= found


def test_a_correlation_matrix_is_scored_on_correlations_alone(qpg, prices):
    returns_of(price_table()).corr().to_csv("matrix.csv")
    qpg("train", "matrix.csv", settings=["data.kind=correlation"])
    summary = qpg(
        "evaluate", "matrix", "--on", prices, "--json", settings=["data.kind=prices"]
    ).json
    assert summary["max_residual"] < 1e-12
    assert "log_likelihood" not in summary


def test_the_danube_report_names_the_misfit_that_tails_leaves(qpg, shared):
    settings = ["data.kind=values", "circuit.ansatz=tails"]
    summary = qpg("run", shared / "data/danube_discharge.csv", "--json", settings=settings).json
    assert {"skew", "negative_values", "serial_dependence"} <= kinds(summary)
    assert summary["hint"] is None
