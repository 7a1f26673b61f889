"""Training at any width: Adam on the MMD, through the exact characteristic function."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import cycle, islice
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax

from qpg_cli import progress
from qpg_cli.config.layers import MESHES
from qpg_cli.families.custom import fock, wigner
from qpg_cli.families.custom.arrays import (
    NUMPY,
    Array,
    Arrays,
    jax_arrays,
    squared_modulus,
    symmetric_power,
)
from qpg_cli.families.custom.channel import gaussian_channel
from qpg_cli.families.custom.layers import Layer, first_mesh, layer
from qpg_cli.families.custom.search_space import Found, SearchSpace, Spreads
from qpg_cli.optics import Complexes, Floats
from qpg_cli.training.characteristic import random_frequencies

Characteristic = Callable[[Floats], Complexes]

_JAX = jax_arrays()
_ADAM = optax.scale_by_adam(b2=0.99, eps=1e-12)
# The cutoff, and the frequencies a step. Heavy tails take about 8 photons a mode, and a squeezed
# tail beyond them. Many modes make do with less, so that a step's arrays stay in the cache.
_FULL_SIZE, _REDUCED_SIZE, _MOST_MODES_AT_FULL_SIZE = (40, 256), (32, 96), 40
# In shares of a normal's MMD. With far less, the fit learns to use the cutoff's artefacts.
_OVERFLOW_PENALTY = 40.0
_POOL = 2**16  # frequencies at which the target is computed, once
_TRIAL_STEPS, _STEPS, _WARM_UP_STEPS = 400, 3000, 20
_TRIAL_MODES = 80  # the starts tried, times the modes: wide circuits all end about as well
_RATES = np.array([0.08, 0.04])  # of the settings, in their own steps, and of the matrices
_SPREADS = (Spreads(0.5, 0.5, 0.05), Spreads(0.3, 0.8, 0.3))


def fit_by_mmd(
    space: SearchSpace, target: Characteristic, rng: np.random.Generator, effort: float = 1.0
) -> Found:
    """`target` is the characteristic function of whitened rows. `effort` scales the steps."""
    with progress.task("Transforming the data"):
        frequencies = random_frequencies(round(_POOL * min(effort, 1)), space.modes, rng)
        values = target(frequencies)
    of_normal = squared_modulus(values - np.exp(-(frequencies**2).sum(axis=1) / 2)).mean()
    objective = _Objective(space, _OVERFLOW_PENALTY * of_normal)
    frequencies, values = frequencies.astype(np.float32), values.astype(np.complex64)
    starts = np.clip(_TRIAL_MODES // space.modes, len(_SPREADS), 8)
    trial_steps, steps = math.ceil(effort * _TRIAL_STEPS), math.ceil(effort * _STEPS)

    def descend(point: _Point, count: int) -> tuple[float, _Point]:
        state, losses = _ADAM.init(point), []
        for step in range(count):
            batch = rng.integers(len(values), size=objective.batch)
            rates = _RATES * min(1, (step + 1) / _WARM_UP_STEPS, 2 * (1 - step / count))
            point, state, loss = objective.step(
                point, state, frequencies[batch], values[batch], rates
            )
            losses.append(float(loss))
            advance(1)
        return float(np.nan_to_num(np.mean(losses[-1 - count // 8 :]), nan=np.inf)), point

    with progress.task("Training by MMD", starts * trial_steps + steps) as advance:
        spreads = islice(cycle(_SPREADS), starts)
        trials = [descend(objective.start(each, rng), trial_steps) for each in spreads]
        point = descend(min(trials, key=lambda trial: trial[0])[1], steps)[1]
    matrices = [_nearest_unitary(matrix) for matrix in point.matrices]
    vector = np.clip(np.array(point.vector, float), *objective.by_settings.bounds)
    circuit = space.circuit(objective.layers(_Point(vector, matrices), layer))
    return Found(circuit, matrices[-1] if space.needs_rotation else None)


@dataclass(frozen=True, eq=False)
class _Matrix(Layer):
    """A perfect mesh, trained as its matrix: its angles are far worse conditioned."""

    def transfer(
        self, modes: int, splitter_transmission: float = 1.0, arrays: Arrays = NUMPY
    ) -> Array:
        return self.settings


class _Point(NamedTuple):
    """The settings, and the matrices of the meshes and of the linear map's rotation."""

    vector: Array
    matrices: list[Array]


class _Objective:
    def __init__(self, space: SearchSpace, penalty: float) -> None:
        self.space, self._penalty = space, float(penalty)
        is_full = space.modes <= _MOST_MODES_AT_FULL_SIZE
        self.cutoff, self.batch = _FULL_SIZE if is_full else _REDUCED_SIZE
        is_perfect = space.splitter_transmission == 1
        self.matrix_kinds = [kind for kind in space.kinds if kind in MESHES and is_perfect]
        self.by_settings = replace(
            space, kinds=tuple(k for k in space.kinds if k not in self.matrix_kinds)
        )
        self.step = jax.jit(self._step)

    def start(self, spreads: Spreads, rng: np.random.Generator) -> _Point:
        shape, matrices = (self.space.modes,) * 2, []
        for kind in self.matrix_kinds + ["mesh"] * self.space.needs_rotation:
            matrix = rng.standard_normal(shape)
            if kind == "complex-mesh":
                matrix = matrix + 1j * rng.standard_normal(shape)
            matrices.append(jnp.asarray(_nearest_unitary(matrix)))
        return _Point(jnp.asarray(self.by_settings.start(spreads, rng)), matrices)

    def layers(self, point: _Point, mesh: Callable[[str, Array], Layer]) -> list[Layer]:
        others, matrices = iter(self.by_settings.layers(point.vector)), iter(point.matrices)
        return [
            mesh(kind, next(matrices)) if kind in self.matrix_kinds else next(others)
            for kind in self.space.kinds
        ]

    def loss(self, point: _Point, frequencies: Array, target: Array) -> Array:
        space, layers = self.space, self.layers(point, _Matrix)
        split = first_mesh(space.kinds)
        state = fock.source_states(layers[:split], space.modes, self.cutoff, _JAX)
        channel = gaussian_channel(
            layers[split:], space.transmission, space.splitter_transmission, _JAX
        )
        mean, covariance = channel.moments(state.amplitudes, _JAX)
        if space.needs_rotation:
            frequencies = frequencies @ point.matrices[-1]
        frequencies = frequencies @ symmetric_power(covariance, -0.5, _JAX)
        u, v = ((frequencies @ part).T for part in channel[:2])
        factors = wigner.characteristic(wigner.wigner_series(state.amplitudes, _JAX), u, v, _JAX)
        centred = channel._replace(offset=channel.offset - mean)
        model = factors.prod(axis=0) * centred.gaussian_factor(frequencies, _JAX)
        mmd = squared_modulus(model - target).mean()
        return mmd + self._penalty * state.overflow.mean()

    def _step(
        self, point: _Point, state: Any, frequencies: Array, target: Array, rates: Array
    ) -> tuple[_Point, Any, Array]:
        def nearby(change: _Point) -> Array:
            turned = [
                m + m @ _skew(x) for m, x in zip(point.matrices, change.matrices, strict=True)
            ]
            return self.loss(_Point(point.vector + change.vector, turned), frequencies, target)

        loss, gradient = jax.value_and_grad(nearby)(jax.tree.map(jnp.zeros_like, point))
        direction, state = _ADAM.update(jax.tree.map(jnp.conj, gradient), state)
        space = self.by_settings
        vector = jnp.clip(point.vector - rates[0] * space.steps * direction.vector, *space.bounds)
        matrices = [
            m @ _cayley(-rates[1] * _skew(x))
            for m, x in zip(point.matrices, direction.matrices, strict=True)
        ]
        return _Point(vector, matrices), state, loss


def _skew(matrix: Array) -> Array:
    return (matrix - matrix.conj().T) / 2


def _cayley(generator: Array) -> Array:
    """A unitary that agrees with exp(generator) to second order."""
    identity = jnp.eye(len(generator))
    return jnp.linalg.solve(identity - generator / 2, identity + generator / 2)


def _nearest_unitary(matrix: Array) -> Array:
    """In double precision. That of a matrix of normal entries is uniformly random."""
    left, _, right = np.linalg.svd(
        np.asarray(matrix, complex if np.iscomplexobj(matrix) else float)
    )
    return left @ right
