"""A layer's settings, as columns of gates and, for a mesh, as a matrix.

| Layer        | Settings, in order                                                          |
|--------------|-----------------------------------------------------------------------------|
| squeeze      | r of each mode                                                              |
| phase        | φ of each mode                                                              |
| displace     | each mode's shift of x, then each mode's shift of p                         |
| kerr         | κ of each mode                                                              |
| subtract     | none: one photon is taken from each mode                                    |
| mesh         | 0 or π on each input, then θ of each splitter                               |
| complex-mesh | φ on each splitter's first mode, θ of each splitter, then φ on each output  |
"""

import cmath
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from qpg_cli.config.layers import MESHES
from qpg_cli.families.custom.arrays import NUMPY, Array, Arrays
from qpg_cli.optics import Complexes, mesh

Gates = tuple[str, np.ndarray, Array]  # a kind, each gate's modes, and each gate's value
_Block = tuple[int, int, Complexes]  # a splitter's column and first mode, and a 2×2 unitary


@dataclass(frozen=True, eq=False)
class Layer:
    kind: str
    settings: Array

    def gates(self, modes: int) -> Iterator[Gates]:
        """Columns of simultaneous gates, in time order."""
        each, values = np.arange(modes)[:, None], self.settings
        if self.kind == "displace":
            yield "displace_x", each, values[:modes]
            yield "displace_p", each, values[modes:]
        elif self.kind == "subtract":
            yield "subtract", each, np.ones(modes)
        elif self.kind == "mesh":
            yield "phase", each, values[:modes]
            for pairs, span in _splitter_columns(modes):
                yield "beamsplitter", pairs, values[modes:][span]
        elif self.kind == "complex-mesh":
            for pairs, span in _splitter_columns(modes):
                yield "phase", pairs[:, :1], values[span]
                yield "beamsplitter", pairs, values[mesh.splitter_count(modes) :][span]
            yield "phase", each, values[-modes:]
        else:
            yield self.kind, each, values

    def transfer(
        self, modes: int, splitter_transmission: float = 1.0, arrays: Arrays = NUMPY
    ) -> Array:
        """T, shape (N, N): a mesh takes the mode operators a to T·a, and adds vacuum for loss."""
        xp, count = arrays.xp, mesh.splitter_count(modes)
        if self.kind == "mesh":
            inputs, angles = xp.split(self.settings, [modes])
            phases, outputs = xp.zeros(count), xp.zeros(modes)
        else:
            phases, angles, outputs = xp.split(self.settings, [count, 2 * count])
            inputs = xp.zeros(modes)
        # For each column and mode: its partner, its splitter, and −1 if it is first of the two.
        partners = np.tile(np.arange(modes), (modes, 1))
        splitters, sides = np.zeros((2, modes, modes), int)
        for column, (first, span) in enumerate(mesh.layers(modes)):
            pairs = np.arange(first, modes - 1, 2)[:, None] + np.arange(2)
            partners[column, pairs], sides[column, pairs] = pairs[:, ::-1], (-1, 1)
            splitters[column, pairs] = np.arange(span.start, span.stop)[:, None]
        signed, turned = (xp.append(each, 0)[splitters] for each in (angles, phases))
        turns, signed = xp.exp(1j * turned * (sides < 0)), signed * sides
        kept = math.sqrt(splitter_transmission) ** np.abs(sides)
        partners = xp.asarray(partners)

        def mix(matrix: Array, column: Array) -> tuple[Array, None]:
            matrix = turns[column][:, None] * matrix
            own, other = cos[column][:, None], sin[column][:, None]
            return own * matrix + other * matrix[partners[column]], None

        cos, sin = kept * xp.cos(signed), kept * xp.sin(signed)
        matrix = arrays.scan(mix, xp.diag(xp.exp(1j * inputs)), xp.arange(modes))[0]
        return xp.exp(1j * outputs)[:, None] * matrix

    def folded(self, modes: int) -> "Layer":
        """The same mesh with its splitters within [0, π], lossy or not."""
        if self.kind == "mesh":
            angles, signs = mesh.fold_angles(self.settings[modes:], modes, 0)
            is_flipped = signs * np.cos(self.settings[:modes]) < 0
            return Layer(self.kind, np.concatenate([np.pi * is_flipped, angles]))
        phases, angles, outputs = np.split(
            self.settings, np.array([1, 2]) * mesh.splitter_count(modes)
        )
        blocks = []
        for column, (first, span) in enumerate(mesh.layers(modes)):
            for mode, phase, angle in zip(
                range(first, modes, 2), phases[span], angles[span], strict=False
            ):
                turn, cos, sin = cmath.exp(1j * phase), math.cos(angle), math.sin(angle)
                blocks.append((column, mode, np.array([[turn * cos, -sin], [turn * sin, cos]])))
        return Layer(self.kind, _settings_of(blocks, np.exp(1j * outputs), []))


def layer(kind: str, values: ArrayLike = ()) -> Layer:
    """A layer from one value a mode, or from a mesh's matrix. A displacement is α = (Δx + iΔp)/2.

    >>> layer("displace", [1 + 0.5j]).settings
    array([2., 1.])
    """
    values = np.asarray(values)
    if kind == "displace":
        return Layer(kind, 2.0 * np.concatenate([values.real, values.imag]))
    if kind == "mesh":
        angles, signs = mesh.decompose(values.real)
        return Layer(kind, np.concatenate([np.pi * (signs < 0), angles]))
    if kind == "complex-mesh":
        return Layer(kind, _clements(values))
    return Layer(kind, values.astype(float))


def setting_count(kind: str, modes: int) -> int:
    special = {
        "displace": 2 * modes,
        "subtract": 0,
        "mesh": modes + mesh.splitter_count(modes),
        "complex-mesh": modes**2,
    }
    return special.get(kind, modes)


def first_mesh(kinds: Sequence[str]) -> int:
    """The layers before this index make the sources."""
    return next((index for index, kind in enumerate(kinds) if kind in MESHES), len(kinds))


def _splitter_columns(modes: int) -> Iterator[tuple[np.ndarray, slice]]:
    for first, span in mesh.layers(modes):
        if span.stop > span.start:
            yield np.arange(first, modes - 1, 2)[:, None] + np.arange(2), span


def _clements(unitary: Complexes) -> np.ndarray:
    """A complex mesh's settings, by Clements' elimination from the two sides in turn."""
    n, rest = len(unitary), np.array(unitary, complex)
    from_input: list[_Block] = []
    from_output: list[_Block] = []
    for diagonal in range(n - 1):
        for step in range(diagonal + 1):
            if diagonal % 2 == 0:
                mode = diagonal - step
                block = _nulling(*rest[n - 1 - step, mode : mode + 2][::-1])[::-1, ::-1].T
                rest[:, mode : mode + 2] = rest[:, mode : mode + 2] @ block
                from_input.append((step, mode, block.conj().T))
            else:
                mode = n - 2 - diagonal + step
                block = _nulling(*rest[mode : mode + 2, step])
                rest[mode : mode + 2] = block @ rest[mode : mode + 2]
                from_output.append((n - 1 - step, mode, block.conj().T))
    return _settings_of(from_input, rest.diagonal(), from_output[::-1])


def _settings_of(before: list[_Block], diagonal: Complexes, after: list[_Block]) -> np.ndarray:
    """Each 2×2 block is a phase, a splitter and two more phases, which pass on to the outputs."""
    n = len(diagonal)
    phases, angles = np.zeros((2, mesh.splitter_count(n)))
    pending = np.ones(n, complex)
    for blocks, left_over in ((before, diagonal), (after, np.ones(n))):
        for column, mode, block in blocks:
            (a, b), (c, d) = block * pending[mode : mode + 2]
            index = mesh.layers(n)[column][1].start + mode // 2
            angles[index] = angle = math.atan2(abs(c), abs(d))
            phases[index] = cmath.phase(c * d.conjugate() - a * b.conjugate())
            undo, cos, sin = cmath.exp(-1j * phases[index]), math.cos(angle), math.sin(angle)
            pending[mode : mode + 2] = a * undo * cos - b * sin, c * undo * sin + d * cos
        pending *= left_over
    return np.concatenate([phases, angles, np.angle(pending)])


def _nulling(kept: complex, nulled: complex) -> Complexes:
    """The unitary that takes the column (kept, nulled) to (length, 0)."""
    length = math.hypot(abs(kept), abs(nulled))
    if not length:
        return np.eye(2, dtype=complex)
    return np.array([[kept.conjugate(), nulled.conjugate()], [-nulled, kept]]) / length
