"""`qpg forecast`, and the other commands on a run with memory."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from qpg_cli import PhotonicGenerator
from qpg_cli.errors import InputError
from qpg_cli.reporting.forecast_report import ForecastReport
from qpg_cli.workflows.forecast import forecast
from qpg_cli.workflows.references import open_run
from tests.support.clustered import clustered_prices

PRICES = clustered_prices()
AS_OF, LAST = (str(PRICES.index[row].date()) for row in (399, -1))
WEIGHTS = np.array([0.5, 0.7, -0.2])


@pytest.fixture(scope="module")
def first(tmp_path_factory):
    """The summary of a forecast that trains on the first 400 prices."""
    folder = tmp_path_factory.mktemp("forecast")
    PRICES.to_csv(folder / "all.csv")
    weights = [f"evaluate.weights={WEIGHTS.tolist()}", "sample.shots=4000"]
    return forecast(folder / "all.csv", weights, folder, AS_OF).summary


@pytest.fixture(autouse=True)
def without_pictures(monkeypatch, first):
    """Drawing is most of a forecast's time, and `first` has done it."""
    monkeypatch.setattr(ForecastReport, "sections", lambda _: [])
    PRICES.to_csv("all.csv")


def test_a_config_trains_up_to_the_day_and_writes_a_page(first):
    assert (first["as_of"], first["training_span"]["end"], first["horizon"]) == (AS_OF, AS_OF, 1)
    assert sum(first["es_contributions"].values()) == pytest.approx(first["es_975"])
    assert first["es_contributions"]["C"] < 0 < first["var_95"] < first["var_99"] < first["es_99"]
    returns = np.log(PRICES[:400]).diff()
    assert first["long_run_volatility"] == pytest.approx(returns.std().to_dict())
    assert Path(first["report"]).read_text().count("data:image/png") == 3


def test_later_prices_change_nothing(qpg, first):
    changed = PRICES.copy()
    changed[400:] *= np.exp(np.random.default_rng(0).normal(0, 0.05, (100, 3)))
    changed.to_csv("changed.csv")
    settings = [f"evaluate.weights={WEIGHTS.tolist()}", "sample.shots=4000"]
    for source in (["changed.csv"], [first["run"], "--on", "changed.csv"]):
        found = qpg("forecast", *source, "--as-of", AS_OF, "--json", settings=settings).json
        assert (found["var_99"], found["es_975"]) == (first["var_99"], first["es_975"])


def test_a_run_follows_new_prices_however_they_are_cut(qpg, first):
    PRICES[400:].to_csv("new.csv")
    (2 * PRICES[390:]).to_csv("rebased.csv")
    whole, *others = (
        qpg("forecast", first["run"], "--on", file, "--json").json
        for file in ("all.csv", "new.csv", "rebased.csv")
    )
    day = open_run(first["run"], "runs").model.after(np.log(PRICES).diff()[400:])
    assert (whole["run"], whole["as_of"]) == (first["run"], LAST)
    np.testing.assert_allclose(list(whole["volatility"].values()), day.scale * day.raw_deviation)
    assert all(other["var_99"] == pytest.approx(whole["var_99"]) for other in others)
    assert whole["report"] != first["report"]


def test_the_files_hold_the_scenarios_behind_the_figures(qpg, first):
    options = ("--horizon", 5, "--out", "sums.csv", "--paths", "paths.csv", "--units", "simple")
    found = qpg("forecast", first["run"], *options, "--json").json
    sums, paths = pd.read_csv("sums.csv"), pd.read_csv("paths.csv", index_col=["path", "step"])
    np.testing.assert_allclose((1 + paths).groupby("path").prod() - 1, sums, atol=1e-12)
    losses = np.sort(-sums @ WEIGHTS)
    assert (found["var_99"], found["es_975"]) == pytest.approx((losses[-40], losses[-100:].mean()))
    assert 1.7 < found["var_99"] / first["var_99"] < 3


def test_a_condition_holds_on_the_first_day_only(qpg, first):
    options = ("--horizon", 3, "--given", "A<-0.06", "--paths", "paths.npy", "-n", 1000)
    assert 0 < qpg("forecast", first["run"], *options, "--json").json["probability"] < 0.01
    paths = np.load("paths.npy")
    assert paths.shape == (1000, 3, 3)
    assert paths[:, 0, 0].max() < -0.06 < np.median(paths[:, 1, 0])
    assert paths[:, 1, 0].std() > 1.3 * first["volatility"]["A"]


def test_hindsight_and_long_run_averages_are_labelled(qpg, first):
    early = qpg("forecast", first["run"], "--as-of", "2020-12-01", "--json")
    assert early.json["in_sample"] and "hindsight" in early.stderr
    plain = qpg("forecast", "all.csv", settings=["circuit.ansatz=pairs", "circuit.memory=false"])
    assert "Long-run average risk" in plain.stdout


def test_other_commands_name_their_day(qpg, first):
    for command, *options in (["sample"], ["export", "--out", "x.py"], ["verify"], ["explain"]):
        found = qpg(command, first["run"], *options, "--json").json
        assert found["day"] == f"the day after {AS_OF}"
    assert found["memory"]["market_fall"]["half_life"] > 1


def test_evaluate_scores_each_row_given_all_earlier_ones(qpg, first):
    PRICES[380:].to_csv("new.csv")
    found = qpg("evaluate", first["run"], "--on", "new.csv", "--json").json
    scores = open_run(first["run"], "runs").model.at_rest().log_density(np.log(PRICES).diff()[1:])
    assert found["log_likelihood"] == pytest.approx(scores[380:].mean())
    assert found["scores"]["training"]["log_likelihood"] == pytest.approx(scores[:399].mean())
    assert "volatility_clustering" not in [finding["kind"] for finding in found["findings"]]


def test_the_estimator_forecasts_as_the_command_does(qpg, first):
    returns = PRICES.pct_change()[1:]
    generator = PhotonicGenerator(memory=True, weights=WEIGHTS, random_state=0).fit(returns[:399])
    assert generator.forecast(n_samples=4000).var_99 == pytest.approx(first["var_99"], rel=0.05)
    followed = qpg("forecast", first["run"], "--on", "all.csv", "--json").json
    for later in (returns[399:], returns[350:]):
        found = generator.forecast(5, later, n_samples=1000)
        assert found.as_of == LAST
        np.testing.assert_allclose(found.volatility, list(followed["volatility"].values()), 0.02)
    np.testing.assert_allclose(
        generator.score_samples(returns)[399:], generator.score_samples(returns[399:])
    )
    assert generator.sample_paths(7, 4).shape == (7, 4, 3)
    with pytest.raises(InputError, match="old to new"):
        generator.score_samples(returns[::-1])


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["matrix.csv", "--set", "data.kind=correlation"], "time order"),
        (["undated.csv", "--set", "data.kind=values"], "time order"),
        (["short.csv"], "Too few rows"),
        (["all.csv", "--as-of", "2031-01-01"], "outside the data"),
        (["all.csv", "--set", "circuit.ansatz=pairs"], "circuit.ansatz: tails"),
        (["RUN", "--as-of", LAST], "outside the data"),
        (["RUN", "--as-of", "soon"], "one day"),
        (["RUN", "--on", "late.csv"], "rows are missing"),
        (["RUN", "--on", "split.csv"], "adjusted otherwise"),
        (["RUN", "--on", "all.csv", "--out", "all.csv"], "an input"),
        (["RUN", "--out", "x.csv", "--paths", "x.csv"], "two files"),
        (["RUN", "--horizon", 0], "horizon"),
        (["RUN", "-n", 10**9], "shots"),
    ],
)
def test_refusals(qpg, first, arguments, words):
    PRICES.corr().to_csv("matrix.csv")
    PRICES.to_csv("undated.csv", index=False)
    for name, table in {
        "short": PRICES[:60],
        "late": PRICES[450:],
        "split": PRICES[400:] / 2,
    }.items():
        table.to_csv(f"{name}.csv")
    assert qpg("forecast", *(first["run"] if a == "RUN" else a for a in arguments)).refused(words)


def test_weights_in_money_give_losses_in_money(qpg, first):
    settings = [f"evaluate.weights={(1e6 * WEIGHTS).tolist()}"]
    shown = qpg("forecast", first["run"], settings=settings).stdout
    assert f" {1e6 * first['var_99']:,.0f} " in shown
    assert f" {first['volatility']['A']:.2%} " in shown


def test_moves_that_could_not_be_followed_are_named(first):
    prices = PRICES.drop(PRICES.index[420:440])
    prices.iloc[-30:, 1] = np.nan
    prices.to_csv("holes.csv")
    notes = " ".join(forecast(first["run"], on="holes.csv").notes)
    assert "'B' has no move in the last 30 " in notes
    assert f"No moves are known between {PRICES.index[419].date()}" in notes
    assert not forecast(first["run"], on="all.csv").notes
