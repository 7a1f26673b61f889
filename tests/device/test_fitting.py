"""Training for a device, and putting a trained circuit on one."""

import json
from pathlib import Path

import numpy as np
import pytest
from scipy.linalg import block_diag

from qpg_cli.config.train import TrainConfig
from qpg_cli.optics.device import Device
from qpg_cli.store.trained import TrainedRun
from qpg_cli.training.device import search
from qpg_cli.training.device.fit import fit_for_device
from qpg_cli.training.device.objective import CorrelationTrial, couples
from qpg_cli.training.device.response import Chip
from qpg_cli.training.direct import solve
from qpg_cli.training.problem import Problem
from tests.support.devices import market_correlation, random_chip, replayed_covariance

FIFTEEN_DB = "circuit.device=bulk"


def problem(target, ansatz="single", squeezing=(0, 5), angles=(0, np.pi), kappa=0.0):
    modes = len(target)
    return Problem(target, ansatz, np.full(modes, kappa), np.ones(modes), squeezing, angles)


def fitted(wanted, device, steps=150):
    return fit_for_device(wanted, device, TrainConfig(max_evaluations=steps))


def circuit_of(result):
    return TrainedRun.open(Path(result.json["run"])).model.circuit


@pytest.mark.parametrize("settings_are", ["aligned", "phased"])
@pytest.mark.parametrize("jitter", [0, 0.1])
def test_derivatives_agree_with_differences(settings_are, jitter, rng):
    chip = Chip.of(random_chip("pairs", 5, Device(0.8, 0.3, jitter, 4), kappa=0.1))
    point, target = rng.uniform(-1, 1, 6 + chip.mesh.splitters), market_correlation(5)

    def at(settings):
        return CorrelationTrial(getattr(chip, settings_are)(settings), target)

    sides = [(at(point + step), at(point - step)) for step in 1e-6 * np.eye(len(point))]
    gradient = [(up.cost - down.cost) / 2e-6 for up, down in sides]
    jacobian = np.array(
        [(up.correlation - down.correlation)[couples(5)] / 2e-6 for up, down in sides]
    )
    assert at(point).gradient() == pytest.approx(gradient, abs=1e-7)
    assert at(point).jacobian() == pytest.approx(jacobian, abs=0.05 if jitter else 1e-7)


@pytest.mark.parametrize("ansatz", ["pairs", "single"])
@pytest.mark.parametrize(
    ("modes", "device", "kappa"),
    [
        (1, Device(1, 0.2), 0),
        (2, Device(1, 0.2, 0.05), 0),
        (5, Device(0.9, 0.2, 0.02), 0),
        (5, Device(0.9, 0.1), 0.005),
        (4, Device(1, 0.2, 0, 6), 0),
    ],
)
def test_a_fit_is_exact_where_the_chip_allows(ansatz, modes, device, kappa):
    target = np.atleast_2d(market_correlation(modes))
    fit = fitted(problem(target, ansatz, (0, 2), kappa=kappa), device)
    assert fit.status == "exact"
    assert fit.circuit.correlation() == pytest.approx(target, abs=1e-9)


@pytest.mark.parametrize("ansatz", ["pairs", "single"])
def test_assets_move_to_the_modes_that_a_shallow_mesh_can_reach(ansatz):
    """One column joins modes 0 and 1, and 2 and 3. The correlated assets are not neighbours."""
    target = block_diag([[1, 0.8], [0.8, 1]], [[1, -0.6], [-0.6, 1]])[np.ix_(*[[0, 2, 3, 1]] * 2)]
    circuit = fitted(problem(target, ansatz), Device(1, 0.2, 0, 1)).circuit
    covariance = replayed_covariance(circuit)
    deviation = np.sqrt(covariance.diagonal())
    assert covariance / np.outer(deviation, deviation) == pytest.approx(target, abs=1e-9)


@pytest.mark.parametrize("ansatz", ["pairs", "single"])
@pytest.mark.parametrize("angles", [(0, np.pi), (-np.pi / 2, np.pi / 2), (0.3, 1.2)])
def test_every_bound_is_kept_and_the_reported_fit_is_the_circuits(ansatz, angles):
    wanted = problem(market_correlation(5), ansatz, (0.2, 0.5), angles)
    fit = fitted(wanted, Device(0.9, 0.3, 0.03), 60)
    for values, (low, high) in ((fit.circuit.squeezing, (0.2, 0.5)), (fit.circuit.angles, angles)):
        assert low <= values.min() and values.max() <= high
    mse = np.mean((fit.circuit.correlation() - wanted.target) ** 2)
    assert mse == pytest.approx(fit.restarts[0].trace[-1, 1], rel=1e-9)
    assert "at the bound of 4.3 dB" in fit.notes[0]


def test_wide_chips_are_fitted_from_gradients_alone(monkeypatch):
    monkeypatch.setattr(search, "_MOST_JACOBIAN_ENTRIES", 0)
    target = market_correlation(8)
    circuit = fitted(problem(target), Device(1, 0.2), 600).circuit
    assert circuit.correlation() == pytest.approx(target, abs=1e-3)


@pytest.mark.parametrize(("ansatz", "needed"), [("pairs", 0), ("single", 2)])
def test_splitters_that_the_target_does_not_need_stay_at_zero(ansatz, needed):
    target = block_diag([[1, 0.9], [0.9, 1]], [[1, -0.5], [-0.5, 1]], np.eye(3))
    circuit = solve(problem(target, ansatz)).circuit
    assert circuit.correlation() == pytest.approx(target, abs=1e-12)
    assert np.count_nonzero(circuit.angles) == needed
    assert not solve(problem(np.eye(5), ansatz)).circuit.angles.any()
    assert not fitted(problem(np.eye(5), ansatz), Device(1, 0.2, depth=2)).circuit.angles.any()


@pytest.mark.parametrize("method", ["direct", "lbfgs"])
def test_a_preset_sets_the_loss_and_the_squeezing(qpg, matrix, method):
    settings = ["circuit.device=silicon-nitride", f"train.method={method}"]
    trained = qpg("train", *matrix, "--json", settings=settings)
    circuit = circuit_of(trained)
    assert ("cites for silicon-nitride" in trained.stdout) == (method == "direct")
    assert circuit.device == Device(source_efficiency=0.34)
    assert circuit.squeezing_db == pytest.approx(4)
    assert circuit.covariance() == pytest.approx(replayed_covariance(circuit), abs=1e-12)


def test_what_cannot_be_honoured_is_refused(qpg, matrix):
    lossy = "circuit.splitter_loss_db=0.2"
    assert qpg("train", *matrix, settings=[lossy, "train.method=lbfgs"]).refused("method: direct")
    assert qpg("train", *matrix, settings=["circuit.device=glass"]).refused("lithium-niobate")
    with pytest.raises(Exception, match="depth to 222 or less"):
        fitted(problem(np.eye(300)), Device(1, 0.2))


def test_evaluate_puts_a_trained_circuit_on_a_device(qpg, matrix):
    ideal = circuit_of(qpg("train", *matrix, "--json"))
    options = ("--device", "silicon-nitride", "--set", "circuit.splitter_loss_db=0.2", "--json")
    result = qpg("evaluate", "six", *options).json
    moved = ideal.on_device(Device(0.34, 0.2), 4 / 8.685889638)
    assert moved.squeezing_db == pytest.approx(4)
    covariance = replayed_covariance(moved)
    deviation = np.sqrt(covariance.diagonal())
    residual = abs(covariance / np.outer(deviation, deviation) - market_correlation(6)).max()
    assert result["max_residual"] == pytest.approx(residual)
    assert result["loss"]["as_trained"]["max_residual"] < 1e-12 < 0.1 < residual
    assert json.loads(Path(result["report"]).with_name("metrics.json").read_text())["loss"]
    assert qpg("evaluate", "six", settings=["circuit.depth=3"]).refused(
        "Train a new run", "depth=3"
    )


def test_the_sweep_of_depth_against_loss_has_a_best_depth(qpg, matrix):
    grid = ["sweep.grid={circuit.splitter_loss_db: [3], circuit.depth: [1, 3, 6]}"]
    settings = [f"data.path={matrix[0]}", "train.max_evaluations=100", *grid]
    run = Path(qpg("sweep", "depth-loss-scan", "--json", settings=settings).json["run"])
    cells = [TrainedRun.open(cell) for cell in (run / "cells").iterdir()]
    mse = {cell.config.circuit.depth: cell.record["metrics"]["mse_full"] for cell in cells}
    assert mse[3] < min(mse[1], mse[6])


@pytest.mark.parametrize(
    ("file", "device", "most"),
    [
        ("five.csv", [], 1e-20),
        ("twenty.csv", [], 7e-5),
        ("twenty.csv", ["circuit.phase_jitter=0.02"], 1e-4),
        ("twenty.csv", ["circuit.depth=10", "train.max_evaluations=2000"], 2e-3),
    ],
)
def test_the_papers_assets_on_a_lossy_chip(qpg, shared, file, device, most):
    settings = ["circuit.ansatz=single", "circuit.splitter_loss_db=0.2", FIFTEEN_DB, *device]
    result = qpg("train", shared / "data" / file, "--json", settings=settings)
    assert result.json["mse_full"] < most
    circuit = circuit_of(result)
    assert circuit.squeezing_db <= 15
    if circuit.is_gaussian:
        assert circuit.covariance() == pytest.approx(replayed_covariance(circuit), abs=1e-10)
