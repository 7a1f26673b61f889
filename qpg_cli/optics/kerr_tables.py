"""Homodyne outcomes of one Kerr source, drawn from a table of its squared wavefunction."""

import math

import numpy as np

from qpg_cli.optics import Floats
from qpg_cli.optics.alias import AliasTable
from qpg_cli.optics.fock import NEGLECTED_PROBABILITY, amplitudes, hermite_functions, term_count
from qpg_cli.optics.sampler import BLOCK_VALUES, LARGE_BLOCK_VALUES
from qpg_cli.optics.sources import Sources

# Cells across the narrowest feature, exp(−r). A pair's table is two-dimensional, so coarser.
_PAIR_CELLS_PER_WIDTH = 3
_SINGLE_CELLS_PER_WIDTH = 24
# No quadrature spreads further than exp(r); this many of those widths are tabulated.
_REACH = 6.5
# Tables past this budget are rebuilt for each block, and blocks grow so that this pays.
_TABLE_BYTES, _BYTES_A_CELL = 2**28, 6


def grid(squeezing: float, cells_per_width: int) -> tuple[Floats, float]:
    """Cell centres, symmetric about zero, and the cell width."""
    width = math.exp(-squeezing) / cells_per_width
    half = math.ceil(_REACH * math.exp(squeezing) / width)
    return (np.arange(-half, half) + 0.5) * width, width


class SourceTables:
    """A table for each source, made when it is first needed."""

    def __init__(self, sources: Sources) -> None:
        self._sources = sources
        self._tables: dict[int, PairTable | SingleTable] = {}
        paired = sources.squeezing[sources.layout.is_pair]
        cells = sum(len(grid(r, _PAIR_CELLS_PER_WIDTH)[0]) ** 2 // 2 for r in paired)
        are_kept = cells * _BYTES_A_CELL < _TABLE_BYTES
        self.block_values = BLOCK_VALUES if are_kept else LARGE_BLOCK_VALUES

    def draw(self, shots: int, rng: np.random.Generator) -> Floats:
        """Positions of shape (shots, N)."""
        positions = np.empty((self._sources.layout.modes, shots))
        for source, modes in enumerate(self._sources.layout.source_modes()):
            self._table(source).fill(positions[modes[0] : modes[-1] + 1], rng)
        return positions.T

    def _table(self, source: int) -> "PairTable | SingleTable":
        if source in self._tables:
            return self._tables[source]
        sources, layout = self._sources, self._sources.layout
        table = (PairTable if layout.is_pair[source] else SingleTable)(
            sources.squeezing[source],
            layout.summed(sources.phases)[source],
            layout.kerr_angles(sources.kappa)[source],
        )
        if sum(kept.cells.nbytes for kept in self._tables.values()) < _TABLE_BYTES:
            self._tables[source] = table
        return table


class SingleTable:
    """ψ(y) = Σ c_m·h_2m(y)."""

    def __init__(self, squeezing: float, phase: float, kerr_angle: float) -> None:
        centres, self._width = grid(squeezing, _SINGLE_CELLS_PER_WIDTH)
        self._edge = centres[0] - self._width / 2
        terms = term_count(squeezing)
        weights = amplitudes(False, squeezing, phase, kerr_angle, terms)
        basis = hermite_functions(2 * terms - 1, centres[len(centres) // 2 :])[::2]
        right = (weights.real @ basis) ** 2 + (weights.imag @ basis) ** 2
        density = np.concatenate([right[::-1], right])
        self.cells = AliasTable(sharpened(density), NEGLECTED_PROBABILITY)

    def fill(self, out: Floats, rng: np.random.Generator) -> None:
        """Draw into `out`, shape (1, shots)."""
        rng.random(out=out)
        out += self.cells.draw(rng, out.shape[1])
        out *= self._width
        out += self._edge


class PairTable:
    """ψ(y₁, y₂) = Σ c_m·h_m(y₁)·h_m(y₂). It is even, so the half with y₁ > 0 is enough."""

    def __init__(self, squeezing: float, phase: float, kerr_angle: float) -> None:
        centres, self._width = grid(squeezing, _PAIR_CELLS_PER_WIDTH)
        self._columns = len(centres)
        terms = term_count(squeezing)
        weights = amplitudes(True, squeezing, phase, kerr_angle, terms)
        basis = hermite_functions(terms, centres)
        # One row below zero gives the first real row its neighbour.
        rows = basis[:, self._columns // 2 - 1 :].T
        density = ((rows * weights.real) @ basis) ** 2
        density += ((rows * weights.imag) @ basis) ** 2
        self.cells = AliasTable(sharpened(density)[1:].ravel(), NEGLECTED_PROBABILITY)

    def fill(self, out: Floats, rng: np.random.Generator) -> None:
        """Draw into `out`, shape (2, shots)."""
        cells = self.cells.draw(rng, out.shape[1])
        rows = cells // self._columns
        cells -= rows * self._columns + self._columns // 2
        rng.random(out=out)
        out[0] += rows
        out[1] += cells
        out *= np.copysign(self._width, rng.random(out.shape[1]) - 0.5)


def sharpened(density: Floats, axes: tuple[int, ...] | None = None) -> Floats:
    """Cell weights p − ∇²p·width²/24, which undo the variance of spreading a draw over its cell."""
    axes = axes or tuple(range(density.ndim))
    weights = density * (24 + 2 * len(axes))
    for axis in axes:
        target, source = weights.swapaxes(0, axis), density.swapaxes(0, axis)
        target[1:] -= source[:-1]
        target[:-1] -= source[1:]
    return np.maximum(weights, 0, out=weights)
