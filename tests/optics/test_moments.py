import numpy as np
import pytest

from tests.support.circuits import driven, fock_moments, gaussian_covariance, random_circuit


@pytest.mark.parametrize("ansatz", ["pairs", "single"])
@pytest.mark.parametrize("modes", [1, 2, 5, 20])
def test_covariance_matches_the_gaussian_simulator(ansatz, modes):
    circuit = random_circuit(ansatz, modes, squeezing=1.5)
    assert np.abs(circuit.covariance() - gaussian_covariance(circuit)).max() < 1e-10


def test_loss_and_stretch_match_the_gaussian_simulator():
    circuit = random_circuit("single", 3, transmission=[0.3, 1, 0.8])
    idle = [(0.0, np.zeros(3))]
    circuit = driven(circuit, idle, np.array([0.4, -0.7, 0.1]), np.array([0.3, 2.0, 1.1]))
    assert np.abs(circuit.covariance() - gaussian_covariance(circuit)).max() < 1e-10


@pytest.mark.parametrize("ansatz", ["pairs", "single"])
@pytest.mark.parametrize("kappa", [1e-5, 0.1, 0.6, [0.3, -0.1, 0.5]])
def test_kerr_covariance_matches_the_fock_simulator(ansatz, kappa):
    circuit = random_circuit(ansatz, 3, squeezing=0.45, kappa=kappa)
    second, _ = fock_moments(circuit, cutoff=33)
    assert np.abs(circuit.covariance() - second).max() < 1e-8


def test_an_ancilla_dephases_as_in_the_fock_simulator():
    circuit = random_circuit("single", 2, squeezing=0.3, kappa=0.2)
    circuit = driven(circuit, [(0.3, [0.5, -0.9])])
    second, _ = fock_moments(circuit, cutoff=21)
    assert np.abs(circuit.covariance() - second).max() < 1e-7
