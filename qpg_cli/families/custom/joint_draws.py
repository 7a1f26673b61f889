"""Exact homodyne samples of a joint state, at about the cost of one density each.

A shot first draws every mode's photon count, and then exchanges each count for a position in turn.
What one mode is measured in has no effect on the others' outcomes. Given those outcomes, the mode
is in a pure state, so each step draws from a single wavefunction.
"""

import numpy as np

from qpg_cli.families.custom import fock, hermite
from qpg_cli.families.custom.arrays import squared_modulus
from qpg_cli.optics import Complexes, Floats

_NEGLECTED = 1e-12  # of the probability, in each mode's highest photon numbers
_BLOCK_ROWS = 1024  # keeps a block's Hermite functions in the processor's cache


class JointDraws:
    def __init__(self, amplitudes: Complexes) -> None:
        amplitudes = fock.trimmed(amplitudes, _NEGLECTED)
        self._shape, self._parts = amplitudes.shape, np.array([amplitudes.real, amplitudes.imag])
        below = squared_modulus(amplitudes).cumsum()
        self._below = below / below[-1]
        # With no third mode to be drawn beside it, the first has one table for all shots.
        self._first = None
        if amplitudes.ndim <= 2:
            self._first = hermite.quantile_table(hermite.density_series(amplitudes, np.ones(1)))

    def positions(self, shots: int, rng: np.random.Generator) -> Floats:
        """Shape (shots, N)."""
        starts = range(0, shots, _BLOCK_ROWS)
        return np.hstack([self._block(min(_BLOCK_ROWS, shots - at), rng) for at in starts]).T

    def _block(self, shots: int, rng: np.random.Generator) -> Floats:
        photons = np.searchsorted(self._below, rng.random(shots))
        positions, earlier = rng.random((len(self._shape), shots)), np.ones((1, shots))
        for mode, levels in enumerate(self._shape):
            if mode == 0 and self._first:
                positions[0] = self._first(positions[0])
            else:
                nodes, to_series = hermite.quadrature(2 * levels - 1)
                at_nodes = hermite.wavefunctions(levels, nodes).T @ self._given(
                    mode, earlier, photons
                )
                series = to_series @ (at_nodes[0] ** 2 + at_nodes[1] ** 2)
                positions[mode] = hermite.quantiles(series, positions[mode])
            if mode + 1 < len(self._shape):
                values = hermite.wavefunctions(levels, positions[mode])
                earlier = (earlier[:, None] * values).reshape(-1, shots)
        return positions

    def _given(self, mode: int, earlier: Floats, photons: np.ndarray) -> Floats:
        """The mode's amplitudes, shape (2, levels, shots): real parts, then imaginary.

        `earlier` has the products of the earlier modes' wavefunctions at their positions, and
        `photons` the flat index of all the counts.
        """
        parts = self._parts.reshape(2, len(earlier), self._shape[mode], -1)
        later = photons % parts.shape[-1]
        if mode == 0:
            return parts[:, 0, :, :].take(later, axis=-1)
        if parts.shape[-1] == 1:
            return parts[..., 0].swapaxes(1, 2) @ earlier
        found = np.empty((2, self._shape[mode], len(later)))
        for counts in np.unique(later):
            rows = np.flatnonzero(later == counts)
            found[..., rows] = parts[..., counts].copy().swapaxes(1, 2) @ earlier.take(rows, axis=1)
        return found
