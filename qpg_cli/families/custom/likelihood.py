"""The log likelihood of a few modes, and its gradient, for many settings at once."""

from dataclasses import replace
from typing import NamedTuple

import jax
import numpy as np

from qpg_cli.families.custom import few_modes, fock
from qpg_cli.families.custom.arrays import NUMPY, Array, Arrays, jax_arrays, symmetric_power
from qpg_cli.families.custom.layers import Layer
from qpg_cli.families.custom.search_space import Found, SearchSpace
from qpg_cli.optics import Floats

_JAX = jax_arrays()
# A wavefunction has zeros, which would wall the search in. This share of a normal fills them.
_NORMAL_SHARE = 1e-3
_LEAST_DENSITY = 1e-18  # its square, which the gradient needs, is still a single-precision number
_MOST_BATCHED_MODES = 2  # larger states are faster one after another, each within the cache


class Evaluation(NamedTuple):
    """For each lane: the weighted sum of −log p with the penalty, its gradient, and each log p."""

    loss: Floats
    gradient: Floats
    log_densities: Floats


class Likelihood:
    """A lane is one vector of settings with its own rows.

    If the linear map must turn the outcomes, its rotation is one more mesh at the end of `space`.
    """

    def __init__(self, space: SearchSpace, cutoff: int) -> None:
        self._circuit_space, self._cutoff = space, cutoff
        self.space = replace(space, kinds=space.kinds + ("mesh",) * space.needs_rotation)
        self._compiled = jax.jit(self._lanes)

    def __call__(
        self, vectors: Floats, rows: Floats, weights: Floats, penalty: float
    ) -> Evaluation:
        """Shapes (lanes, settings), (lanes, rows, N) and (lanes, rows)."""
        (loss, log_densities), gradient = self._compiled(vectors, rows, weights, float(penalty))
        return Evaluation(*(np.array(each, float) for each in (loss, gradient, log_densities)))

    def found(self, vector: Floats) -> Found:
        layers, rotation = self._split(vector, NUMPY)
        return Found(self._circuit_space.circuit(layers), rotation)

    def stepped_overflow(self, vector: Floats) -> float:
        """The loss takes gates whole, so it misses a state that one reflects off the cutoff."""
        layers = self._split(vector, NUMPY)[0]
        return float(fock.joint_state(layers, self.space.modes, self._cutoff).overflow)

    def _lanes(self, vectors: Array, rows: Array, weights: Array, penalty: Array) -> Array:
        def lane(own: tuple[Array, Array, Array]) -> Array:
            return jax.value_and_grad(self._loss, has_aux=True)(*own, penalty)

        if self.space.modes <= _MOST_BATCHED_MODES:
            return jax.vmap(lane)((vectors, rows, weights))
        return jax.lax.map(lane, (vectors, rows, weights))

    def _split(self, vector: Array, arrays: Arrays) -> tuple[list[Layer], Array | None]:
        layers = self.space.layers(vector)
        if not self._circuit_space.needs_rotation:
            return layers, None
        return layers[:-1], layers[-1].transfer(self.space.modes, arrays=arrays).real

    def _loss(
        self, vector: Array, rows: Array, weights: Array, penalty: Array
    ) -> tuple[Array, Array]:
        layers, rotation = self._split(vector, _JAX)
        state = fock.joint_state(layers, self.space.modes, self._cutoff, _JAX)
        turned = rows if rotation is None else rows @ rotation
        logs = log_densities(state.amplitudes, self.space.transmission, turned)
        return penalty * state.overflow * weights.sum() - weights @ logs, logs


def log_densities(amplitudes: Array, transmission: Floats, rows: Array) -> Array:
    """Of whitened rows, which the linear map ties to the state's own mean and covariance."""
    xp = _JAX.xp
    mean, covariance = few_modes.moments(amplitudes, transmission, _JAX)
    root = symmetric_power(covariance, 0.5, _JAX)
    density = few_modes.density_function(amplitudes, transmission, _JAX)
    normal = xp.exp(-(rows**2).sum(axis=1) / 2) / (2 * np.pi) ** (len(mean) / 2)
    own = xp.abs(density(mean[:, None] + root @ rows.T)) * xp.linalg.det(root)
    return xp.log(own + _NORMAL_SHARE * normal + _LEAST_DENSITY)
