"""The Clements mesh of real beam splitters.

Layer ℓ = 0 … N−1 has a splitter on modes (a, a+1) for a = ℓ mod 2, +2, +4, …, and angles are
stored in that order. A splitter multiplies x_a + i·x_{a+1} by exp(iθ), so a whole layer is one
complex product. A chip may have another `depth` than N.
"""

import math
from functools import cache

import numpy as np

from qpg_cli.optics import Complexes, Floats

# An entry or an angle this small is what rounding has left of a zero.
_ROUNDING = 1e-14


def splitter_count(modes: int, depth: int | None = None) -> int:
    return layers(modes, depth)[-1][1].stop


@cache
def layers(modes: int, depth: int | None = None) -> tuple[tuple[int, slice], ...]:
    """For each layer, its first mode and its slice of the angles."""
    found, start = [], 0
    for layer in range(depth or modes):
        first = layer % 2
        stop = start + (modes - first) // 2
        found.append((first, slice(start, stop)))
        start = stop
    return tuple(found)


def neighbour_views(rows: Floats) -> list[Complexes]:
    """Adjacent columns as complex numbers in the memory of `rows`, for even and odd layers."""
    modes = rows.shape[-1]
    return [
        rows[..., first : first + (modes - first) // 2 * 2].view(np.complex128) for first in (0, 1)
    ]


def mesh_matrix(angles: Floats, modes: int, depth: int | None = None) -> Floats:
    """The orthogonal O, shape (N, N), with output positions x = O·y.

    >>> mesh_matrix(np.array([np.pi / 2]), 2).round(12) + 0
    array([[ 0., -1.],
           [ 1.,  0.]])
    """
    transposed = np.eye(modes)
    views = neighbour_views(transposed)
    turns = np.exp(1j * angles)
    for first, span in layers(modes, depth):
        views[first] *= turns[span]
    return transposed.T


def angle_gradient(angles: Floats, matrix: Floats, matrix_gradient: Floats) -> Floats:
    """∂L/∂θ from O and ∂L/∂O, by undoing one layer at a time on both: O(N²) memory."""
    both = np.array([matrix.T, matrix_gradient.T], order="C")
    views = neighbour_views(both)
    undo = np.exp(-1j * angles)
    gradient = np.empty(len(angles), np.complex128)
    for first, span in reversed(layers(len(matrix))):
        view = views[first]
        np.vecdot(view[0].T, view[1].T, out=gradient[span])
        view *= undo[span]
    return gradient.imag


def decompose(matrix: Floats, lowest_angle: float = 0.0) -> tuple[Floats, Floats]:
    """Angles in [lowest, lowest + π] and input signs with matrix = mesh_matrix(angles)·diag(signs).

    A sign of −1 is a phase of π on that input.
    """
    angles, signs = _eliminate(matrix)
    angles, more_signs = fold_angles(angles, len(matrix), lowest_angle)
    return angles, signs * more_signs


def fold_angles(
    angles: Floats, modes: int, lowest_angle: float | Floats, depth: int | None = None
) -> tuple[Floats, Floats]:
    """The same mesh with every angle in [lowest, lowest + π], and the input signs that it needs.

    Half a turn of a splitter flips both its modes, and the flips pass on towards the input.
    """
    folded, signs = np.empty_like(angles), np.ones(modes)
    lowest = np.broadcast_to(lowest_angle, angles.shape)
    for first, span in reversed(layers(modes, depth)):
        upper, lower = signs[first : modes - 1 : 2], signs[first + 1 :: 2]
        above = angles[span] * upper * lower - lowest[span]
        half_turns = (above + _ROUNDING) // np.pi  # so that a zero does not become π
        folded[span] = above - half_turns * np.pi
        flips = 1 - 2 * (half_turns % 2)
        upper *= flips
        lower *= flips
    return np.where(folded < _ROUNDING, 0, folded) + lowest, signs


def _nulling_angle(unwanted: float, neighbour: float) -> float:
    return math.atan2(unwanted, neighbour) if abs(unwanted) > _ROUNDING else 0.0


def _eliminate(matrix: Floats) -> tuple[Floats, Floats]:
    """Clements' elimination with real rotations, from the input and the output side in turn."""
    from scipy.linalg.blas import drot  # late: sampling needs no SciPy

    n = len(matrix)
    flat = np.array(matrix, np.float64, order="C").ravel()
    entry = flat.item
    starts = [span.start for _, span in layers(n)]
    angles = np.zeros(splitter_count(n))
    input_side_mode = np.full(len(angles), -1)
    for diagonal in range(n - 1):
        for step in range(diagonal + 1):
            if diagonal % 2 == 0:
                row, mode = n - 1 - step, diagonal - step
                angle = _nulling_angle(entry(row * n + mode), entry(row * n + mode + 1))
                cos, sin = math.cos(angle), math.sin(angle)
                drot(flat, flat, cos, -sin, row + 1, mode, n, mode + 1, n, True, True)
                index = starts[step] + mode // 2
                input_side_mode[index] = mode
            else:
                mode = n - 2 - diagonal + step
                at = mode * n + step
                angle = _nulling_angle(entry(at + n), entry(at))
                cos, sin = math.cos(angle), math.sin(angle)
                drot(flat, flat, cos, sin, n - step, at, 1, at + n, 1, True, True)
                index = starts[n - 1 - step] + mode // 2
            angles[index] = angle
    # The signs that are left sit mid-mesh. Moving them to the input reverses some splitters.
    signs = np.sign(flat[:: n + 1])
    passed = input_side_mode >= 0
    angles[passed] *= signs[input_side_mode[passed]] * signs[input_side_mode[passed] + 1]
    return angles, signs
