"""`qpg sample --given`, the estimator, and the summary that both give."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import optimize

from qpg_cli import PhotonicGenerator
from tests.support.circuits import random_circuit
from tests.support.markets import price_table
from tests.support.stresses import market_and_jumps, of_returns, stressed

RETURNS = price_table().pct_change().dropna()
OLD_RUN = Path(__file__).parents[1] / "stored_runs" / "format-1" / "tails" / "v001"


def given(qpg, *conditions, run="prices", units="data", shots=2000, settings=()):
    words = [word for condition in conditions for word in ("--given", condition)]
    words += ["--units", units, "-n", shots, "--out", "given.npy", "--json"]
    return qpg("sample", run, *words, settings=settings)


def test_the_summary_is_that_of_the_rows_and_of_the_training_days(qpg, prices):
    qpg("train", prices, settings=["data.holdout=0.2"])
    weights = np.array([0.7, 0, 0.3])
    found = given(qpg, "portfolio<-0.02", settings=["evaluate.weights={A: 0.7, C: 0.3}"]).json
    rows, stress = np.load("given.npy"), found["stress"]
    losses = -np.expm1(rows) @ weights
    assert losses.min() > 0.02
    assert found["effective_sample_size"] >= 1000
    assert found["effective_sample_size"] <= len(np.unique(rows, axis=0))
    assert 0 < found["probability_standard_error"] < 0.03 * found["probability"]
    assert stress["mean_loss"] == pytest.approx(losses.mean())
    assert stress["loss_quantiles"]["0.95"] == pytest.approx(np.quantile(losses, 0.95))
    assert np.allclose(list(stress["mean_moves"].values()), rows.mean(axis=0))
    shares = -np.expm1(rows).mean(axis=0) * weights / losses.mean()
    assert np.allclose(list(stress["loss_shares"].values()), shares)
    assert stress["likeliest_loss"] == pytest.approx(0.02)

    training = RETURNS[:239] @ weights
    met, days = training[training < -0.02], found["training_days"]
    assert (days["met"], days["of"]) == (len(met), 239)
    assert [day["date"] for day in days["days"]] == met.index.strftime("%F").tolist()
    assert days["mean_loss"] == pytest.approx(-met.mean())
    shown = qpg("sample", prices, "--given", "portfolio<-0.02", "-n", 100).stdout
    for words in ("Probability", "of 239 rows met it", "Likeliest scenario", "equal weights"):
        assert words in shown
    money = ["evaluate.weights={A: 1000000}"]
    shown = qpg("sample", prices, "--given", "portfolio<-20000", "-n", 100, settings=money).stdout
    assert "it loses 20,000." in " ".join(shown.split())


def test_an_exact_value_has_a_density_and_holes_are_not_counted(qpg):
    table = price_table()
    table.iloc[50, 0] = np.nan
    table.to_csv("prices.csv")
    qpg("train", "prices.csv")
    found = given(qpg, "A=-0.02", units="simple").json
    assert (np.load("given.npy")[:, 0] == -0.02).all()
    assert found["probability"] is None
    assert 0 < found["density_standard_error"] < 0.03 * found["density"]
    returns = table.A / table.A.shift() - 1
    assert found["training_days"]["of"] == returns.count() == 297
    assert found["training_days"]["met"] == (returns < -0.02).sum()


def test_a_format_one_run_reaches_what_rejection_could_not(qpg):
    name = json.loads((OLD_RUN / "run.json").read_text())["data"]["assets"][0]
    found = given(qpg, f"{name}<-15", run=OLD_RUN, units="standard").json
    assert found["probability"] < 1e-6
    assert np.load("given.npy")[:, 0].max() < -15


def test_many_rows_stream_in_blocks(qpg, prices, monkeypatch):
    monkeypatch.setattr("qpg_cli.risk.conditions.conditional._BLOCK_VALUES", 1)
    qpg("train", prices)
    found = given(qpg, "A<-0.1", shots=10_001).json
    rows = np.load("given.npy")
    assert rows.shape == (10_001, 3)
    assert np.allclose(list(found["stress"]["mean_moves"].values()), rows.mean(axis=0))
    assert found["effective_sample_size"] > 5000


def test_a_refusal_is_one_line_and_writes_nothing(qpg, prices):
    qpg("train", prices, settings=["circuit.ansatz=pairs"])
    assert given(qpg, "A<-0.01", "A>0.01").refused("contradicts")
    assert given(qpg, "A<-50").refused("cannot reach", "too rare", "--units data")
    assert not Path("given.npy").exists()


def test_conditional_samples_never_take_the_place_of_others(qpg, prices):
    run = Path(qpg("train", prices, "--json", settings=["circuit.ansatz=pairs"]).json["run"])
    path = Path(qpg("sample", run, "--given", "A<-0.02", "--json").json["samples"])
    assert json.loads(path.with_suffix(".json").read_text())["given"] == ["A<-0.02"]
    assert qpg("sample", run, "--json").json["samples"] == str(run / "samples.csv")
    assert pd.read_csv(run / "samples.csv").A.max() > 0 > pd.read_csv(path).A.max()
    equal, tilted = (
        qpg("sample", run, "--given", "portfolio<0", "--json", settings=weights).json["samples"]
        for weights in ([], ["evaluate.weights=[1,1,0]"])
    )
    assert equal != tilted


def test_the_estimator_takes_conditions_in_simple_returns():
    generator = PhotonicGenerator(weights={"A": 1, "B": -1}, random_state=0).fit(RETURNS)
    conditions = ["portfolio<-0.05", "C=-0.1"]
    rows, summary = generator.sample(500, conditions), generator.stress_test(conditions, 500)
    assert (rows.C == -0.1).all()
    assert (rows.A - rows.B).max() < -0.05
    assert summary.loss.mean == pytest.approx((rows.B - rows.A).mean())


def test_the_likeliest_scenario_of_a_gaussian_circuit_is_the_regression():
    model, weights = of_returns(random_circuit("pairs", 3)), np.array([0.5, 0.5, 0])
    moves = stressed(model, "0.5*A+0.5*B<-3", shots=10, units="standard").summary.likeliest.moves
    slopes = model.circuit.correlation() @ weights
    assert np.allclose(moves, -3 * slopes / (weights @ slopes))


@pytest.mark.parametrize("weights", [[0.9, 0.1], [0.5, 0.5], [1, -1]])
def test_the_likeliest_scenario_is_the_highest_peak_along_the_events_edge(weights):
    model = of_returns(market_and_jumps([[1, 1.1], [1, 0]]))
    stress = stressed(model, "portfolio<-0.2", shots=500, weights=np.array(weights))

    def edge(second):
        first = np.log1p((-0.2 - weights[1] * np.expm1(second)) / weights[0])
        return np.column_stack([first, second])

    grid = np.linspace(-0.5, 0.2, 1401)
    near = grid[model.log_density(edge(grid)).argmax()]
    best = optimize.minimize_scalar(
        lambda second: -model.log_density(edge(second))[0], bounds=(near - 1e-3, near + 1e-3)
    )
    assert np.allclose(stress.summary.likeliest.moves, edge(best.x), 0, 1e-4)
    assert model.log_density(stress.rows).max() < -best.fun


def test_the_default_model_expects_crashes_about_as_often_as_they_came(qpg, shared):
    path = shared / "data" / "five_long.csv"
    qpg("train", path)
    found = given(qpg, "AAPL<-0.08", run=path).json
    assert (found["training_days"]["met"], found["training_days"]["of"]) == (5, 2162)
    assert 2 < 2162 * found["probability"] < 12
    assert given(qpg, "AAPL<-0.20", run=path).json["effective_sample_size"] >= 1000


def test_plain_sampling_imports_nothing_heavy(qpg, prices):
    qpg("train", prices, settings=["circuit.ansatz=pairs"])
    code = (
        "import sys; from qpg_cli.workflows.sample import sample; sample('runs/prices/v001');"
        "print(sorted({'pandas', 'scipy', 'matplotlib'} & sys.modules.keys()))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "[]\n"
