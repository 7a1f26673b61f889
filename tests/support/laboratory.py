"""Circuits with ancillas, models around circuits, and both simulators as test parameters."""

import numpy as np
import pytest

from qpg_cli.datasets.moments import Moments
from qpg_cli.interop.standalone.simulators import SIMULATORS, installed_simulators
from qpg_cli.model import Model
from tests.support.circuits import driven, random_circuit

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
