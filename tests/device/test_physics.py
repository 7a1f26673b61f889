"""Moments and samples on a device, against Piquasso, closed forms and a density matrix."""

from dataclasses import replace
from functools import reduce

import numpy as np
import pytest
from scipy.linalg import expm
from scipy.stats import binom

from qpg_cli.optics.circuit import NoSampler
from qpg_cli.optics.device import PLATFORMS, Device
from qpg_cli.optics.gates import gate_list
from tests.support.devices import random_chip, replayed_covariance


@pytest.mark.parametrize("ansatz", ["pairs", "single"])
@pytest.mark.parametrize(("modes", "depth"), [(1, None), (2, None), (5, 3), (6, None), (4, 7)])
def test_loss_agrees_with_piquasso(ansatz, modes, depth):
    circuit = random_chip(ansatz, modes, Device(0.8, 0.4, 0, depth))
    assert circuit.covariance() == pytest.approx(replayed_covariance(circuit), abs=1e-12)


def test_a_mode_that_skips_a_column_loses_nothing_there():
    circuit = random_chip("single", 3, Device(splitter_loss_db=1))
    idle = replace(circuit, angles=np.zeros(3))
    assert 20 * np.log10(idle.mesh.diagonal()) == pytest.approx([-2, -3, -1])


def test_jitter_is_the_average_over_replays():
    """A covariance is quadratic in each exp(iφ), so five weighted phases average it exactly."""
    sigma, circuit = 0.4, random_chip("pairs", 3, Device(0.9, 0.3, 0.4, 1))
    phases, orders = 2 * np.pi * np.arange(5) / 5, np.arange(-2, 3)
    weights = np.cos(np.outer(phases, orders)) @ np.exp(-((orders * sigma) ** 2) / 2) / 5
    average = sum(
        weights[list(chosen)].prod() * replayed_covariance(circuit, phases[list(chosen)] / sigma)
        for chosen in np.ndindex(5, 5, 5)
    )
    assert circuit.covariance() == pytest.approx(average, abs=1e-12)


def test_jitter_in_many_columns_is_the_average_over_random_replays(rng):
    circuit = random_chip("single", 3, Device(1, 0.2, 0.25))
    replays = np.array([replayed_covariance(circuit, rng.normal(size=9)) for _ in range(200)])
    error = replays.std(axis=0) / np.sqrt(len(replays))
    assert (abs(replays.mean(axis=0) - circuit.covariance()) < 3.5 * error).all()
    steady = replace(circuit, device=Device(1, 0.2))
    assert (abs(replays.mean(axis=0) - steady.covariance()) > 8 * error).any()


def density_matrix_moments(circuit, cutoff=16):
    """⟨x_i x_j⟩ and ⟨x_i² x_j²⟩ by asset, for two modes, from operators written out in full."""
    n, one = np.arange(cutoff), np.eye(cutoff)
    on = lambda mode, operator: np.kron(*((operator, one) if mode == 0 else (one, operator)))  # noqa: E731
    a = [on(mode, np.diag(np.sqrt(n[1:]), 1)) for mode in (0, 1)]
    state = np.zeros((cutoff**2,) * 2, complex)
    state[0, 0] = 1
    for _, kind, (mode, *_), value in gate_list(circuit):
        count = on(mode, np.diag(n)).diagonal()
        if kind == "loss":
            kraus = [on(mode, np.diag(binom.pmf(k, n[k:], 1 - value) ** 0.5, k)) for k in n]
            state = sum(operator @ state @ operator.T for operator in kraus)
        elif kind == "jitter":
            state = state * np.exp(-((value * np.subtract.outer(count, count)) ** 2) / 2)
        elif kind in ("phase", "kerr"):
            factor = np.exp(1j * value * count ** (1 + (kind == "kerr")))
            state = state * np.outer(factor, factor.conj())
        else:
            half = {"squeeze": a[mode] @ a[mode] / 2, "squeeze2": -a[0] @ a[1]}.get(
                kind, a[0] @ a[1].T
            )
            gate = expm(value * (half - half.T))
            state = gate @ state @ gate.T
    x = [a[mode] + a[mode].T for mode in circuit.asset_modes]
    mean = lambda *factors: np.vdot(reduce(np.matmul, factors), state).real  # noqa: E731
    return [np.array([[mean(*[p, q] * k) for p in x] for q in x]) for k in (1, 2)]


@pytest.mark.parametrize("ansatz", ["pairs", "single"])
@pytest.mark.parametrize(
    ("device", "kappa"),
    [(Device(0.6, 0.5), 0.6), (Device(1, 0.5), 0.6), (Device(0.8, 0.5, 0.5), 0)],
    ids=["loss before Kerr", "loss after Kerr", "jitter"],
)
def test_moments_and_samples_agree_with_a_density_matrix(ansatz, device, kappa, rng):
    circuit = random_chip(ansatz, 2, device, 0.5, kappa, seed=3)
    second, fourth = density_matrix_moments(circuit)
    assert circuit.covariance() == pytest.approx(second, abs=1e-3)
    shots = circuit.sampler().draw(100_000, rng)
    products = shots[:, :, None] * shots[:, None]
    for values, expected in ((products, second), (products**2, fourth)):
        error = values.std(axis=0) / np.sqrt(len(shots))
        assert (abs(values.mean(axis=0) - expected) < 3.5 * error).all()


def test_jitter_after_kerr_gates_has_exact_moments_and_no_sampler():
    circuit = random_chip("pairs", 2, Device(0.7, 0.5, 0.3), 0.3, 0.5)
    assert circuit.covariance() == pytest.approx(density_matrix_moments(circuit)[0], abs=1e-8)
    with pytest.raises(NoSampler, match="phase_jitter: 0"):
        circuit.sampler()


@pytest.mark.parametrize(
    ("device", "kappa"), [(Device(0.9, 0.3, 0.2, 4), 0), (Device(0.7, 0.3), 0.05)]
)
def test_wider_samples_have_the_exact_covariance(device, kappa, rng):
    circuit = random_chip("pairs", 5, device, 1.0, kappa)
    shots = circuit.sampler().draw(40_000, rng)
    deviation = np.sqrt(circuit.covariance().diagonal())
    assert (
        abs((np.cov(shots.T) - circuit.covariance()) / np.outer(deviation, deviation)).max() < 0.025
    )


@pytest.mark.parametrize("platform", PLATFORMS.values(), ids=PLATFORMS)
def test_a_preset_gives_the_squeezing_that_was_measured(platform):
    variance = 1 - platform.source_efficiency * (1 - 10 ** (-platform.squeezing_db / 10))
    assert -10 * np.log10(variance) == pytest.approx(platform.measured_db, abs=0.07)
