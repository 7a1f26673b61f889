"""Homodyne outcomes of single-mode sources whose phases the ancillas drive.

Shots are grouped by the ancillas' photon numbers. Each group takes its counts in the cells of
every source's table from one multinomial draw, and is then shuffled.
"""

import numpy as np

from qpg_cli.families.driven.ancillas import Ancillas
from qpg_cli.optics import Floats
from qpg_cli.optics.fock import amplitudes, hermite_functions, term_count
from qpg_cli.optics.kerr_tables import grid
from qpg_cli.optics.sources import Sources

_CELLS_PER_WIDTH = 5


class DrivenSources:
    def __init__(self, sources: Sources, drive: Ancillas) -> None:
        self._sources, self._drive = sources, drive
        strongest = sources.squeezing.max()
        centres, self._width = grid(strongest, _CELLS_PER_WIDTH)
        self._centres = centres[len(centres) // 2 :]
        self._terms = term_count(strongest)
        basis = hermite_functions(2 * self._terms - 1, self._centres)[::2]
        # Single precision errs by 1e-14 in a tail's density. Underflow would make it slow.
        self._basis = np.where(np.abs(basis) > 1e-12, basis, 0).astype(np.float32)

    def draw(self, shots: int, rng: np.random.Generator) -> Floats:
        """Positions of shape (shots, N)."""
        photons = self._drive.draw(shots, rng)
        extent = [column.max() + 1 for column in photons]
        keys = np.ravel_multi_index(photons, extent)
        distinct, counts = np.unique(keys, return_counts=True)
        levels = np.column_stack(np.unravel_index(distinct, extent))
        phases = 2 * (self._sources.phases + levels @ self._drive.cross_kerr).T
        grouped = np.empty((len(phases), shots))
        centres = np.tile(self._centres, len(counts))
        for mode, row in enumerate(grouped):
            row[:] = centres.repeat(
                rng.multinomial(counts, self._cells(mode, phases[mode])).ravel()
            )
            # Two uniforms make the density piecewise linear between the cell centres.
            signed = rng.uniform(-self._width, self._width, shots)
            row += np.abs(signed) - self._width * rng.random(shots)
            np.copysign(row, signed, out=row)
        for group in np.split(grouped, counts.cumsum()[:-1], axis=1):
            rng.permuted(group, axis=1, out=group)
        return grouped.take(np.argsort(np.argsort(keys, kind="stable")), axis=1).T

    def _cells(self, mode: int, phases: Floats) -> Floats:
        """Probabilities of |y|, shape (levels, cells): p − p″·width²/12 undoes the spreading."""
        sources = self._sources
        angle = sources.layout.kerr_angles(sources.kappa)[mode]
        weights = amplitudes(False, sources.squeezing[mode], phases, angle, self._terms)
        parts = np.concatenate([weights.real, weights.imag], dtype=np.float32) @ self._basis
        parts *= parts
        density = parts[: len(phases)] + parts[len(phases) :]
        cells = 14 * density
        cells[:, 0] -= density[:, 0]
        cells[:, 1:] -= density[:, :-1]
        cells[:, :-1] -= density[:, 1:]
        shares = np.maximum(cells, 0, dtype=float)
        shares *= 1 / shares.sum(axis=1, keepdims=True)
        return shares
