"""Both simulators, run for real, against our engine."""

import sys
from dataclasses import replace
from itertools import product
from types import SimpleNamespace

import numpy as np
import pytest
import scipy.integrate

from qpg_cli.interop.plain_data import setup_of
from qpg_cli.interop.shape import engine_shape
from qpg_cli.interop.standalone.replay import replay
from qpg_cli.interop.standalone.simulators import (
    SIMULATORS,
    Light,
    Piquasso,
    import_strawberryfields,
    installed_simulators,
)
from qpg_cli.optics.device import Device
from tests.support.circuits import driven, fock_moments, random_circuit
from tests.support.devices import random_chip
from tests.support.laboratory import NEW_CIRCUITS, each_simulator, modulated_circuit, tails_circuit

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
    **{
        name: ({"chip": "gaussian", "any order": "fock"}.get(name, "sources"), circuit)
        for name, circuit in NEW_CIRCUITS.items()
    },
}


def replayed(simulator, circuit, merge=False):
    return replay(simulator, setup_of(circuit), merge)


@each_simulator
@pytest.mark.parametrize("name", CIRCUITS)
def test_the_first_four_moments_are_the_engines(package, name):
    method, circuit = CIRCUITS[name]
    found = replayed(SIMULATORS[package](), circuit)
    assert found.method == method
    assert found.norm_error < 1e-12
    np.testing.assert_allclose(found.covariance, circuit.covariance(), rtol=1e-10, atol=1e-10)
    np.testing.assert_allclose(found.mean, circuit.mean(), atol=1e-10)
    if "chip" not in name:
        shape = engine_shape(circuit)
        np.testing.assert_allclose(found.shape, shape.values, 1e-9, max(shape.accuracy, 1e-9))


@each_simulator
@pytest.mark.parametrize("name", ["single, uneven loss", "tails, loss", "chip", "wide custom"])
def test_merging_changes_nothing(package, name):
    circuit = CIRCUITS[name][1]
    found = replayed(SIMULATORS[package](), circuit, merge=True)
    np.testing.assert_allclose(found.covariance, circuit.covariance(), atol=1e-10)


def test_source_by_source_is_the_whole_state_with_its_ancilla():
    circuit = driven(random_circuit("single", 2, 1, 0.25, 0.2), [(0.25, np.array([0.3, -0.2]))])
    whole, _ = fock_moments(circuit, cutoff=15)
    found = replayed(Piquasso(), circuit)
    assert found.method == "sources"
    np.testing.assert_allclose(found.covariance, whole, atol=1e-6)
    assert np.abs(random_circuit("single", 2, 1, 0.25, 0.2).covariance() - whole).max() > 1e-4


def test_the_average_over_drives_is_that_over_whole_replays():
    setup, simulator = setup_of(modulated_circuit(2, is_digital=True)), Piquasso()
    own, *shared = setup.drives.values()
    moments = np.zeros((4, 2))
    for drawn in product(*(zip(*drive[1:], strict=True) for drive in (own, own, *shared))):
        levels, chances = zip(*drawn, strict=True)
        by_gate = dict(
            zip(setup.drives, [levels[:2], *zip(levels[2:], levels[2:], strict=True)], strict=True)
        )
        gates = [
            ("phase", on, value * by_gate[kind][on[0]]) if kind in by_gate else (kind, on, value)
            for kind, on, value in setup.gates
        ]
        light = simulator.gaussian(gates, Light.vacuum(2))
        m = setup.readout @ light.mean[:2]
        v = np.diag(setup.readout @ light.covariance[:2, :2] @ setup.readout.T)
        given = [m, m**2 + v, m**3 + 3 * m * v, m**4 + 6 * m**2 * v + 3 * v**2]
        moments += np.prod(chances) * np.array(given)
    found = replay(simulator, setup)
    m, s, (skewness, kurtosis) = found.mean, found.deviation, found.shape
    third = m**3 + 3 * m * s**2 + skewness * s**3
    fourth = m**4 + 6 * m**2 * s**2 + 4 * m * skewness * s**3 + (kurtosis + 3) * s**4
    np.testing.assert_allclose([m, m**2 + s**2, third, fourth], moments, 1e-11)
    assert np.abs(found.shape).min() > 0.005


def test_the_average_over_jitter_is_that_over_drawn_shots():
    setup, simulator = setup_of(random_chip("single", 2, Device(phase_jitter=0.4))), Piquasso()
    rng = np.random.default_rng(0)
    shots = [simulator.gaussian(setup.one_shot(rng), Light.vacuum(2)) for _ in range(200)]
    readout = np.eye(2) if setup.readout is None else setup.readout
    drawn = readout @ np.array([light.covariance[:2, :2] for light in shots]) @ readout.T
    steady = replace(setup, gates=[gate for gate in setup.gates if gate[0] != "jitter"])
    errors = [
        np.abs((replay(simulator, each).covariance - drawn.mean(0)) / drawn.std(0)).max() * 200**0.5
        for each in (setup, steady)
    ]
    assert errors[0] < 3 < 4 < errors[1]


def test_the_repair_of_strawberry_fields_leaves_nothing_behind():
    if "strawberryfields" not in installed_simulators():
        pytest.skip("not installed")
    import_strawberryfields()
    assert not hasattr(scipy.integrate, "simps")
    assert not isinstance(sys.modules.get("pkg_resources"), SimpleNamespace)
