"""Fitting, and one step of the paper's optimiser, beside Piquasso under JAX."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import numpy as np
from scipy.optimize import minimize

from benchmarks import inputs
from benchmarks.piquasso_peer import compiled_loss
from benchmarks.timing import Comparison, best_time, best_times
from qpg_cli.training.direct import solve
from qpg_cli.training.losses import MaximumMeanDiscrepancy
from qpg_cli.training.objective import Objective
from qpg_cli.training.problem import Problem
from qpg_cli.training.starts import fixed_start, perturbed
from qpg_cli.training.threads import threads_for
from tests.support.markets import correlation_in, random_correlation

PAPER_MSE = 0.006


def comparisons() -> Iterator[Comparison]:
    yield from _fits(inputs.real_or_generated("twenty.csv", 20, 49))
    for modes in (20, 50):
        yield _step(modes)


def _objective(target: np.ndarray, most_squeezing: float) -> Objective:
    modes = len(target)
    problem = Problem(target, "pairs", np.zeros(modes), np.ones(modes), (0, most_squeezing))
    return Objective(problem, MaximumMeanDiscrepancy(target, 1))


def _fits(path: Path) -> Iterator[Comparison]:
    target = correlation_in(path)
    objective, peer = _objective(target, 2), compiled_loss(target)
    start, bounds = fixed_start(objective, 0.7), objective.bounds()

    def stopping_early(vector: np.ndarray) -> tuple[float, np.ndarray]:
        (value, mse), gradient = peer(vector)
        if mse <= PAPER_MSE:
            raise StopIteration
        return float(value), np.asarray(gradient)

    def peer_fit() -> None:
        with suppress(StopIteration), threads_for(1):
            minimize(stopping_early, start, jac=True, method="L-BFGS-B", bounds=bounds)
            raise RuntimeError("The peer stopped short of the paper's MSE.")

    cold = best_time(peer_fit, 1)
    assert np.mean((solve(objective.problem).circuit.correlation() - target) ** 2) < 1e-20
    ours, warm = best_times(lambda: solve(objective.problem), peer_fit, repeats=10)
    work, name = f"Fit `{path.name}` to an MSE of 1e-20", f"Piquasso + JAX to {PAPER_MSE}"
    yield Comparison(work, f"{name}, with compiling", ours, cold, 500)
    yield Comparison(work, f"{name}, compiled", ours, warm, 10)


def _step(modes: int) -> Comparison:
    target = random_correlation(modes)
    objective, peer = _objective(target, 1.5), compiled_loss(target)
    point = perturbed(objective, fixed_start(objective, 0.35), 0)
    (their_value, _), their_gradient = peer(point)
    value, _, gradient = objective.evaluate(point, True)
    np.testing.assert_allclose(np.r_[value, gradient], np.r_[their_value, their_gradient], 0, 1e-12)
    ours = best_time(lambda: objective.evaluate(point, True), 300)
    theirs = best_time(lambda: np.asarray(peer(point)[1]), 300)
    return Comparison(f"MMD and gradient, N = {modes}", "Piquasso + JAX, compiled", ours, theirs, 2)
