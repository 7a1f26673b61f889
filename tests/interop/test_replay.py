"""Both simulators, run for real, against our engine."""

import sys
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
import scipy.integrate

from qpg_cli.interop.standalone.replay import replay
from qpg_cli.interop.standalone.simulators import (
    SIMULATORS,
    Piquasso,
    import_strawberryfields,
    installed_simulators,
)
from qpg_cli.optics.gates import gate_list
from tests.support.circuits import fock_moments, random_circuit
from tests.support.laboratory import each_simulator, tails_circuit

UNEVEN = np.array([0.3, 1, 0.9, 0.5, 0.7])
CIRCUITS = {
    "pairs": ("gaussian", random_circuit("pairs", 5, squeezing=3)),
    "single, uneven loss": ("gaussian", random_circuit("single", 5, transmission=UNEVEN)),
    "one mode": ("gaussian", random_circuit("pairs", 1, transmission=0.5)),
    "small Kerr": ("fock", random_circuit("pairs", 3, squeezing=0.2, kappa=0.3)),
    "small Kerr, loss": ("sources", random_circuit("pairs", 2, 0, 0.2, 0.3, 0.5)),
    "strong Kerr": (
        "sources",
        replace(random_circuit("pairs", 5, kappa=UNEVEN / 50), squeezing=np.array([2, 0, 1.5])),
    ),
    "Kerr on one mode": ("sources", random_circuit("pairs", 4, 0, 0.9, [0, 0.1, 0, 0])),
    "tails": ("sources", tails_circuit(3)),
    "tails, loss": ("sources", tails_circuit(5, transmission=UNEVEN)),
    "tails, no Kerr": ("sources", tails_circuit(2, kappa=0)),
    "tails, one mode": ("sources", tails_circuit(1)),
}


def replayed(simulator, circuit, merge=False):
    return replay(simulator, [gate[1:] for gate in gate_list(circuit)], circuit.modes, merge)


@each_simulator
@pytest.mark.parametrize("name", CIRCUITS)
def test_the_covariance_is_the_engines(package, name):
    method, circuit = CIRCUITS[name]
    found = replayed(SIMULATORS[package](), circuit)
    assert found.method == method
    assert found.norm_error < 1e-12
    np.testing.assert_allclose(found.covariance, circuit.covariance(), rtol=1e-10, atol=1e-10)


@each_simulator
@pytest.mark.parametrize("name", ["single, uneven loss", "tails, loss"])
def test_merging_changes_nothing(package, name):
    circuit = CIRCUITS[name][1]
    found = replayed(SIMULATORS[package](), circuit, merge=True)
    np.testing.assert_allclose(found.covariance, circuit.covariance(), atol=1e-10)


def test_source_by_source_is_the_whole_state_with_its_ancilla():
    circuit = replace(tails_circuit(2, ancillas=(0.25,), squeezing=0.25, kappa=0.2), stretch=None)
    whole, _ = fock_moments(circuit, cutoff=15)
    found = replayed(Piquasso(), circuit)
    assert found.method == "sources"
    np.testing.assert_allclose(found.covariance, whole, atol=1e-6)
    assert np.abs(replace(circuit, ancillas=()).covariance() - whole).max() > 1e-4


def test_the_repair_of_strawberry_fields_leaves_nothing_behind():
    if "strawberryfields" not in installed_simulators():
        pytest.skip("not installed")
    import_strawberryfields()
    assert not hasattr(scipy.integrate, "simps")
    assert not isinstance(sys.modules.get("pkg_resources"), SimpleNamespace)
