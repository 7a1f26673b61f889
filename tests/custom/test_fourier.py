"""Figures by Fourier inversion, against samples and densities of circuits that have both."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from qpg_cli.config.schema import Config
from qpg_cli.datasets.dataset import Dataset
from qpg_cli.datasets.moments import Moments, estimate_moments
from qpg_cli.evaluation.fourier import PairDistribution
from qpg_cli.evaluation.fourier_risk import fourier_figures
from qpg_cli.evaluation.mmd import elliptical_characteristic, fit_mixture
from qpg_cli.evaluation.statistics import ScoringSetup, sample_statistics
from qpg_cli.families.fitting import fit_model
from qpg_cli.model import Model
from qpg_cli.risk.baselines import Elliptical
from qpg_cli.sweeps.scores import cell_scores
from qpg_cli.training.characteristic import empirical_characteristic, filled
from tests.support.custom import DEFAULT, random_custom


@pytest.mark.parametrize(
    ("kind", "weights"),
    [("returns", [0.2] * 5), ("returns", [1, -1, 0.5, 0, -0.5]), ("values", [1, 2, 0, 0, -1])],
)
def test_risk_with_no_samples_is_that_of_samples(kind, weights):
    """Returns of 12% a row, at which a portfolio is far from linear in their logs."""
    correlation = 0.5 + 0.5 * np.eye(5)
    circuit = random_custom("squeeze displace kerr mesh", 5, size=0.6).matching(correlation)
    moments = Moments(np.full(5, 0.01), np.linspace(0.08, 0.16, 5), correlation)
    model = Model.matching(circuit, tuple("ABCDE"), kind, moments)
    samples = model.sample(400_000, np.random.default_rng(0))
    scoring = ScoringSetup.of(
        samples[:5000], model.is_of_returns, np.array(weights, float), moments
    )
    found, expected = fourier_figures(model, scoring), sample_statistics(samples, scoring)
    for name in ("var_95", "var_99", "es_95", "es_99"):
        assert found.figures[name] == pytest.approx(expected[name], rel=0.012)
    for name in ("skewness", "excess_kurtosis"):
        assert found.figures[name] == pytest.approx(expected[name], abs=0.05)
    for name in ("joint_lower_tail_5", "joint_lower_tail_1"):
        assert found.figures[name] == pytest.approx(expected[name], rel=0.05)
    assert found.gaps == pytest.approx(scoring.gaps(samples), rel=0.005)


def test_a_pair_is_the_exact_density():
    circuit = random_custom(DEFAULT, 2, size=0.7).matching(np.array([[1, -0.8], [-0.8, 1]]))
    first, second = np.linspace(-3, 3, 13), np.linspace(-2, 3, 11)
    points = np.stack(np.meshgrid(first, second, indexing="ij"), -1).reshape(-1, 2)
    expected = np.exp(circuit.log_density(points + circuit.mean()))
    found = PairDistribution.of(circuit, 0, 1).density(first, second)
    assert found.ravel() == pytest.approx(expected, abs=1e-4)


def test_the_baselines_characteristic_functions():
    k = np.linspace(0.1, 3, 9)[:, None]
    s = np.sqrt(3) * 2 * k[:, 0]
    student = Elliptical(np.ones(1), np.full((1, 1), 2.0), degrees=3)
    expected = (1 + s) * np.exp(-s + 1j * k[:, 0])
    assert elliptical_characteristic(student, k) == pytest.approx(expected, abs=3e-4)

    rng = np.random.default_rng(0)
    rows = rng.normal(size=(1500, 2)) @ [[1, 0.5], [0, 2]] + rng.choice([-4, 5], (1500, 1))
    mixture, k = fit_mixture(rows, estimate_moments(rows), rng), rng.normal(0, 0.4, (20, 2))
    assert mixture.characteristic(k) == pytest.approx(empirical_characteristic(rows, k), abs=0.05)
    truth = stats.multivariate_normal(cov=[[1, 0.5], [0.5, 4.25]]).entropy() + np.log(2)
    assert mixture.log_density(rows).mean() == pytest.approx(-truth, abs=0.06)


def test_filled_holes_keep_the_width_and_the_joint_tails():
    rng = np.random.default_rng(0)
    rows = stats.multivariate_t(shape=0.5 + 0.5 * np.eye(6), df=5).rvs(20_000, rng)
    moments = estimate_moments(rows)
    holed = np.where((np.arange(6) == 0) & (rng.random((len(rows), 1)) < 0.6), np.nan, rows)
    whole, found = filled(rows, moments, rng), filled(holed, moments, rng)
    assert found[:, 0].std() == pytest.approx(1, abs=0.04)
    together = [np.corrcoef(np.abs(each[:, :2].T))[0, 1] for each in (whole, found)]
    assert together[1] == pytest.approx(together[0], abs=0.04)


def test_a_sweep_counts_the_breaches_of_a_circuit_with_no_sampler():
    rows = np.random.default_rng(0).standard_normal((400, 5))
    config = Config.model_validate({"name": "t", "data": {"kind": "values", "holdout": 0.5}})
    dataset = Dataset(tuple("ABCDE"), None, rows, "values")
    fitted, circuit = fit_model(config, dataset), random_custom(DEFAULT, 5).matching(np.eye(5))
    model = Model.matching(circuit, dataset.assets, "values", estimate_moments(rows))
    scores = cell_scores(replace(fitted, model=model), dataset, marginals=False)
    assert circuit.sampling is None
    assert scores["var_95"] == pytest.approx(stats.norm.ppf(0.95) / np.sqrt(5), rel=0.15)
    assert scores["breaches_95"] == (-rows[200:].mean(axis=1) > scores["var_95"]).sum() > 0
