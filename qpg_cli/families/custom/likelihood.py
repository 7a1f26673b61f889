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


class Evaluation(NamedTuple):
    """For each lane: the weighted sum of −log p with the penalty, its gradient, and each log p."""

    loss: Floats
    gradient: Floats
    log_densities: Floats


class Likelihood:
    """Of whitened rows, which the linear map ties to the state's own mean and covariance.

    A lane is one vector of settings with its own rows. Where the linear map must also turn the
    outcomes, its rotation is one more real mesh at the end of `space`.
    """

    def __init__(self, space: SearchSpace, cutoff: int) -> None:
        self._circuit_space, self._cutoff = space, cutoff
        self.space = replace(space, kinds=space.kinds + ("mesh",) * space.needs_rotation)
        self._compiled = jax.jit(
            jax.vmap(jax.value_and_grad(self._loss, has_aux=True), (0, 0, 0, None))
        )

    def __call__(
        self, vectors: Floats, rows: Floats, weights: Floats, penalty: float
    ) -> Evaluation:
        """Shapes (lanes, settings), (lanes, rows, N) and (lanes, rows)."""
        (loss, log_densities), gradient = self._compiled(vectors, rows, weights, float(penalty))
        return Evaluation(*(np.array(each, float) for each in (loss, gradient, log_densities)))

    def found(self, vector: Floats) -> Found:
        layers, rotation = self._split(vector, NUMPY)
        return Found(self._circuit_space.circuit(layers), rotation)

    def _split(self, vector: Array, arrays: Arrays) -> tuple[list[Layer], Array | None]:
        layers = self.space.layers(vector)
        if not self._circuit_space.needs_rotation:
            return layers, None
        return layers[:-1], layers[-1].transfer(self.space.modes, arrays=arrays).real

    def _loss(
        self, vector: Array, rows: Array, weights: Array, penalty: Array
    ) -> tuple[Array, Array]:
        xp, modes, transmission = _JAX.xp, self.space.modes, self.space.transmission
        layers, rotation = self._split(vector, _JAX)
        state = fock.joint_state(layers, modes, self._cutoff, _JAX)
        mean, covariance = few_modes.moments(state.amplitudes, transmission, _JAX)
        root = symmetric_power(covariance, 0.5, _JAX)
        outcomes = mean[:, None] + root @ (rows if rotation is None else rows @ rotation).T
        density = few_modes.density_function(state.amplitudes, transmission, _JAX)(outcomes)
        normal = xp.exp(-(rows**2).sum(axis=1) / 2) / (2 * np.pi) ** (modes / 2)
        density = xp.abs(density) * xp.linalg.det(root) + _NORMAL_SHARE * normal + _LEAST_DENSITY
        return penalty * state.overflow * weights.sum() - weights @ xp.log(density), xp.log(density)
