import numpy as np
import pytest
from scipy.spatial.distance import cdist

from qpg_cli.config.train import TrainConfig
from qpg_cli.training.lbfgs import minimise
from qpg_cli.training.losses import MaximumMeanDiscrepancy, MeanSquaredError
from qpg_cli.training.objective import Objective
from qpg_cli.training.problem import Problem
from qpg_cli.training.starts import fixed_start, informed_start, perturbed
from tests.support.markets import random_correlation


def problem(target, ansatz="pairs", kappa=0, transmission=1, angles=(0, np.pi)):
    per_mode = [np.full(len(target), value, float) for value in (kappa, transmission)]
    return Problem(target, ansatz, *per_mode, (0, 1.5), angles)


def test_mmd_is_the_sum_over_all_pairs_of_rows():
    generated, target = random_correlation(6, 1), random_correlation(6, 2)

    def kernel(a, b):
        return np.exp(-0.7 * cdist(a, b, "sqeuclidean")).mean()

    plain = kernel(generated, generated) + kernel(target, target) - 2 * kernel(generated, target)
    assert MaximumMeanDiscrepancy(target, 0.7).value(generated) == pytest.approx(plain, 1e-12)


@pytest.mark.parametrize("ansatz", ["pairs", "single"])
@pytest.mark.parametrize("loss", [MeanSquaredError, lambda t: MaximumMeanDiscrepancy(t, 0.7)])
def test_the_gradient_matches_central_differences(ansatz, loss):
    target = random_correlation(5)
    lossy = problem(target, ansatz, [0.1, 0, 0.3, -0.2, 0.05], [1, 0.5, 0.9, 0.7, 0.8])
    objective = Objective(lossy, loss(target))
    point = perturbed(objective, fixed_start(objective, 0.6), 0)
    _, correlation, gradient = objective.evaluate(point, True)
    differences = [
        objective.evaluate(point + step, False)[0] - objective.evaluate(point - step, False)[0]
        for step in 1e-6 * np.eye(len(point))
    ]
    assert np.allclose(gradient, np.array(differences) / 2e-6, 0, 1e-8)
    assert np.allclose(correlation, objective.circuit(point).correlation(), 0, 1e-14)


def test_starts_follow_appendix_c():
    objective = Objective(problem(np.eye(20)), MeanSquaredError(np.eye(20)))
    start = fixed_start(objective, 0.7)
    assert start.tolist() == [0] * 20 + [0.7] * 10 + [np.pi / 4] * 190
    offsets = np.abs(perturbed(objective, start, 0) - start)
    assert 0.05 < offsets[20:30].max() <= 0.1 < 0.29 < offsets.max() <= 0.3


@pytest.mark.parametrize("ansatz", ["pairs", "single"])
def test_the_informed_start_has_the_strongest_pairs_in_the_users_order(ansatz):
    target = np.eye(5)
    target[0, 3] = target[3, 0] = -0.8
    target[1, 4] = target[4, 1] = 0.5
    objective = Objective(problem(target, ansatz), MeanSquaredError(target))
    start = objective.circuit(informed_start(objective.problem))
    assert np.allclose(start.correlation(), target, 0, 1e-12)


@pytest.mark.parametrize("gradient", ["analytic", "finite-difference"])
@pytest.mark.parametrize("kind", ["fixed", "informed"])
def test_the_best_restart_converges_within_the_bounds(gradient, kind):
    settings = TrainConfig(gradient=gradient, init={"kind": kind}, seeds=[0, 1, 2])
    target = random_correlation(4)
    fit = minimise(problem(target), settings)
    assert [restart.name for restart in fit.restarts] == [kind, "seed-0", "seed-1", "seed-2"]
    assert fit.status == "converged"
    mse = np.mean((fit.circuit.correlation() - target) ** 2)
    assert mse == pytest.approx(min(restart.mse_full for restart in fit.restarts))
    assert mse < 1e-7
    assert 0 <= fit.circuit.angles.min() <= fit.circuit.angles.max() <= np.pi


def test_the_cap_and_narrow_bounds_hold_and_a_stall_is_reported():
    settings = TrainConfig(gradient="finite-difference", max_evaluations=50)
    fit = minimise(problem(random_correlation(5), angles=(0.1, 0.5)), settings)
    assert len(fit.restarts[0].trace) == 50
    assert 0.1 <= fit.circuit.angles.min() <= fit.circuit.angles.max() <= 0.5
    assert fit.status == "stalled"
    assert "evaluation cap" in fit.notes[0]


def test_restarts_do_not_depend_on_the_number_of_workers():
    fits = [minimise(problem(random_correlation(4)), TrainConfig(seeds=[0, 1]), j) for j in (1, 2)]
    for alone, shared in zip(fits[0].restarts, fits[1].restarts, strict=True):
        assert np.array_equal(alone.trace, shared.trace)
