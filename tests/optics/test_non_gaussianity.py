from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from qpg_cli.optics.non_gaussianity import source_entropies
from tests.support.circuits import driven, fock_moments, fock_tensor, random_circuit


@pytest.mark.parametrize("ansatz", ["pairs", "single"])
def test_kurtosis_matches_piquasso(ansatz):
    circuit = random_circuit(ansatz, 3, squeezing=0.3, kappa=[0.2, 0.1, -0.3])
    second, fourth = (moments.diagonal() for moments in fock_moments(circuit, 21))
    assert np.abs(circuit.excess_kurtosis()).max() > 0.05
    assert np.allclose(circuit.excess_kurtosis(), fourth / second**2 - 3, 0, 1e-6)


def test_kurtosis_with_ancillas_and_loss_is_that_of_the_samples():
    base = replace(
        random_circuit("single", 3, kappa=0.02, transmission=0.8), phases=np.full(3, 0.1)
    )
    ancillas = [(1.0, [0.1, 0.2, 0.15]), (0.5, [-0.1] * 3)]
    circuit = driven(base, ancillas, np.array([0.3, -0.2, 0]), np.array([0.4, 1, 2]))
    samples = circuit.sampler().draw(10**6, np.random.default_rng(0))
    assert circuit.excess_kurtosis().min() > 0.5
    assert np.allclose(circuit.excess_kurtosis(), stats.kurtosis(samples), 0.04)


def test_entropy_is_that_of_the_gaussian_state_with_piquassos_covariance():
    circuit = random_circuit("single", 1, squeezing=0.5, kappa=0.2)
    state = fock_tensor(circuit, 41)
    lowering = np.diag(np.sqrt(np.arange(1, len(state))), 1)
    kets = [(lowering + lowering.T) @ state, 1j * (lowering.T - lowering) @ state]
    covariance = [[np.vdot(a, b).real for a in kets] for b in kets]
    mean_photons = (np.sqrt(np.linalg.det(covariance)) - 1) / 2
    thermal = stats.geom(1 / (1 + mean_photons))
    assert source_entropies(circuit.sources) == pytest.approx([thermal.entropy()], 1e-6)


def test_both_vanish_for_a_gaussian_state():
    for kappa in (0, [0.3, -0.3]):  # opposite gates on a pair cancel
        circuit = random_circuit("pairs", 2, kappa=kappa)
        assert source_entropies(circuit.sources).tolist() == [0]
        assert np.allclose(circuit.excess_kurtosis(), 0, 0, 1e-12)
