"""Random custom circuits, and Piquasso's Fock simulator with NumPy's Hermite polynomials."""

import math

import numpy as np
import piquasso as pq
from scipy.stats import ortho_group, unitary_group

from qpg_cli.families.custom.circuit import CustomCircuit
from qpg_cli.families.custom.layers import layer
from qpg_cli.optics.gates import gate_list
from tests.support.circuits import INSTRUCTIONS

DEFAULT = "squeeze displace kerr complex-mesh"
SHAPING = "squeeze displace kerr displace kerr complex-mesh displace kerr complex-mesh"
_INSTRUCTIONS = INSTRUCTIONS | {
    "displace_x": lambda shift: pq.Displacement(shift / 2, 0),
    "displace_p": lambda shift: pq.Displacement(shift / 2, np.pi / 2),
    "subtract": lambda _: pq.Annihilate(),
}


def random_custom(kinds, modes, seed=0, size=0.5, transmission=1.0):
    """`size` bounds r and |α|. κ runs up to π/2."""
    rng = np.random.default_rng(seed)
    values = {
        "squeeze": lambda: size * rng.uniform(0.4, 1, modes),
        "phase": lambda: rng.uniform(-3, 3, modes),
        "displace": lambda: size * rng.uniform(0.6, 1, modes) * np.exp(7j * rng.random(modes)),
        "kerr": lambda: np.append(np.pi / 2, rng.uniform(0.1, 1.5, modes - 1)),
        "subtract": tuple,
        "mesh": lambda: ortho_group.rvs(modes, random_state=rng),
        "complex-mesh": lambda: unitary_group.rvs(modes, random_state=rng),
    }
    return CustomCircuit.of([layer(k, values[k]()) for k in kinds.split()], modes, transmission)


def fock_program(circuit):
    gates = [_INSTRUCTIONS[g.kind](g.value).on_modes(*g.modes) for g in gate_list(circuit)]
    return pq.Program([pq.Vacuum(), *gates])


def piquasso_amplitudes(circuit, cutoff):
    """Normalised, with one axis a mode. Piquasso's `Annihilate` leaves out the factor √n."""
    simulator = pq.PureFockSimulator(d=circuit.modes, config=pq.Config(cutoff=cutoff))
    state = simulator.execute(pq.Program([pq.Vacuum()])).state
    photons = np.array(list(state.fock_probabilities_map)).T
    tensor, waiting = np.zeros((cutoff,) * circuit.modes, complex), []
    for instruction in [*fock_program(circuit).instructions[1:], None]:
        if instruction and not isinstance(instruction, pq.Annihilate):
            waiting.append(instruction)
            continue
        state = simulator.execute(pq.Program(waiting), initial_state=state).state
        tensor[*photons], waiting = state.state_vector, []
        if instruction:
            mode, lowering = instruction.modes[0], np.diag(np.sqrt(np.arange(1, cutoff)), 1)
            lowered = np.moveaxis(np.tensordot(lowering, tensor, (1, mode)), 0, mode)
            state.state_vector = lowered[*photons]
    return tensor / np.linalg.norm(tensor)


def wavefunctions(cutoff, positions):
    """⟨x|n⟩, shape (len(positions), cutoff)."""
    norms = np.sqrt([math.factorial(n) * math.sqrt(2 * math.pi) for n in range(cutoff)])
    polynomials = np.polynomial.hermite_e.hermevander(positions, cutoff - 1)
    return polynomials * np.exp(-(positions[:, None] ** 2) / 4) / norms


def density_on_grid(amplitudes, grid):
    for _ in range(amplitudes.ndim):
        amplitudes = np.tensordot(amplitudes, wavefunctions(len(amplitudes), grid), (0, 1))
    return np.abs(amplitudes) ** 2


def sampling_error(circuit, shots=20_000, seed=0):
    """The largest gap between the samples' χ and the exact one, in its standard errors' bound."""
    rng = np.random.default_rng(seed)
    samples = circuit.sampler().draw(shots, rng)
    whitening = np.linalg.inv(np.linalg.cholesky(circuit.covariance()))
    frequencies = rng.normal(0, 1.5 / np.sqrt(circuit.modes), (40, circuit.modes)) @ whitening
    observed = np.exp(1j * frequencies @ samples.T).mean(axis=1)
    return np.abs(observed - circuit.characteristic(frequencies)).max() * np.sqrt(shots)
