"""Custom circuits beside Piquasso's Fock simulator, at the same cutoff and so the same accuracy."""

from collections.abc import Iterator

import jax
import jax.numpy as jnp
import numpy as np
import piquasso as pq

from benchmarks.timing import Comparison, best_time, best_times
from qpg_cli.config.layers import DEFAULT_LAYERS
from qpg_cli.families.custom.arrays import jax_arrays
from qpg_cli.families.custom.few_modes import FewModes
from qpg_cli.families.custom.likelihood import Likelihood, log_densities
from qpg_cli.families.custom.search_space import SearchSpace, Spreads
from tests.support.custom import SHAPING, fock_program, random_custom

SHOTS, PEER_SHOTS, ROWS = 100_000, 300, 256
SAMPLING_CUTOFF, TRAINING_CUTOFF = 20, 22  # the second is the one that three modes train at


def comparisons() -> Iterator[Comparison]:
    yield _samples()
    yield from _loss_and_gradient()


def _samples() -> Comparison:
    """Each time includes the state. Piquasso's is scaled up without it."""
    circuit = random_custom(SHAPING, 4, size=0.3)

    def ours() -> np.ndarray:
        engine = FewModes(circuit.layers, circuit.transmission, SAMPLING_CUTOFF)
        return engine.draw(SHOTS, np.random.default_rng(0))

    def theirs(shots: int) -> np.ndarray:
        program, config = fock_program(circuit), pq.Config(cutoff=SAMPLING_CUTOFF, seed_sequence=1)
        program.instructions.append(pq.HomodyneMeasurement().on_modes(*range(4)))
        return np.array(pq.PureFockSimulator(4, config).execute(program, shots=shots).samples)

    for samples in ours(), theirs(PEER_SHOTS):
        variances = ((samples - circuit.mean()) ** 2).mean(axis=0) / circuit.covariance().diagonal()
        assert np.abs(variances - 1).max() < 6 / np.sqrt(len(samples))
    state, both = best_times(lambda: theirs(1), lambda: theirs(1 + PEER_SHOTS), repeats=3)
    assert both > state, "the machine is too busy to time the shots"
    return Comparison(
        f"{SHOTS:,} samples, 4 modes, 9 layers, cutoff {SAMPLING_CUTOFF}",
        f"Piquasso Fock, scaled from {PEER_SHOTS}",
        best_time(ours, 2),
        state + (both - state) * SHOTS / PEER_SHOTS,
        100,
    )


def _loss_and_gradient() -> Iterator[Comparison]:
    """Both are compiled first, in double precision, and share the step from state to likelihood."""
    connector, rng = pq.JaxConnector(), np.random.default_rng(0)
    space = SearchSpace(DEFAULT_LAYERS, np.ones(3), (0, 1))
    vector, rows = space.start(Spreads(0.1, 0.5, 0.5), rng), rng.standard_normal((ROWS, 3))
    config = pq.Config(cutoff=TRAINING_CUTOFF, validate=False)
    vacuum = pq.PureFockSimulator(3, config).execute(pq.Program([pq.Vacuum()])).state
    photons = tuple(np.array(list(vacuum.fock_probabilities_map)).T)

    def peer_loss(vector: jax.Array) -> jax.Array:
        squeeze, displace, kerr, mesh = space.layers(vector)
        shifts = (displace.settings[:3] + 1j * displace.settings[3:]) / 2
        gates = [pq.Vacuum()]
        for mode in range(3):
            gates.append(pq.Squeezing(squeeze.settings[mode]).on_modes(mode))
            gates.append(pq.Displacement(abs(shifts[mode]), jnp.angle(shifts[mode])).on_modes(mode))
            gates.append(pq.Kerr(kerr.settings[mode]).on_modes(mode))
        gates.append(pq.Interferometer(mesh.transfer(3, arrays=jax_arrays())).on_modes(0, 1, 2))
        state = pq.PureFockSimulator(3, config, connector).execute(pq.Program(gates)).state
        amplitudes = jnp.zeros((TRAINING_CUTOFF,) * 3, complex).at[photons].set(state.state_vector)
        return -log_densities(amplitudes, space.transmission, rows).mean()

    likelihood, peer = Likelihood(space, TRAINING_CUTOFF), jax.jit(jax.value_and_grad(peer_loss))
    arguments = vector[None], rows[None], np.full((1, ROWS), 1 / ROWS), 0
    np.testing.assert_allclose(likelihood(*arguments).gradient[0], peer(vector)[1], atol=1e-3)
    calls = lambda: likelihood(*arguments), lambda: jax.block_until_ready(peer(vector))
    in_turns, in_loops = best_times(*calls, repeats=20), [best_time(call, 20) for call in calls]
    work = f"Likelihood of {ROWS} rows and its gradient, 3 modes, cutoff {TRAINING_CUTOFF}"
    name = "Piquasso Fock, JAX connector, compiled"
    yield Comparison(f"{work}, in turns", name, in_turns[0], in_turns[1], 10)
    yield Comparison("The same, each in its own loop", name, in_loops[0], in_loops[1], 10)
