"""Phases and beam splitters on a joint state, which is given and returned as its `parts_of`.

Both are rotations, so a gradient is the same gate backwards and one sum for the angle.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from qpg_cli.families.custom.arrays import Array, Arrays, computed_once
from qpg_cli.families.custom.hermite import quarter_turns
from qpg_cli.optics import Floats


class _Blocks(NamedTuple):
    """A splitter keeps its modes' total photon number t: one block for each t under the cutoff.

    A small block and a large one share each matrix `planes[b]`, whose column l the splitter turns
    towards column −1 − l, by `rates[b, l]` times its angle.
    """

    planes: Floats
    rates: np.ndarray
    states: np.ndarray  # m·cutoff + n of the state |m, n⟩ in each row of `planes`
    rows: np.ndarray  # the other way round
    is_kept: np.ndarray


@lru_cache(4)
def _blocks(cutoff: int) -> _Blocks:
    size = cutoff | 1  # so that at most one of two blocks has an odd size, and takes the middle
    count = (cutoff + 1) // 2
    planes, rates = np.zeros((count, size, size)), np.zeros((count, size), int)
    states, rows = np.zeros((count, size), int), np.full(cutoff**2, -1)
    for length in range(1, cutoff + 1):
        block, first = (length, 0) if 2 * length < size else (size - length, size - length)
        block %= count  # with an odd cutoff, the largest is alone
        m = np.arange(length)
        states[block, first + m] = m * cutoff + length - 1 - m
        rows[states[block, first + m]] = block * size + first + m
        # Quarter turns take a†b + ab† to the generator. Its eigenvalues are −t, 2 − t, …, t.
        vectors = np.linalg.eigh(np.diag(np.sqrt(m * (length - m))[1:], -1))[1]
        vectors = quarter_turns(length)[:, None] * vectors
        pairs = np.arange(length // 2)
        columns = pairs + length % 2 * (size - length) // 2
        own = planes[block, first : first + length]
        own[:, columns] = np.sqrt(2) * vectors[:, pairs].real
        own[:, -1 - columns] = np.sqrt(2) * vectors[:, pairs].imag
        rates[block, columns] = 2 * pairs + 1 - length
        rates[block, -1 - columns] = -rates[block, columns]
        if length % 2:
            own[:, size // 2] = vectors[:, length // 2].real
    return _Blocks(planes, rates, states, rows.clip(0), rows >= 0)


def beam_splitter(angle: Array, mode: int, parts: Array, arrays: Arrays) -> Array:
    """exp(θ·(ab† − a†b)) on `mode` and the next. States outside the blocks are dropped."""
    xp, cutoff, axes = arrays.xp, parts.shape[1], (mode + 1, mode + 2)
    planes, rates, states, rows, is_kept = _blocks(cutoff)
    shape = (cutoff, cutoff, 2, *parts.shape[3:])

    def to_planes(state: Array) -> Array:
        pair = xp.moveaxis(state, axes, (0, 1)).reshape(cutoff**2, -1)
        return xp.matmul(planes.swapaxes(1, 2), pair[states])

    def from_planes(coordinates: Array) -> Array:
        pair = xp.matmul(planes, coordinates).reshape(states.size, -1)[rows] * is_kept[:, None]
        return xp.moveaxis(pair.reshape(shape), (0, 1), axes)

    def turned(angle: Array, coordinates: Array) -> Array:
        table = _cos_and_sin(angle * np.arange(1 - cutoff, cutoff), arrays)
        cos, sin = table[:, rates[..., None] + cutoff - 1]
        return cos * coordinates + sin * coordinates[:, ::-1]

    def gate(angle: Array, state: Array) -> Array:
        return from_planes(turned(angle, to_planes(state)))

    def pullback(cotangent: Array, angle: Array, state: Array) -> tuple[Array, Array]:
        before = turned(-angle, to_planes(cotangent))
        torque = rates[..., None] * to_planes(state)[:, ::-1] * before
        return torque.ravel().sum(), from_planes(before)

    return arrays.with_pullback(gate, pullback)(angle, parts)


def phases(angles: Array, modes: np.ndarray, parts: Array, arrays: Arrays) -> Array:
    """exp(i·angles[j, n]) on n photons in `modes[j]`."""
    xp, axes = arrays.xp, range(parts.ndim - 1)
    others = [tuple(axis for axis in axes if axis != mode) for mode in modes]
    signs = np.reshape([-1, 1], (2, *[1] * len(axes)))

    def gate(angles: Array, state: Array) -> Array:
        cos, sin = 1, 0
        for table, spread in zip(_cos_and_sin(angles, arrays).swapaxes(0, 1), others, strict=True):
            c, s = (xp.expand_dims(row, spread) for row in table)
            cos, sin = cos * c - sin * s, sin * c + cos * s
        return cos * state + signs * sin * state[::-1]

    def pullback(cotangent: Array, angles: Array, state: Array) -> tuple[Array, Array]:
        before = gate(-angles, cotangent)
        torque = before[1] * state[0] - before[0] * state[1]
        return xp.stack([torque.sum(spread) for spread in others]), before

    return arrays.with_pullback(gate, pullback)(angles, parts)


def _cos_and_sin(angles: Array, arrays: Arrays) -> Array:
    return computed_once(arrays.xp.stack([arrays.xp.cos(angles), arrays.xp.sin(angles)]), arrays)
