import json
import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import integrate, stats
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import cross_val_score

from qpg_cli import PhotonicGenerator
from qpg_cli.errors import InputError
from qpg_cli.workflows.train import train
from tests.support.markets import price_table

PRICES = price_table(400, tail=4)
RETURNS = PRICES.pct_change().dropna()


@pytest.fixture(scope="module")
def fitted():
    return PhotonicGenerator(random_state=0).fit(RETURNS)


def test_samples_are_labelled_simple_returns_of_the_datas_scale(fitted):
    drawn = fitted.sample(200_000)
    assert list(drawn.columns) == list("ABC")
    assert fitted.model_.circuit.ansatz == "tails"
    logs = np.log1p(drawn)
    assert np.allclose(logs.std(), np.log1p(RETURNS).std(), 0.03)
    assert np.allclose(logs, fitted.model_.sample(200_000, np.random.default_rng(0)))
    assert not list(Path().iterdir())


def test_scores_are_a_density_of_simple_returns():
    wild = 4 * RETURNS[["A"]]
    generator = PhotonicGenerator(ansatz="single").fit(wild)
    grid = np.linspace(-0.5, 1, 2000)
    density = np.exp(generator.score_samples(pd.DataFrame({"A": grid})))
    logs = np.log1p(wild["A"])
    assert np.allclose(density, stats.lognorm(logs.std(), -1, np.exp(logs.mean())).pdf(grid))
    assert integrate.trapezoid(density, grid) == pytest.approx(1, abs=1e-4)


def test_columns_are_matched_by_name_and_shapes_are_checked(fitted):
    rows, model = RETURNS[:5], fitted.model_
    assert np.array_equal(
        fitted.score_samples(rows[list("CAB")].assign(Z=1)), fitted.score_samples(rows)
    )
    assert np.array_equal(model.log_density(rows[list("BCA")]), model.log_density(rows.to_numpy()))
    for bad, word in (
        (rows[["A"]], "'B'"),
        (rows.to_numpy()[:, :1], "3 assets"),
        (rows["A"], "'A'"),
    ):
        with pytest.raises(InputError, match=word):
            model.log_density(bad)
    with pytest.raises(InputError, match="above -1"):
        fitted.score_samples(rows * 1000)


def test_scikit_learn_can_clone_pickle_and_cross_validate(fitted):
    twin = clone(fitted)
    assert twin.get_params() == fitted.get_params()
    with pytest.raises(NotFittedError):
        twin.sample(1)
    assert pickle.loads(pickle.dumps(fitted)).sample(5).equals(fitted.sample(5))
    heavy, normal = (
        cross_val_score(g, RETURNS, cv=2) for g in (twin, PhotonicGenerator(ansatz="pairs"))
    )
    assert heavy.mean() > normal.mean() + 0.1


@pytest.mark.parametrize(("kind", "table"), [("prices", PRICES), ("returns", RETURNS)])
def test_it_trains_what_the_command_line_trains(qpg, kind, table):
    table.to_csv("table.csv")
    run = qpg("train", "table.csv", "--json", settings=[f"data.kind={kind}"]).json["run"]
    saved = PhotonicGenerator(kind=kind).fit(table).save("runs")
    ours, theirs = (json.loads(Path(r, "parameters.json").read_text()) for r in (saved, run))
    assert ours == theirs
    assert qpg("sample", saved, "-n", 5).status == 0


def test_any_run_loads_and_can_be_saved_and_fitted_again(qpg, prices):
    settings = ["circuit.kappa=1e-4", "circuit.bounds.squeezing=[0,1.5]", "evaluate.weights={A: 1}"]
    run = qpg("train", prices, "--json", settings=settings).json["run"]
    loaded = PhotonicGenerator.load(run)
    assert (loaded.kind, loaded.ansatz, loaded.kappa) == ("prices", "pairs", (1e-4,))
    assert clone(loaded).fit(price_table()).sample(3).equals(loaded.sample(3))
    assert PhotonicGenerator.load(loaded.save("more")).sample(3).equals(loaded.sample(3))


def test_arrays_and_numbered_columns_keep_their_order():
    frame = RETURNS.set_axis([7, 3, 5], axis=1)
    numbered = PhotonicGenerator(ansatz="pairs").fit(frame)
    assert list(numbered.sample(1).columns) == [7, 3, 5]
    bare = PhotonicGenerator(ansatz="pairs").fit(frame.to_numpy())
    assert bare.score(frame) == numbered.score(frame[[3, 5, 7]])


def test_bad_input_gets_the_command_lines_refusals():
    for generator, table, word in (
        (PhotonicGenerator(), PRICES, "prices"),
        (PhotonicGenerator(), RETURNS.assign(B=0.01), "constant"),
        (PhotonicGenerator(ansatz="tials"), RETURNS, "'tails'"),
        (PhotonicGenerator(settings={"circuit.kapa": 1}), RETURNS, "kappa"),
    ):
        with pytest.raises(InputError, match=word):
            generator.fit(table)
    with pytest.raises(InputError, match="PhotonicGenerator"):
        train(PRICES)


def test_skfolio_optimises_a_portfolio_on_its_samples():
    from skfolio import RiskMeasure
    from skfolio.optimization import MeanRisk
    from skfolio.prior import SyntheticData

    prior = SyntheticData(distribution_estimator=PhotonicGenerator(random_state=0))
    table = RETURNS * [1, 1, 10]
    weights = MeanRisk(risk_measure=RiskMeasure.CVAR, prior_estimator=prior).fit(table).weights_
    assert weights.sum() == pytest.approx(1)
    assert weights[2] < 0.05


def test_the_command_line_starts_without_it_and_a_fit_needs_no_store():
    script = """
import sys
import qpg_cli.cli.app
assert not {"sklearn", "pandas", "numpy"} & sys.modules.keys()
for name in [name for name in sys.modules if name.startswith("qpg_cli")]:
    del sys.modules[name]
from qpg_cli import PhotonicGenerator
PhotonicGenerator().fit([[0.01, 0.02], [0.0, -0.01], [-0.02, 0.01], [0.03, 0.0]]).sample(2)
assert not {"qpg_cli.store", "qpg_cli.reporting"} & sys.modules.keys()
"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_later_prices_are_followed_once_each_wherever_they_start():
    generator = PhotonicGenerator(kind="prices", memory=True, random_state=0).fit(PRICES[:300])
    prices = PRICES[:303].copy()
    prices.iloc[300:] *= 0.9
    whole = generator.forecast(later=prices, n_samples=100).volatility
    assert (whole > 1.5 * generator.forecast(n_samples=100).volatility).all()
    as_text = prices.set_axis(prices.index.astype(str))
    for later in (prices[300:], prices[299:], prices.values[300:], as_text[297:]):
        np.testing.assert_allclose(generator.forecast(later=later, n_samples=100).volatility, whole)
    with pytest.raises(InputError, match="rows are missing"):
        generator.forecast(later=PRICES[320:])
    with pytest.raises(InputError, match="Pass prices"):
        generator.forecast(later=RETURNS[299:])


def test_later_prices_are_read_as_the_fitted_ones():
    generator = PhotonicGenerator(kind="prices", ansatz="pairs", random_state=0).fit(PRICES[:300])
    later = PRICES[300:]
    slipped, blank = later.copy(), later.astype("Float64")
    slipped.iloc[50, 0], blank.iloc[50, 0] = 100 * later.iloc[50, 0], pd.NA
    assert generator.score(slipped) == generator.score(blank)
    weekends = later.asfreq("D").assign(A=later["A"].asfreq("D").interpolate())
    assert generator.score(weekends) == generator.score(later[::-1]) == generator.score(later)
    with pytest.raises(InputError, match="splits"):
        generator.forecast(later=later[:1] / [4, 1, 1])
    generator.set_params(settings={"data.splits": "adjust"})
    split = later.assign(A=later["A"] * np.where(np.arange(len(later)) < 50, 4, 1))
    assert generator.score(split) == pytest.approx(generator.score(later))


def test_later_rows_may_hold_their_dates_in_a_column():
    generator = PhotonicGenerator(memory=True, random_state=0).fit(RETURNS[:300])
    overlapping = RETURNS[250:]
    by_index, by_column = (
        generator.forecast(later=rows, n_samples=1000)
        for rows in (overlapping, overlapping.reset_index())
    )
    assert by_column.var_99 == by_index.var_99
