"""Random circuits on a device, and replays of them that share no code with our engine."""

import numpy as np
import piquasso as pq

from qpg_cli.optics.device_circuit import DeviceCircuit
from qpg_cli.optics.gates import gate_list
from qpg_cli.optics.mesh import splitter_count
from tests.support.circuits import INSTRUCTIONS


def market_correlation(assets, seed=0):
    rng = np.random.default_rng(seed)
    rows = rng.normal(size=(200, assets)) + rng.normal(size=(200, 1)) * rng.uniform(
        0.3, 1.2, assets
    )
    return np.corrcoef(rows.T)


def random_chip(ansatz, modes, device, squeezing=1.0, kappa=0.0, seed=0):
    rng = np.random.default_rng(seed)
    return DeviceCircuit(
        ansatz,
        squeezing * rng.uniform(0.7, 1, (modes + 1) // 2 if ansatz == "pairs" else modes),
        rng.uniform(-np.pi, np.pi, modes),
        kappa * rng.uniform(0.3, 1, modes),
        rng.uniform(0, np.pi, splitter_count(modes, device.depth)),
        rng.uniform(0.7, 1, modes),
        device,
        rng.permutation(modes),
    )


def replayed_covariance(circuit, jitter_phases=()):
    """By asset, from Piquasso. Each jitter gate takes the next phase, in deviations."""
    phases = iter(jitter_phases)
    made = INSTRUCTIONS | {"jitter": lambda sigma: pq.Phaseshifter(sigma * next(phases))}
    gates = [made[gate.kind](gate.value).on_modes(*gate.modes) for gate in gate_list(circuit)]
    state = pq.GaussianSimulator(d=circuit.modes).execute(pq.Program(gates)).state
    by_mode = state.xxpp_covariance_matrix[: circuit.modes, : circuit.modes] / 2
    readout = np.eye(circuit.modes) if circuit.readout is None else circuit.readout
    return readout @ by_mode @ readout.T
