"""Layers acting on states in the photon-number basis, and the cutoff that a state needs.

Every gate is the exponential of its truncated generator. That is the true gate for as long as the
state keeps away from the cutoff, so each result carries its `overflow`: the probability in the
top levels, summed over the columns of gates.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from qpg_cli.errors import InputError
from qpg_cli.families.custom.arrays import (
    NUMPY,
    Array,
    Arrays,
    computed_once,
    joined,
    parts_of,
    squared_modulus,
)
from qpg_cli.families.custom.layers import Layer, first_mesh
from qpg_cli.families.custom.rotations import beam_splitter, phases
from qpg_cli.optics import Complexes, Floats
from qpg_cli.optics.ladder import lowered

TOP_LEVELS = 4  # a squeezer fills every other level, and Kerr interference can empty one more
# Amplitudes are then right to 1e-10, and so are densities.
NEGLIGIBLE_OVERFLOW = 1e-20
# At the largest cutoff this much is accepted: it takes 1e8 shots to see one that it affects.
MOST_OVERFLOW = 1e-8
_FIRST_CUTOFF = 12
_CUTOFF_GROWTH = 1.3
# A truncated gate reflects a state off the cutoff. In steps this short, it is seen there.
_LONGEST_STEPS = {"displace": 4.0, "squeeze": 0.5}
_MOST_STEPS = 64  # these cross the largest cutoff several times


class CutoffExceeded(InputError):
    """A state has more photons than the largest cutoff holds."""


class State(NamedTuple):
    """`amplitudes` has shape (N, cutoff) for sources, and (cutoff,)·N for a joint state."""

    amplitudes: Array
    overflow: Array


def source_states(
    layers: Sequence[Layer], modes: int, cutoff: int, arrays: Arrays = NUMPY
) -> State:
    """Each mode's own state after layers that hold no mesh. `overflow` has one entry a mode."""
    xp = arrays.xp
    amplitudes, overflow = (
        xp.zeros((modes, cutoff), "complex64") + np.eye(cutoff)[0],
        xp.zeros(modes),
    )
    for layer in _in_steps(layers, arrays):
        for kind, _, values in layer.gates(modes):
            amplitudes = _one_mode_gates(kind, values[:, None], amplitudes, arrays)
            if kind == "subtract":
                amplitudes = _normalised(amplitudes, -1, arrays)
            if kind not in _PHASE_POWERS:
                overflow = overflow + squared_modulus(amplitudes[:, -TOP_LEVELS:]).sum(axis=1)
    return State(amplitudes, overflow)


def joint_state(layers: Sequence[Layer], modes: int, cutoff: int, arrays: Arrays = NUMPY) -> State:
    """The state of all modes. The cutoff bounds their total photon number, which meshes keep."""
    split = first_mesh([layer.kind for layer in layers])
    sources = source_states(layers[:split], modes, cutoff, arrays)
    parts, overflow = parts_of(sources.amplitudes[-1], arrays), sources.overflow.sum()
    for source in sources.amplitudes[-2::-1]:
        parts = arrays.xp.tensordot(_real_form(source[:, None], arrays)[..., 0], parts, 1)
    state = evolved(joined(parts, arrays), layers[split:], arrays)
    return State(state.amplitudes, overflow + state.overflow)


def evolved(amplitudes: Array, layers: Sequence[Layer], arrays: Arrays = NUMPY) -> State:
    """A joint state after more layers."""
    xp, modes, cutoff = arrays.xp, amplitudes.ndim, len(amplitudes)
    photons = np.ix_(*[np.arange(cutoff)] * modes)
    is_top = sum(xp.asarray(each) for each in photons) >= cutoff - TOP_LEVELS
    parts = parts_of(amplitudes, arrays)
    overflow = (parts**2 * is_top).sum()
    for layer in _in_steps(layers, arrays):
        matrices = None
        for kind, on, values in layer.gates(modes):
            if kind == "beamsplitter":
                for index, mode in enumerate(on[:, 0]):
                    parts = beam_splitter(values[index], int(mode), parts, arrays)
            elif kind in _PHASE_POWERS:
                levels = np.arange(cutoff) ** _PHASE_POWERS[kind]
                parts = phases(values[:, None] * levels, on[:, 0], parts, arrays)
            else:
                matrices = np.eye(cutoff)[None] if matrices is None else matrices
                matrices = _one_mode_gates(kind, values[:, None, None], matrices, arrays)
        if matrices is not None:
            matrices = xp.broadcast_to(matrices, (modes, cutoff, cutoff))
            for axis, matrix in enumerate(xp.swapaxes(matrices, 1, 2), 1):
                parts = xp.tensordot(_real_form(matrix, arrays), parts, ((2, 3), (0, axis)))
                parts = xp.moveaxis(parts, 1, axis)
            if layer.kind == "subtract":
                parts = _normalised(parts, None, arrays)
            overflow = overflow + (parts**2 * is_top).sum()
    return State(joined(computed_once(parts, arrays), arrays), overflow)


def converged(
    state_at: Callable[[int], State], largest: int, aim: float = NEGLIGIBLE_OVERFLOW
) -> State:
    """The state at the first cutoff whose overflow is within `aim`, or else at the largest."""
    cutoff = _FIRST_CUTOFF
    while (overflow := np.max((state := state_at(cutoff)).overflow)) > aim:
        if cutoff == largest:
            break
        grown = int(cutoff * _CUTOFF_GROWTH)
        cutoff = largest if grown * _CUTOFF_GROWTH**0.5 > largest else grown
    if not overflow <= MOST_OVERFLOW:
        raise CutoffExceeded(
            f"This circuit's state does not fit in {largest} photon numbers, the most for its "
            f"width and order: a probability of {overflow:.2g} reaches the cutoff, and "
            f"{MOST_OVERFLOW:g} may. Use less squeezing or displacement, as with "
            "circuit.bounds.squeezing: [0, 0.5], or fewer such layers."
        )
    return state


def levels_needed(amplitudes: Complexes, neglected: float) -> list[int]:
    """For each mode, how many photon numbers leave out no more than `neglected`."""
    probabilities, axes = squared_modulus(amplitudes), set(range(amplitudes.ndim))
    marginals = (probabilities.sum(axis=tuple(axes - {axis})) for axis in sorted(axes))
    return [int((np.cumsum(each[::-1]) > neglected).sum()) for each in marginals]


def trimmed(amplitudes: Complexes, neglected: float) -> Complexes:
    """Without each mode's photon numbers that are all but empty."""
    kept = tuple(slice(max(levels, 2)) for levels in levels_needed(amplitudes, neglected))
    return np.ascontiguousarray(amplitudes[kept])


_PHASE_POWERS = {"phase": 1, "kerr": 2}


def _in_steps(layers: Sequence[Layer], arrays: Arrays) -> Iterator[Layer]:
    """The same layers up to a global phase. A fit takes them whole, and its result is checked."""
    for layer in layers:
        if arrays.has_gradients or layer.kind not in _LONGEST_STEPS:
            yield layer
            continue
        steps = math.ceil(np.abs(layer.settings).max() / _LONGEST_STEPS[layer.kind])
        steps = min(max(steps, 1), _MOST_STEPS)
        yield from [Layer(layer.kind, layer.settings / steps)] * steps


def _one_mode_gates(kind: str, values: Array, amplitudes: Array, arrays: Arrays) -> Array:
    """Gates on the last axis of `amplitudes`, against which `values` broadcast."""
    xp, cutoff = arrays.xp, amplitudes.shape[-1]
    if kind == "subtract":
        return lowered(amplitudes, -1, arrays.xp)
    if kind in _PHASE_POWERS:
        return amplitudes * xp.exp(1j * (values * np.arange(cutoff) ** _PHASE_POWERS[kind]))
    eigenvalues, vectors = _generator(kind, cutoff)
    return ((amplitudes @ vectors.conj()) * xp.exp(1j * (values * eigenvalues))) @ vectors.T


def _real_form(matrix: Array, arrays: Arrays) -> Array:
    """What a complex matrix does to `parts_of` a vector, shape (2, rows, 2, columns)."""
    xp, real, imaginary = arrays.xp, matrix.real, matrix.imag
    return xp.stack([xp.stack([real, -imaginary], 1), xp.stack([imaginary, real], 1)])


def _normalised(amplitudes: Array, axis: int | None, arrays: Arrays) -> Array:
    return amplitudes / arrays.xp.sqrt(squared_modulus(amplitudes).sum(axis, keepdims=True))


@lru_cache(64)
def _generator(kind: str, cutoff: int) -> tuple[Floats, Complexes]:
    """The eigenvalues and eigenvectors of H, for the gate exp(i·value·H)."""
    a = np.diag(np.sqrt(np.arange(1, cutoff)), 1)
    half = {"squeeze": -0.5j * a @ a, "displace_x": 0.5j * a, "displace_p": 0.5 * a + 0j}[kind]
    return np.linalg.eigh(half + half.conj().T)
