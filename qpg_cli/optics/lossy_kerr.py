"""Homodyne outcomes of a Kerr source that loses photons between its squeezer and its Kerr gate.

The state is a mixture over the photons lost, and pure once their number is known. So each shot
draws that number, and then a position from the wavefunction that is left.
"""

import numpy as np

from qpg_cli.optics import Complexes, Floats
from qpg_cli.optics.fock import amplitudes, hermite_functions, term_count
from qpg_cli.optics.kerr_tables import grid, sharpened
from qpg_cli.optics.sources import Sources

# Cells across the narrowest feature, exp(−r). A pair's second mode is tabulated for each shot.
_CELLS_PER_WIDTH, _SHOT_CELLS_PER_WIDTH = 12, 4
_PIECE_VALUES = 2**18


def lossy_positions(sources: Sources, shots: int, rng: np.random.Generator) -> Floats:
    """Shape (shots, N)."""
    layout, positions = sources.layout, np.empty((len(sources.phases), shots))
    settings = zip(
        layout.source_modes(), sources.squeezing, layout.summed(sources.phases), strict=True
    )
    for modes, squeezing, phase in settings:
        own = slice(modes[0], modes[-1] + 1)
        source = _LossySource(squeezing, phase, sources.kappa[own], sources.efficiency)
        source.fill(positions[own], rng)
    return positions.T


class _LossySource:
    """`kappa` has one value for a single mode and two for a pair."""

    def __init__(self, squeezing: float, phase: float, kappa: Floats, efficiency: float) -> None:
        self._squeezing, self._efficiency, self._is_pair = squeezing, efficiency, len(kappa) == 2
        terms = amplitudes(self._is_pair, squeezing, phase, 0.0, term_count(squeezing))
        self._emitted = terms if self._is_pair else np.column_stack([terms, 0 * terms]).ravel()
        self._kappa, self._levels = kappa, np.arange(len(self._emitted))

    def fill(self, out: Floats, rng: np.random.Generator) -> None:
        """Draw into `out`, shape (the source's modes, shots)."""
        weights = np.abs(self._emitted) ** 2
        emitted = rng.choice(len(weights), out.shape[1], p=weights / weights.sum())
        lost = rng.binomial(emitted, 1 - self._efficiency, out.shape)
        centres, width = grid(self._squeezing, _CELLS_PER_WIDTH)
        basis = hermite_functions(len(weights), centres)
        if not self._is_pair:
            states = _shifted(self._emitted * self._kept(0), self._levels)
            out[0] = width * _drawn(_squared(states, basis), lost[0], rng)
            return
        # Alone, a pair's first mode is a mixture of number states, whatever its Kerr gate.
        out[0] = width * _drawn(basis**2, emitted - lost[0], rng)
        self._fill_second(out, lost, rng)

    def _fill_second(self, out: Floats, lost: np.ndarray, rng: np.random.Generator) -> None:
        centres, width = grid(self._squeezing, _SHOT_CELLS_PER_WIDTH)
        basis = hermite_functions(len(self._levels), centres)
        first, second = self._emitted * self._kept(0), self._kept(1)
        count = _PIECE_VALUES // len(centres)
        for piece in (slice(start, start + count) for start in range(0, out.shape[1], count)):
            seen = hermite_functions(len(self._levels), out[0, piece]).T
            by_emitted = first[lost[0, piece]] * _shifted(seen, -lost[0, piece])
            states = _shifted(by_emitted * second[lost[1, piece]], lost[1, piece])
            out[1, piece] = width * _drawn(_squared(states, basis), np.arange(len(states)), rng)

    def _kept(self, mode: int) -> Complexes:
        """Entry (k, m): the amplitude to lose k of m photons, times the Kerr phase of the rest."""
        from scipy.stats import binom  # late: it is slow to import

        lost, emitted = self._levels[:, None], self._levels
        chance = binom.pmf(lost, emitted, 1 - self._efficiency)
        return np.sqrt(chance) * np.exp(1j * self._kappa[mode] * (emitted - lost) ** 2)


def _shifted(rows: np.ndarray, shifts: np.ndarray) -> np.ndarray:
    """Entry n of each row becomes its entry n + shift. Only zeros wrap round, or meet zeros."""
    columns = (np.arange(rows.shape[1]) + shifts[:, None]) % rows.shape[1]
    return np.take_along_axis(rows, columns, axis=1)


def _squared(states: Complexes, basis: Floats) -> Floats:
    return (states.real.copy() @ basis) ** 2 + (states.imag.copy() @ basis) ** 2


def _drawn(densities: Floats, rows: np.ndarray, rng: np.random.Generator) -> Floats:
    """One draw from each of these `rows` of the table, in cell widths from its middle."""
    cumulative = sharpened(densities, axes=(1,)).cumsum(axis=1)
    cumulative /= np.maximum(cumulative[:, -1:], np.finfo(float).tiny)
    cumulative += np.arange(len(densities))[:, None]
    cells = np.searchsorted(cumulative.ravel(), rows + rng.random(len(rows)))
    return cells - (rows + 0.5) * densities.shape[1] + rng.random(len(rows))
