"""Circuits of every family, models around circuits, and both simulators as test parameters."""

import numpy as np
import pytest
from scipy.stats import unitary_group

from qpg_cli.datasets.moments import Moments
from qpg_cli.families.custom.circuit import CustomCircuit
from qpg_cli.families.custom.layers import layer
from qpg_cli.families.driven.circuit import DrivenCircuit
from qpg_cli.families.driven.kerr_sources import KerrSources
from qpg_cli.families.driven.modulated_sources import ModulatedSources
from qpg_cli.families.driven.modulators import Modulator, SharedDrives
from qpg_cli.interop.standalone.simulators import SIMULATORS, installed_simulators
from qpg_cli.model import Model
from qpg_cli.optics.device import Device
from qpg_cli.optics.linear_map import LinearMap
from tests.support.circuits import driven, random_circuit
from tests.support.devices import random_chip

_INSTALLED = installed_simulators()
each_simulator = pytest.mark.parametrize(
    "package",
    [
        pytest.param(name, marks=pytest.mark.skipif(name not in _INSTALLED, reason="not installed"))
        for name in SIMULATORS
    ],
)


def tails_circuit(modes, ancillas=(1.2, 0.6), squeezing=1.5, kappa=0.003, transmission=1.0):
    rng = np.random.default_rng(modes)
    base = random_circuit("tails", modes, 1, squeezing, kappa, transmission)
    couplings = [(r, rng.uniform(-0.3, 0.3, modes)) for r in ancillas]
    stretch = rng.uniform(-1, 1, modes)
    return driven(base, couplings, stretch, rng.uniform(0, np.pi, len(base.angles)))


def modulated_circuit(modes, is_digital=False, kappa=None):
    """`tails` with displacements and drives. A digital one has loss on each source, twice."""
    rng = np.random.default_rng(modes)

    def modulator(*probabilities):
        levels = rng.normal(size=len(probabilities))
        return Modulator(levels, np.array(probabilities), rng.uniform(0.1, 0.4, modes))

    shared = SharedDrives((modulator(0.6, 0.3, 0.1), modulator(0.8, 0.2)))
    common = (*rng.uniform([[0.6], [-1], [-1]], 1.0, (3, modes)), shared)
    kept = rng.uniform(0.6, 0.9, (2, modes)) if is_digital else np.ones((2, modes))
    sources = ModulatedSources(*common, modulator(0.7, 0.3), kept[0])
    if kappa:
        sources = KerrSources(*common, np.full(modes, kappa))
    return DrivenCircuit(sources, LinearMap(rng.normal(size=(modes, modes))), kept[1], is_digital)


def custom_circuit(modes, *kinds, splitter_transmission=1.0):
    rng = np.random.default_rng(modes)
    settings = {
        "squeeze": lambda: rng.uniform(-0.2, 0.2, modes),
        "displace": lambda: rng.uniform(-0.4, 0.4, (modes, 2)) @ [1, 1j],
        "kerr": lambda: rng.uniform(0.3, 1.5, modes),
        "subtract": tuple,
        "complex-mesh": lambda: unitary_group.rvs(modes, random_state=rng),
    }
    layers = tuple(layer(kind, settings[kind]()) for kind in kinds)
    readout = rng.normal(size=(modes, modes))
    return CustomCircuit(layers, np.full(modes, 0.9), readout, splitter_transmission)


_SOURCES = ("squeeze", "displace", "kerr")
# One of each kind that the paper's circuit does not cover.
NEW_CIRCUITS = {
    "drives": modulated_circuit(3),
    "digital": modulated_circuit(3, is_digital=True),
    "displaced Kerr": modulated_circuit(2, kappa=0.02),
    "chip": random_chip("pairs", 5, Device(0.8, 0.2, 0.1, 3)),
    "Kerr on a chip": random_chip("pairs", 3, Device(0.8, 0.2), kappa=0.1),
    "wide custom": custom_circuit(5, *_SOURCES, "complex-mesh", splitter_transmission=0.95),
    "subtraction": custom_circuit(3, *_SOURCES, "subtract", *_SOURCES, "complex-mesh", "squeeze"),
    "any order": custom_circuit(2, *_SOURCES, "complex-mesh", "subtract", "kerr", "complex-mesh"),
}


def model_of(circuit):
    standard = Moments(np.zeros(circuit.modes), np.ones(circuit.modes), circuit.correlation())
    return Model.matching(circuit, tuple(f"A{i}" for i in range(circuit.modes)), "values", standard)


def blackbird_covariance(package, path, modes):
    """As a user would load the file: nothing of ours but the repaired import."""
    if package == "piquasso":
        import piquasso as pq

        program = pq.Program()
        program.load_blackbird(str(path))
        state = pq.GaussianSimulator(d=modes).execute(program).state
        return state.xxpp_covariance_matrix[:modes, :modes] / 2
    from qpg_cli.interop.standalone.simulators import import_strawberryfields

    sf = import_strawberryfields()
    return sf.Engine("gaussian").run(sf.load(str(path))).state.cov()[:modes, :modes]
