"""Random circuits, and Piquasso as a reference that shares no code with our engine."""

import numpy as np
import piquasso as pq

from qpg_cli.families.driven.ancillas import Ancillas
from qpg_cli.families.driven.circuit import DrivenCircuit
from qpg_cli.families.driven.kerr_sources import KerrSources
from qpg_cli.optics.gates import gate_list, mode_count
from qpg_cli.optics.linear_map import LinearMap, MapSettings
from qpg_cli.optics.squeezed import SqueezedCircuit

INSTRUCTIONS = {
    "squeeze": pq.Squeezing,
    "squeeze2": pq.Squeezing2,
    "phase": pq.Phaseshifter,
    "kerr": pq.Kerr,
    "cross_kerr": pq.CrossKerr,
    "beamsplitter": lambda theta: pq.Beamsplitter(theta, 0),
    "loss": lambda eta: pq.Attenuator(np.arccos(np.sqrt(eta))),
}


def random_circuit(ansatz, modes, seed=0, squeezing=1.0, kappa=0.0, transmission=1.0):
    rng = np.random.default_rng(seed)
    sources = (modes + 1) // 2 if ansatz == "pairs" else modes
    return SqueezedCircuit(
        ansatz,
        squeezing * rng.uniform(0.7, 1, sources),
        rng.uniform(-np.pi, np.pi, modes),
        np.full(modes, kappa, float),
        rng.uniform(0, np.pi, modes * (modes - 1) // 2),
        np.full(modes, transmission, float),
    )


def driven(base, ancillas, stretch=None, second_angles=None):
    """A `single` circuit with ancillas, each (r, χ), and a stretch."""
    stretch = np.zeros(base.modes) if stretch is None else stretch
    second_angles = 0 * base.angles if second_angles is None else second_angles
    settings = MapSettings(np.ones(base.modes), base.angles, stretch, second_angles)
    drive = Ancillas(*map(np.array, zip(*ancillas, strict=True)))
    sources = KerrSources(base.squeezing, np.zeros(base.modes), base.phases, drive, base.kappa)
    return DrivenCircuit(sources, LinearMap.of_settings(settings), base.transmission)


def piquasso_program(circuit):
    gates = [INSTRUCTIONS[g.kind](g.value).on_modes(*g.modes) for g in gate_list(circuit)]
    return pq.Program([pq.Vacuum(), *gates])


def gaussian_covariance(circuit):
    state = (
        pq.GaussianSimulator(d=mode_count(circuit.columns()))
        .execute(piquasso_program(circuit))
        .state
    )
    return state.xxpp_covariance_matrix[: circuit.modes, : circuit.modes] / 2


def fock_tensor(circuit, cutoff):
    """Amplitudes with one axis a mode, ancillas last, and room for x to act twice."""
    modes = mode_count(circuit.columns())
    simulator = pq.PureFockSimulator(d=modes, config=pq.Config(cutoff=cutoff))
    state = simulator.execute(piquasso_program(circuit)).state
    tensor = np.zeros((cutoff + 2,) * modes, complex)
    tensor[tuple(np.array(list(state.fock_probabilities_map)).T)] = state.state_vector
    return tensor


def times_position(tensor, mode):
    lowering = np.diag(np.sqrt(np.arange(1, len(tensor))), 1)
    return np.moveaxis(np.tensordot(lowering + lowering.T, tensor, (1, mode)), 0, mode)


def fock_moments(circuit, cutoff):
    """⟨x_i x_j⟩ and ⟨x_i² x_j²⟩."""
    tensor, modes = fock_tensor(circuit, cutoff), range(circuit.modes)
    once = [times_position(tensor, mode) for mode in modes]
    twice = [times_position(once[mode], mode) for mode in modes]
    return [np.array([[np.vdot(a, b).real for a in kets] for b in kets]) for kets in (once, twice)]
