"""The paper's circuit in Piquasso, set up as fast as we know how to."""

from collections.abc import Callable

import jax
import jax.numpy as jnp
import numpy as np
import piquasso as pq

from qpg_cli.optics.squeezed import SqueezedCircuit
from tests.support.circuits import piquasso_program


def compiled_loss(target: np.ndarray) -> Callable:
    """((MMD, MSE), gradient) of the flat vector of phases, squeezing and angles, under `jax.jit`.

    The mesh is folded into one Interferometer; a gate for each splitter takes minutes to compile.
    """
    modes, connector = len(target), pq.JaxConnector()
    # For each layer and mode: its partner, its splitter's angle, and the sign of its sine.
    partners = np.tile(np.arange(modes), (modes, 1))
    splitters, signs = np.zeros((2, modes, modes), int)
    places = [(layer, a) for layer in range(modes) for a in range(layer % 2, modes - 1, 2)]
    for index, (layer, a) in enumerate(places):
        both = layer, slice(a, a + 2)
        partners[both], splitters[both], signs[both] = (a + 1, a), index, (-1, 1)

    def mix(matrix: jax.Array, layer: tuple) -> tuple[jax.Array, None]:
        partner, cos, sin = layer
        return cos[:, None] * matrix + sin[:, None] * matrix[partner], None

    def mesh(angles: jax.Array) -> jax.Array:
        signed = angles[splitters] * signs
        return jax.lax.scan(mix, jnp.eye(modes), (partners, jnp.cos(signed), jnp.sin(signed)))[0]

    def kernel(a: jax.Array, b: jax.Array) -> jax.Array:
        return jnp.exp(2 * a @ b.T - (a * a).sum(1)[:, None] - (b * b).sum(1)).mean()

    def loss(vector: jax.Array) -> tuple[jax.Array, jax.Array]:
        phases, squeezing, angles = jnp.split(vector, [modes, modes + modes // 2])
        gates = [pq.Squeezing2(r).on_modes(2 * k, 2 * k + 1) for k, r in enumerate(squeezing)]
        gates.append(pq.Interferometer(mesh(angles) * jnp.exp(1j * phases)).on_modes(*range(modes)))
        config = pq.Config(validate=False)
        simulator = pq.GaussianSimulator(d=modes, connector=connector, config=config)
        covariance = simulator.execute(pq.Program(gates)).state.xxpp_covariance_matrix
        deviation = jnp.sqrt(jnp.diag(covariance)[:modes])
        made = covariance[:modes, :modes] / jnp.outer(deviation, deviation)
        mmd = kernel(made, made) + kernel(target, target) - 2 * kernel(made, target)
        return mmd, jnp.mean((made - target) ** 2)

    return jax.jit(jax.value_and_grad(loss, has_aux=True))


def samples(circuit: SqueezedCircuit, shots: int, cutoff: int | None = None) -> np.ndarray:
    """From the Fock simulator if a cutoff is given, and otherwise from the Gaussian one."""
    config = pq.Config(seed_sequence=1, cutoff=cutoff or 4)
    simulator = (pq.PureFockSimulator if cutoff else pq.GaussianSimulator)(circuit.modes, config)
    program = piquasso_program(circuit)
    program.instructions.append(pq.HomodyneMeasurement().on_modes(*range(circuit.modes)))
    return np.array(simulator.execute(program, shots=shots).samples)
