"""A few modes in any order of gates: the joint wavefunction, its density and its samples."""

import math
import operator
from collections.abc import Callable, Sequence
from functools import cache, cached_property

import numpy as np

from qpg_cli.families.custom import fock, hermite
from qpg_cli.families.custom.arrays import NUMPY, Array, Arrays, parts_of, squared_modulus
from qpg_cli.families.custom.joint_draws import JointDraws
from qpg_cli.families.custom.layers import Layer, layer
from qpg_cli.optics import Complexes, Floats

# By the number of modes: the largest cutoff, of at most four million amplitudes, and the overflow
# that is aimed for. Four modes aim lower, because their work grows as the cutoff's fifth power.
LARGEST_CUTOFFS = {1: 200, 2: 160, 3: 100, 4: 44}
_AIMED_OVERFLOWS = dict.fromkeys((1, 2, 3), fock.NEGLIGIBLE_OVERFLOW) | {4: 1e-12}
_AFFORDABLE_SHOTS = {1: 10**7, 2: 200_000, 3: 60_000, 4: 30_000}
_BLOCK_VALUES = 2**21
_MOST_BLOCK_ROWS = 4096


def moments(amplitudes: Array, transmission: Floats, arrays: Arrays = NUMPY) -> tuple[Array, Array]:
    """The mean and covariance of the outcomes, from the inner products of ψ and each x_j·ψ."""
    products = _inner_products(parts_of(amplitudes, arrays), arrays)
    mean, second = products[0, 1:] / products[0, 0], products[1:, 1:] / products[0, 0]
    gain = np.sqrt(transmission)
    covariance = (second - mean[:, None] * mean) * np.outer(gain, gain)
    return gain * mean, covariance + np.diag(1 - transmission)


def _inner_products(parts: Array, arrays: Arrays) -> Array:
    xp, shape, axes = arrays.xp, parts.shape, range(1, parts.ndim)

    def times_position(state: Array, axis: int) -> Array:
        """In shapes for which nothing is transposed."""
        raising = np.diag(np.sqrt(np.arange(1, shape[axis])), -1)
        position = raising + raising.T
        if axis == axes[-1]:
            return (state.reshape(-1, shape[axis]) @ position).ravel()
        blocks = state.reshape(math.prod(shape[:axis]), shape[axis], -1)
        return (xp.broadcast_to(position, (len(blocks), *position.shape)) @ blocks).ravel()

    def vectors(state: Array) -> list[Array]:
        return [state, *(times_position(state, axis) for axis in axes)]

    def products(state: Array) -> Array:
        each, indices = vectors(state), range(len(shape))
        lower = [[(each[j] * each[k]).sum() for k in range(j + 1)] for j in indices]
        return xp.array([[lower[max(j, k)][min(j, k)] for k in indices] for j in indices])

    def pullback(cotangent: Array, state: Array) -> tuple[Array]:
        each = vectors(state)
        mixed = [sum(map(operator.mul, row, each)) for row in cotangent + cotangent.T]
        return (mixed[0] + sum(times_position(mixed[axis], axis) for axis in axes),)

    return arrays.with_pullback(products, pullback)(parts.ravel())


def density_function(
    amplitudes: Array, transmission: Floats, arrays: Arrays = NUMPY
) -> Callable[[Array], Array]:
    """The density of outcomes of shape (modes, rows). Modes past `transmission` are unmeasured."""
    is_pure = len(transmission) == amplitudes.ndim and (transmission == 1).all()
    tensor = amplitudes if is_pure else hermite.density_series(amplitudes, transmission, arrays)
    basis = hermite.wavefunctions if is_pure else hermite.terms

    def density(outcomes: Array) -> Array:
        values = basis(max(tensor.shape), outcomes, arrays)
        factors = [values[:count, axis] for axis, count in enumerate(tensor.shape)]
        total = hermite.summed(tensor, factors, arrays)
        return squared_modulus(total) if is_pure else total

    return density


class FewModes:
    def __init__(
        self, layers: Sequence[Layer], transmission: Floats, cutoff: int | None = None
    ) -> None:
        """A `cutoff` replaces the one that the state would choose."""
        modes, self._transmission = len(transmission), transmission
        aim = _AIMED_OVERFLOWS[modes]
        if cutoff:
            state = fock.joint_state(layers, modes, cutoff)
        else:
            state = fock.converged(
                lambda each: fock.joint_state(layers, modes, each), LARGEST_CUTOFFS[modes], aim
            )
        self.cutoff, self.overflow = len(state.amplitudes), float(state.overflow)
        self.mean, self.covariance = moments(state.amplitudes, transmission)
        self.amplitudes = fock.trimmed(state.amplitudes, max(aim, self.overflow / 100))
        self._series = cache(self._series_of)

    def characteristic(self, frequencies: Floats) -> Complexes:
        used = tuple(np.flatnonzero(frequencies.any(axis=0)).tolist()) or (0,)
        series = self._series(used)

        def at(block: Floats) -> Complexes:
            values = hermite.terms(max(series.shape), block) * hermite.ROOT_TWO_PI
            values = values * hermite.quarter_turns(len(values))[:, None, None]
            return hermite.summed(series, [values[:n, axis] for axis, n in enumerate(series.shape)])

        return self._in_blocks(at, frequencies[:, used])

    def log_density(self, outcomes: Floats) -> Floats:
        return hermite.safe_log(self._in_blocks(self._density, outcomes))

    def projected_log_density(self, matrix: Floats, values: Floats) -> Floats:
        """The log density of `matrix`·(outcomes), which has fewer rows than there are modes.

        That is a linear map of the first outputs of one more real mesh, each with its own loss.
        """
        root = np.linalg.cholesky(matrix @ matrix.T)
        scaled = np.linalg.solve(root, matrix) * np.sqrt(self._transmission)
        left, gains, rotation = np.linalg.svd(scaled)
        amplitudes = np.pad(self.amplitudes, [(0, self.cutoff - n) for n in self.amplitudes.shape])
        amplitudes = fock.evolved(amplitudes, [layer("mesh", rotation)]).amplitudes
        amplitudes = fock.trimmed(amplitudes, _AIMED_OVERFLOWS[amplitudes.ndim])
        density = density_function(amplitudes, gains.clip(0, 1) ** 2)
        found = self._in_blocks(density, np.linalg.solve(root @ left, values.T).T)
        return hermite.safe_log(found) - np.log(root.diagonal()).sum()

    def draw(self, shots: int, rng: np.random.Generator) -> Floats:
        """Exact outcomes, shape (shots, N)."""
        positions = self._draws.positions(shots, rng)
        noise = rng.standard_normal(positions.shape) * np.sqrt(1 - self._transmission)
        return positions * np.sqrt(self._transmission) + noise

    @property
    def affordable_shots(self) -> int:
        return _AFFORDABLE_SHOTS[self.amplitudes.ndim]

    @cached_property
    def _draws(self) -> JointDraws:
        return JointDraws(self.amplitudes)

    @cached_property
    def _density(self) -> Callable[[Floats], Floats]:
        return density_function(self.amplitudes, self._transmission)

    def _series_of(self, modes: tuple[int, ...]) -> Floats:
        first = np.moveaxis(self.amplitudes, modes, range(len(modes)))
        return hermite.density_series(first, self._transmission[list(modes)])

    def _in_blocks(self, function: Callable[[Array], Array], rows: Array) -> Array:
        """`function` takes a block with one column a row."""
        size = np.clip(
            _BLOCK_VALUES * self.amplitudes.shape[-1] // self.amplitudes.size, 256, _MOST_BLOCK_ROWS
        )
        starts = range(0, max(len(rows), 1), size)
        return np.concatenate([function(rows[start : start + size].T) for start in starts])
