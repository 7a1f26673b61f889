"""Finite Hermite series, in which every distribution of a truncated state is exact.

A state of C levels has the wavefunction Σ c_n·h_n(x). Its density, its Wigner function and its
characteristic function are then series of 2C − 1 terms an axis in the orthonormal functions
g_m(x) = 2^¼·h_m(√2·x), for which ∫ g_m(x)·exp(ikx) dx = √(2π)·iᵐ·g_m(k).
"""

import math
from collections.abc import Callable, Sequence
from functools import lru_cache, reduce

import numpy as np

from qpg_cli.families.custom.arrays import NUMPY, Array, Arrays, by_parts, parts_of
from qpg_cli.optics import Complexes, Floats

ROOT_TWO_PI = math.sqrt(2 * math.pi)
_TINY = 1e-300
_TABLE_CELLS = 2**15  # a tabulated distribution function is then right to 1e-7
_POSITION_TOLERANCE = 1e-6  # which moves a probability by less than 1e-6
_MOST_NEWTON_STEPS = 40  # bisection alone reaches the tolerance in these


def wavefunctions(count: int, positions: Array, arrays: Arrays = NUMPY, gain: float = 1.0) -> Array:
    """`gain` times h_n(x) = ⟨x|n⟩ for n < count, shape (count, *positions.shape)."""
    xp, x = arrays.xp, arrays.constant(positions)
    roots = np.sqrt(np.arange(count + 2))

    def step(last_two: tuple[Array, Array], root: Array) -> tuple[tuple[Array, Array], Array]:
        below, current = last_two
        return (current, (x * current - root[0] * below) * root[1]), current

    vacuum = xp.exp(-(x**2) / 4) * (gain / math.sqrt(ROOT_TWO_PI))
    factors = xp.asarray(np.column_stack([roots[:-1], 1 / roots[1:]]), x.dtype)
    rows = arrays.scan(step, (xp.zeros_like(x), vacuum), factors)[1]
    if not arrays.has_gradients:
        return rows[:-1]
    # The derivative is known, which spares a pass back through the recurrence.
    slopes = x * rows[:-1] / 2 - roots[1:-1].reshape(-1, *[1] * x.ndim) * rows[1:]
    return rows[:-1] + (positions - x) * slopes


def terms(count: int, positions: Array, arrays: Arrays = NUMPY) -> Array:
    """g_m(x) for m < count, shape (count, *positions.shape)."""
    return wavefunctions(count, math.sqrt(2) * positions, arrays, 2**0.25)


@lru_cache(32)
def quadrature(count: int) -> tuple[Floats, Floats]:
    """Gauss–Hermite nodes, and the matrix from a series' values there to its coefficients."""
    nodes = np.linalg.eigvalsh(np.diag(np.sqrt(np.arange(1, count) / 2), -1))
    values = terms(count, nodes)
    return nodes, values / (values**2).sum(axis=0)


@lru_cache(32)
def at_nodes(levels: int) -> Floats:
    """From amplitudes to the wavefunction at the nodes of its density's `quadrature`."""
    return np.ascontiguousarray(wavefunctions(levels, quadrature(2 * levels - 1)[0]).T)


def quarter_turns(count: int) -> Complexes:
    """iᵐ for m < count."""
    return np.array([1, 1j, -1, -1j])[np.arange(count) % 4]


def integrals(count: int) -> Floats:
    """∫ g_m(x) dx."""
    return ROOT_TWO_PI * quarter_turns(count).real * terms(count, np.zeros(()))


def loss_matrix(count: int, transmission: float) -> Floats:
    """From the series of x to that of √η·x + √(1−η)·(unit normal).

    Loss takes a characteristic function χ(k) to χ(√η·k)·exp(−(1−η)·k²/2), again such a series.
    """
    nodes, to_series = quadrature(count)
    damped = terms(count, math.sqrt(transmission) * nodes) * np.exp(
        -(1 - transmission) * nodes**2 / 2
    )
    turns = quarter_turns(count)
    return (turns.conj()[:, None] * (to_series @ damped.T) * turns).real


def reach(count: int) -> float:
    """Beyond this distance every term of a series of `count` terms is below rounding."""
    return math.sqrt(2 * count) + 7


def along_axes(matrices: Sequence[Array], tensor: Array, arrays: Arrays = NUMPY) -> Array:
    """The tensor with one matrix applied to each of its first axes."""
    xp = arrays.xp
    for axis, matrix in enumerate(matrices):
        tensor = xp.moveaxis(xp.tensordot(matrix, tensor, (1, axis)), 0, axis)
    return tensor


def summed(coefficients: Array, factors: Sequence[Array], arrays: Arrays = NUMPY) -> Array:
    """Σ c[m₁, m₂, …]·f₁[m₁, row]·f₂[m₂, row]…, shape (rows,), by one matrix product.

    The coefficients or the factors may be complex, but not both.
    """
    xp = arrays.xp

    def products(some: Sequence[Array]) -> Array:
        outer = arrays.with_pullback(_outer, _outer_pullback)
        return reduce(outer, some) if some else xp.ones_like(factors[0][:1])

    def pullback(cotangent: Array, parts: Array, columns: Array) -> tuple[Array, Array]:
        # XLA multiplies by a large transpose at half speed, so it is made to copy this one.
        transposed = xp.hstack([part.T for part in xp.split(parts, 2)])
        return cotangent @ columns.T, transposed @ cotangent

    half = len(factors) // 2
    left, right = products(factors[:half]), products(factors[half:])
    matrix = coefficients.reshape(len(left), -1)
    if xp.iscomplexobj(matrix):
        parts = parts_of(coefficients, arrays).reshape(-1, len(right))
        times = (
            arrays.with_pullback(lambda a, b: a @ b, pullback) if len(factors) > 2 else xp.matmul
        )
        both = times(parts, right)
        real, imaginary = (both.reshape(2, *left.shape) * left).sum(axis=1)
        return real + 1j * imaginary
    if xp.iscomplexobj(right):
        return (by_parts(lambda part: matrix @ part, right) * left).sum(axis=0)
    return (matrix @ right * left).sum(axis=0)


def _outer(first: Array, second: Array) -> Array:
    return (first[:, None] * second).reshape(-1, first.shape[-1])


def _outer_pullback(cotangent: Array, first: Array, second: Array) -> tuple[Array, Array]:
    """Written out, each sum is one vectorised loop, with no product held in memory."""
    grid = cotangent.reshape(len(first), len(second), -1)
    return (
        sum(grid[:, index] * row for index, row in enumerate(second)),
        sum(grid[index] * row for index, row in enumerate(first)),
    )


def density_series(amplitudes: Array, transmission: Floats, arrays: Arrays = NUMPY) -> Array:
    """The series of the density of the first modes, one for each transmission, after that loss.

    The other modes of `amplitudes` are not measured.
    """
    levels = amplitudes.shape[: len(transmission)]
    matrices = [at_nodes(count) for count in levels]
    values = along_axes(matrices, amplitudes.real, arrays) ** 2
    values += along_axes(matrices, amplitudes.imag, arrays) ** 2
    values = values.sum(axis=tuple(range(len(levels), amplitudes.ndim)))
    to_series = [
        loss_matrix(2 * count - 1, eta) @ quadrature(2 * count - 1)[1]
        for count, eta in zip(levels, transmission, strict=True)
    ]
    return along_axes(to_series, values, arrays)


def safe_log(density: Floats) -> Floats:
    """Where a series has cancelled down to rounding, its sign means nothing."""
    return np.log(np.maximum(np.abs(density), _TINY))


@lru_cache(32)
def _integration(count: int) -> Floats:
    """From a series to its integral: a series, and last the multiple of a unit normal's.

    ∫g_{m+1} = √(m/(m+1))·∫g_{m−1} − √(2/(m+1))·g_m, down to ∫g_0, which is a normal's.
    """
    matrix = np.zeros((count + 1, count))
    matrix[-1, 0] = integrals(1)[0]
    for m in range(count - 1):
        matrix[:, m + 1] = math.sqrt(m / (m + 1)) * matrix[:, m - 1]
        matrix[m, m + 1] = -math.sqrt(2 / (m + 1))
    return matrix


def _integral_terms(count: int, positions: Floats) -> Floats:
    from scipy.special import ndtr  # late: the command line starts without SciPy

    values = terms(count + 1, positions)
    values[-1] = ndtr(positions)
    return values


@lru_cache(32)
def _brackets(count: int) -> tuple[Floats, Floats]:
    """About one for each term, most of them in the middle, and each term's integral up to them."""
    grid = reach(count) * np.sinh(np.linspace(-2, 2, count + 48)) / math.sinh(2)
    return grid, _integral_terms(count, grid).T


def quantile_table(series: Floats) -> Callable[[Floats], Floats]:
    """`quantiles` of one density, interpolated."""
    edges = np.linspace(-1, 1, _TABLE_CELLS + 1) * reach(len(series))
    below = _integration(len(series)) @ series @ _integral_terms(len(series), edges)
    below = np.maximum.accumulate(below / below[-1])
    return lambda probabilities: np.interp(probabilities, below, edges)


def quantiles(series: Floats, probabilities: Floats) -> Floats:
    """The position below which each density holds its probability.

    `series` has shape (terms, rows), and need not be normalised. The distribution function is in
    closed form, and is inverted by Newton's method in a bracket.
    """
    count, rows = len(series), np.arange(len(probabilities))
    integrated, (grid, at_grid) = _integration(count) @ series, _brackets(count)
    wanted, table = probabilities * integrated[-1], at_grid @ integrated
    cell = np.clip((table < wanted).sum(axis=0, dtype=np.int16), 2, len(grid) - 2)
    low, high = grid[cell - 1], grid[cell]
    found = _first_guess(grid, table, cell, wanted)
    for _ in range(_MOST_NEWTON_STEPS):
        x = found[rows]
        values = _integral_terms(count, x)
        excess = np.einsum("mr,mr->r", values, integrated) - wanted
        step = excess / np.maximum(np.einsum("mr,mr->r", values[:-1], series), _TINY)
        low, high = np.where(excess < 0, x, low), np.where(excess < 0, high, x)
        is_inside = (low <= x - step) & (x - step <= high)
        found[rows] = np.where(is_inside, x - step, (low + high) / 2)
        # Newton's error is about the square of its last step.
        remain = np.where(is_inside, step.clip(-1, 1) ** 2, high - low) > _POSITION_TOLERANCE
        if not remain.any():
            break
        rows, low, high, wanted, series, integrated = (
            each.compress(remain, axis=-1) for each in (rows, low, high, wanted, series, integrated)
        )
    return found


def _first_guess(grid: Floats, table: Floats, cell: np.ndarray, wanted: Floats) -> Floats:
    """One Newton step on the cubic through the four nearest entries of the table."""
    near = cell + np.arange(-2, 2)[:, None]
    x, slopes = grid[near], [table[near, np.arange(len(cell))]]
    for order in (1, 2, 3):
        slopes.append(np.diff(slopes[-1], axis=0) / (x[order:] - x[:-order]))
    rise = np.maximum(slopes[1][1], _TINY)
    guess = np.clip(x[1] + (wanted - slopes[0][1]) / rise, x[1], x[2])
    bend = slopes[2][0] + slopes[3][0] * (guess - x[0])
    slope = np.maximum(rise + bend * (2 * guess - x[1] - x[2]), rise / 2)
    return np.clip(guess - bend * (guess - x[1]) * (guess - x[2]) / slope, x[1], x[2])
