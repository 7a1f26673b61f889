import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from qpg_cli.datasets.moments import estimate_moments
from qpg_cli.evaluation.marginals import distances, sorted_columns
from qpg_cli.families.driven.fit import fit_tails
from qpg_cli.families.driven.search import Posterior
from qpg_cli.model import Model
from qpg_cli.optics.gates import gate_list
from qpg_cli.risk.baselines import fit_normal, fit_student
from qpg_cli.risk.shortfall import portfolio_risk
from qpg_cli.store.trained import TrainedRun
from qpg_cli.training.problem import Problem
from tests.support.markets import correlation_in, factor_returns, price_table

TAILS = "circuit.ansatz=tails"


def fitted(rows):
    modes, target = rows.shape[1], np.atleast_2d(np.corrcoef(rows.T))
    fit = fit_tails(Problem(target, "tails", np.zeros(modes), np.ones(modes), (0, 5)), rows)
    assert np.abs(fit.circuit.correlation() - target).max() < 1e-10
    return Model.matching(
        fit.circuit, tuple(map(str, range(modes))), "returns", estimate_moments(rows)
    ), fit


def gain(model, training, rows):
    return np.mean(model.log_density(rows) - fit_normal(training).log_density(rows))


def shortfall_error(model, rows):
    drawn = model.sample(400_000, np.random.default_rng(0))
    return portfolio_risk(drawn, True).es[1] / portfolio_risk(rows, True).es[1] - 1


def log_returns(path, assets=None):
    return np.log(pd.read_csv(path, index_col=0).iloc[:, :assets]).diff().to_numpy()[1:]


@pytest.fixture
def train(qpg, tmp_path):
    price_table(tail=4).to_csv(tmp_path / "heavy.csv")
    return lambda *settings: qpg("train", "heavy.csv", "--json", settings=[TAILS, *settings])


def circuit_of(result):
    return TrainedRun.open(Path(result.json["run"])).model.circuit


@pytest.mark.parametrize("kappa", [None, np.full(3, 0.002)])
def test_the_gradient_is_the_slope_in_every_parameter(kappa):
    rows = factor_returns(200, 3, tail=4)
    standard = (rows - rows.mean(axis=0)) / rows.std(axis=0, ddof=1)
    posterior = Posterior(standard, np.corrcoef(rows.T), 1.5, 1, kappa)
    point = np.random.default_rng(0).normal(0, 0.3, len(posterior.prior.precision.flat()))

    def loss(at):
        gained, penalty, _ = posterior.evaluate(at)
        return penalty - gained

    slopes = [
        (loss(point + step) - loss(point - step)) / 2e-6 for step in 1e-6 * np.eye(len(point))
    ]
    assert posterior.evaluate(point)[2] == pytest.approx(slopes, rel=1e-3, abs=1e-3)


def test_it_nears_the_true_model_of_heavy_tails_and_reports_its_exact_gain():
    rows, held = np.split(factor_returns(4000, 4, tail=4), 2)
    model, fit = fitted(rows)
    assert gain(model, rows, held) > gain(fit_student(rows), rows, held) - 0.03 > 0.4
    assert fit.details["gain_over_normal"] == pytest.approx(gain(model, rows, rows))
    assert -fit.restarts[0].trace[-1, 0] == pytest.approx(gain(model, rows, rows), abs=0.003)
    assert abs(shortfall_error(model, rows)) < 0.1
    drawn = model.sample(400_000, np.random.default_rng(0))
    assert drawn.std(axis=0) == pytest.approx(rows.std(axis=0), rel=0.01)


def test_it_finds_the_one_asset_that_jumps():
    rng = np.random.default_rng(0)
    rows = np.column_stack([rng.normal(size=(2000, 2)), rng.standard_t(3, 2000)])
    drawn = pd.DataFrame(fitted(rows)[0].sample(200_000, rng))
    assert drawn.kurt()[:2].max() < 0.5
    assert drawn.kurt()[2] > 5


@pytest.mark.parametrize(("count", "assets", "worst"), [(1000, 4, -0.02), (60, 10, -0.1)])
def test_normal_rows_are_not_overfitted(count, assets, worst):
    rows, held = np.split(factor_returns(count + 1000, assets), [count])
    assert gain(fitted(rows)[0], rows, held) > worst


@pytest.mark.parametrize(("count", "assets"), [(3, 1), (3, 2), (9, 8), (300, 1)])
def test_one_asset_and_the_fewest_rows(count, assets):
    rows = factor_returns(count, assets, tail=4)
    assert np.isfinite(fitted(rows)[0].log_density(rows)).all()


def test_tied_rows_and_a_wild_one():
    rows = factor_returns(600, 3, tail=4)
    rows[::2, 0], rows[7, 1] = 0, 50
    assert gain(fitted(rows)[0], rows, rows) > 1


def test_the_search_cannot_hide_an_outlier_past_its_tables():
    _, fit = fitted(np.random.default_rng(0).standard_cauchy((3000, 4)))
    searched = -fit.restarts[0].trace[-1, 0]
    assert fit.details["gain_over_normal"] == pytest.approx(searched, abs=0.1)


def test_the_stored_config_trains_again_to_the_same_parameters(qpg, train):
    first = train("train.method=lbfgs", "train.gamma=2").json
    assert first["max_residual"] < 1e-12
    assert first["fit"]["method"] == "likelihood"
    assert first["fit"]["unused"] == ["train.method", "train.gamma"]
    again = qpg("train", Path(first["run"]) / "config.yaml", "--json").json
    stored = [(Path(run["run"]) / "parameters.json").read_text() for run in (first, again)]
    assert stored[0] == stored[1]
    assert min(json.loads(stored[0])["kappa"]) > 0


@pytest.mark.parametrize("kappa", [[0, 0, 0], [0.002, -0.001, 0.3]])
def test_a_given_kappa_is_held(train, kappa):
    result = train(f"circuit.kappa={kappa}")
    assert circuit_of(result).kappa.tolist() == kappa
    assert result.json["max_residual"] < 1e-12


def test_bounds_hold_for_every_gate(train):
    result = train("circuit.bounds.squeezing=[0, 0.7]", "circuit.bounds.beamsplitter=[-1, 2.2]")
    gates = list(gate_list(circuit_of(result)))
    assert max(abs(gate.value) for gate in gates if "squeeze" in gate.kind) <= 0.7
    assert all(-1 <= gate.value <= 2.2 for gate in gates if gate.kind == "beamsplitter")
    assert result.json["max_residual"] < 1e-12


@pytest.mark.parametrize(("most", "share"), [(5, 0.1), (2, 0.4)])
def test_loss_is_made_up_for_and_no_lossless_gain_is_reported(train, most, share):
    result = train("circuit.transmission=[0.5, 0.9, 0.7]", f"circuit.bounds.squeezing=[0, {most}]")
    circuit, fit = circuit_of(result), result.json["fit"]
    assert circuit.transmission.tolist() == [0.5, 0.9, 0.7]
    assert circuit.correlation() == pytest.approx(correlation_in("heavy.csv"), abs=1e-12)
    noise = np.linalg.solve(circuit.covariance(), np.diag(1 - circuit.transmission))
    assert np.linalg.eigvals(noise).real.max() == pytest.approx(fit["loss_noise_share"])
    assert fit["loss_noise_share"] <= share + 1e-9
    assert np.abs(circuit.linear_map.settings.squeezing).max() <= most
    assert "gain_over_normal" not in fit
    assert "without loss" in fit["notes"][0]


@pytest.mark.parametrize(
    ("setting", "words"),
    [
        ("circuit.bounds.squeezing=[0, 0.15]", ["needs squeezing of r", "r = 0.15"]),
        ("circuit.bounds.squeezing=[0.5, 2]", ["circuit.bounds.squeezing", "from 0"]),
        ("circuit.bounds.beamsplitter=[0, 1]", ["circuit.bounds.beamsplitter"]),
        ("circuit.transmission=1e-6", ["circuit.transmission"]),
        ("data.end=2020-01-09", ["more observations than assets", "3 for 3"]),
    ],
)
def test_what_cannot_be_honoured_is_refused(train, setting, words):
    assert train(setting).refused(*words)


def test_a_matrix_and_a_repeated_asset_are_refused(qpg):
    table = price_table()
    table.assign(D=2 * table["A"]).to_csv("twins.csv")
    assert qpg("train", "twins.csv", settings=[TAILS]).refused("singular", "data.assets")
    table.corr().to_csv("matrix.csv")
    result = qpg("train", "matrix.csv", settings=[TAILS, "data.kind=correlation"])
    assert result.refused("fitted to rows")


@pytest.mark.parametrize(
    ("file", "assets", "to_beat"),
    # The vine's gains, from benchmarks/tails.py; on five assets, 95% of it.
    [("five_long.csv", 5, 0.4933), ("twenty_long.csv", 20, 2.622), ("wide.csv.gz", 50, 9.437)],
)
def test_held_out_likelihood_and_shortfall_on_real_returns(shared, file, assets, to_beat):
    returns = log_returns(shared / "data" / file, assets)
    trains = np.arange(len(returns)) % 10 < 7
    model, _ = fitted(returns[trains])
    assert gain(model, returns[trains], returns[~trains]) > to_beat
    assert abs(shortfall_error(model, returns[trains])) < 0.1


def test_the_papers_175_days(shared):
    rows = log_returns(shared / "data" / "five.csv")[:175]
    drawn = fitted(rows)[0].sample(10_000, np.random.default_rng(0))
    found = distances(sorted_columns(rows), sorted_columns(drawn), 50)
    assert found.tvd.mean() <= 0.12
    assert found.ks.mean() <= 0.06
