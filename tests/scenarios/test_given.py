import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import integrate, stats

from qpg_cli.risk.conditions.event import Event
from qpg_cli.risk.conditions.truncated_normal import TruncatedNormal
from tests.support.markets import price_table, random_correlation

RETURNS = np.log(price_table()).diff().dropna()


def given(qpg, *conditions, units="data", shots=20_000):
    words = [word for condition in conditions for word in ("--given", condition)]
    return qpg(
        "sample", "prices", *words, "--units", units, "-n", shots, "--out", "given.npy", "--json"
    )


@pytest.mark.parametrize("settings", [[], ["circuit.kappa=0.1", "circuit.transmission=0.9"]])
@pytest.mark.parametrize(
    ("units", "size"), [("data", 0.01), ("simple", 0.01), ("standard", 1), ("raw", 1)]
)
def test_draws_follow_the_plain_samples_that_meet_the_conditions(
    qpg, prices, settings, units, size
):
    qpg("train", prices, settings=settings)
    qpg("sample", prices, "-n", 300_000, "--seed", 7, "--units", units, "--out", "plain.npy")
    plain = np.load("plain.npy")
    met = plain[(plain[:, 2] < -size / 2) & (plain[:, 0] > -size) & (plain[:, 0] < size)]
    summary = given(qpg, f"C<{-size / 2}", f"A > {-size}", f"A<={size}", units=units).json
    drawn = np.load("given.npy")
    assert drawn.shape == (20_000, 3)
    assert drawn[:, 2].max() < -size / 2
    assert abs(drawn[:, 0]).max() < size
    for direction in [*np.eye(3), [1, -1, 1], [0, 1, 1]]:
        assert stats.ks_2samp(drawn @ direction, met @ direction, method="asymp").pvalue > 1e-3
    error = np.hypot(summary["probability_standard_error"], np.sqrt(len(met)) / len(plain))
    assert summary["probability"] == pytest.approx(len(met) / len(plain), abs=4 * error)
    assert 0 < summary["probability_standard_error"] < 0.01 * summary["probability"]


def test_a_gaussian_circuit_draws_a_ten_sigma_event(qpg, prices):
    qpg("train", prices)
    summary = given(qpg, f"B<{RETURNS.B.mean() - 10 * RETURNS.B.std()}").json
    assert summary["probability"] == pytest.approx(stats.norm.cdf(-10), 1e-8, 0)
    assert summary["probability_standard_error"] == 0
    drawn = (np.load("given.npy") - RETURNS.mean().to_numpy()) / RETURNS.std().to_numpy()
    cut, slopes = stats.truncnorm(-np.inf, -10), RETURNS.corr().B.to_numpy()
    assert stats.kstest(drawn[:, 1], cut.cdf).pvalue > 0.01
    assert np.allclose(drawn.mean(axis=0), slopes * cut.mean(), 0, 0.03)
    assert np.allclose(drawn.var(axis=0), 1 - slopes**2 * (1 - cut.var()), 0.05, 0)


def test_the_probability_of_thirty_joint_falls_is_the_one_factor_integral():
    loading, count = np.sqrt(0.4), 30
    covariance = loading**2 + (1 - loading**2) * np.eye(count)
    box = TruncatedNormal(covariance, np.full(count, -np.inf), np.full(count, -3.0))
    _, odds = box.propose(20_000, np.random.default_rng(0))
    factor = np.linspace(-14, 0, 2001)
    each = stats.norm.cdf((-3 - loading * factor) / np.sqrt(1 - loading**2))
    exact = integrate.simpson(stats.norm.pdf(factor) * each**count, x=factor)
    assert exact < 1e-10
    assert np.exp(box.log_bound) * odds.mean() == pytest.approx(exact, 0.02, 0)


@pytest.mark.parametrize("seed", range(10))
def test_odds_never_pass_one_which_is_what_makes_the_draws_exact(seed):
    rng = np.random.default_rng(seed)
    lower = rng.normal(0, 2, 6)
    upper = lower + rng.choice([0.01, 1, np.inf], 6)
    points, odds = TruncatedNormal(random_correlation(6, seed), lower, upper).propose(2000, rng)
    assert ((points > lower) & (points < upper)).all()
    assert 0.1 < odds.mean() <= odds.max() <= 1 + 1e-6


@pytest.mark.parametrize(
    "name", ["BTC-USD", "^GSPC", "EURUSD=X", "<b>", "a>1", "two\nlines", " x "]
)
def test_any_name_can_take_a_condition(name):
    event = Event.parse([f"{name}<-1e-2"], ["A", name], "data")
    assert (event.columns.tolist(), event.upper.tolist()) == ([1], [-0.01])


@pytest.mark.parametrize(
    ("conditions", "word"),
    [
        (["A<-0.01", "A>0.01"], "contradicts"),
        (["a<0"], "Did you mean 'A'"),
        (["A=0"], "< or >"),
        (["A<-5%"], "plain number"),
        (["A<nan"], "plain number"),
        (["-1<A<0"], "its own --given"),
        (["A<-50"], "too rare"),
        (["A<-0.4", "B>0.4"], "too rare"),
    ],
)
def test_bad_conditions_get_one_message_and_write_nothing(qpg, prices, conditions, word):
    qpg("train", prices)
    assert given(qpg, *conditions).refused(word)
    assert not Path("given.npy").exists()


def test_a_kerr_circuit_says_how_many_rows_a_rare_event_allows(qpg, prices, monkeypatch):
    monkeypatch.setattr("qpg_cli.risk.conditions.conditional._PILOT_VALUES", 10**6)
    qpg("train", prices, settings=["circuit.kappa=1e-5"])
    assert given(qpg, "A<-4", units="standard", shots=10**6).refused("too rare", "at most -n")
    assert given(qpg, "A<-9", units="standard").refused("too rare", "0 of")
    assert given(qpg, "A<-1", units="simple").refused("cannot happen")
    assert given(qpg, "A<-4", units="standard", shots=30).json["probability"] < 1e-4


def test_conditional_samples_never_take_the_place_of_the_plain_ones(qpg, prices):
    run = Path(qpg("train", prices, "--json").json["run"])
    path = Path(qpg("sample", run, "--given", "A<-0.02", "--json").json["samples"])
    assert json.loads(path.with_suffix(".json").read_text())["given"] == ["A<-0.02"]
    assert qpg("sample", run, "--json").json["samples"] == str(run / "samples.csv")
    assert pd.read_csv(run / "samples.csv").A.max() > 0 > pd.read_csv(path).A.max()


def test_plain_sampling_imports_nothing_heavy(qpg, prices):
    qpg("train", prices)
    code = (
        "import sys; from qpg_cli.workflows.sample import sample; sample('runs/prices/v001');"
        "print(sorted({'pandas', 'scipy', 'matplotlib'} & sys.modules.keys()))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "[]\n"
