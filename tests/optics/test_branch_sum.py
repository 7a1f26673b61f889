import numpy as np
import pytest

from qpg_cli.optics.sources import Layout, exact_response
from qpg_cli.paper.branches.branch_sum import BranchSum, branch_response
from qpg_cli.paper.branches.rules import Rule, fourier_rule, levin_rule
from qpg_cli.paper.branches.settings import LevinSettings
from tests.support.circuits import fock_moments, random_circuit

PHOTONS = np.arange(9)


def windowed_integral(kappa, window):
    """Eq. 4 with the window is a Gaussian integral."""
    damping = window + 0.25j / kappa
    return np.sqrt(0.25j / kappa / damping) * np.exp(-(PHOTONS**2) / (4 * damping))


@pytest.mark.parametrize("kappa", [0.1, 0.6, -0.6])
def test_levin_integrates_eq_4_so_its_error_is_the_windows(kappa):
    found = levin_rule(kappa, 400, 16, 3e-3, (-100, 100)).phases(PHOTONS)
    assert np.allclose(found, windowed_integral(kappa, 3e-3), 0, 1e-7)
    assert abs(found[8] - np.exp(64j * kappa)) > 5e-3


@pytest.mark.parametrize("kappa", [1e-9, 1e-17, 5e-324])
def test_levin_holds_up_to_a_factor_however_weak_the_gate(kappa):
    found = LevinSettings().rule(kappa, 9).phases(PHOTONS)
    assert np.allclose(found / found[0], np.exp(1j * kappa * PHOTONS**2), 0, 1e-10)


@pytest.mark.parametrize("kappa", [1e-5, 0.6, -2.5])
def test_fourier_is_exact_below_its_node_count_and_not_beyond(kappa):
    errors = np.abs(fourier_rule(kappa, 8).phases(PHOTONS) - np.exp(1j * kappa * PHOTONS**2))
    assert errors[:8].max() < 1e-14
    assert errors[8] > 1e-4


@pytest.mark.parametrize("make_rule", [LevinSettings().rule, fourier_rule])
def test_no_gate_is_one_branch(make_rule):
    rule = make_rule(0.0, 9)
    assert rule.branches == 1
    assert rule.phases(PHOTONS).tolist() == [1] * 9


@pytest.mark.parametrize("is_pair", [True, False])
def test_any_sum_of_branches_matches_the_same_state_in_the_photon_basis(is_pair):
    rng = np.random.default_rng(0)
    rule = Rule(0.37, np.array([-1.0, -0.9, -0.63]), rng.normal(size=(5, 3, 2)) @ [1, 1j])
    step, t, m = (1 if is_pair else 2), np.tanh(0.6), np.arange(60)
    # Ratios of neighbouring amplitudes, and ⟨m − 1|b|m⟩.
    ratios = np.full(59, t) if is_pair else t * np.sqrt(1 - 0.5 / m[1:])
    lowering = m[1:] if is_pair else np.sqrt(2 * m[1:] * (2 * m[1:] - 1))
    turned = np.exp(1j * np.outer(step * m, rule.nodes)) @ rule.weights.ravel()
    state = np.cumprod([1, *ratios]) * turned
    state /= np.linalg.norm(state)
    variance, coherence, *_ = BranchSum(rule, is_pair).moments(0.6)
    assert variance == pytest.approx(2 * np.vdot(state, step * m * state).real + 1, 1e-12)
    assert coherence == pytest.approx(2 * np.vdot(state[:-1], lowering * state[1:]), 1e-12)


@pytest.mark.parametrize("squeezing", [0.0, 0.35, 2.0])
def test_the_fourier_sum_gives_the_closed_form_and_its_slopes(squeezing):
    layout, kappa = Layout(7, 3), np.array([0.1, 0.2, -0.4, 0.1, 0.3, -0.3, 0.05])
    at = np.full(4, squeezing)
    found = branch_response(layout, kappa, fourier_rule, 2.0)(at)
    for ours, exact in zip(found, exact_response(layout, kappa)(at), strict=True):
        assert np.allclose(ours, exact, 0, 1e-10)


def test_the_levin_slopes_are_those_of_its_own_moments():
    response = branch_response(Layout(3, 1), np.full(3, 0.3), LevinSettings().rule, 1.5)
    below, at, above = (response(np.array([0.8, 1.2]) + step) for step in (-1e-5, 0, 1e-5))
    assert np.allclose(at.variance_slope, (above.variance - below.variance) / 2e-5, 1e-7)
    assert np.allclose(at.coherence_slope, (above.coherence - below.coherence) / 2e-5, 1e-7)


def test_both_sums_give_piquassos_moments_for_a_whole_circuit():
    circuit = random_circuit("pairs", 3, squeezing=0.3, kappa=[0.05, 0.15, -0.1])
    simulated, _ = fock_moments(circuit, 21)
    for make_rule, tolerance in ((fourier_rule, 1e-8), (LevinSettings().rule, 1e-4)):
        response = branch_response(circuit.layout, circuit.kappa, make_rule, 0.3)
        assert np.allclose(circuit.covariance(response), simulated, 0, tolerance)
