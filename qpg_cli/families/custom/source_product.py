"""The product of the sources' characteristic functions, fast at many frequencies.

A frequency shared out among many sources leaves each a small one. On a small square a few dozen
Chebyshev terms match a source's hundreds of Hermite terms to rounding.
"""

import math
from collections.abc import Sequence
from functools import cache

import numpy as np
from numpy.polynomial import chebyshev

from qpg_cli.families.custom import wigner
from qpg_cli.families.custom.wigner import Source
from qpg_cli.optics import Complexes, Floats

_HALF_WIDTHS = np.array([0.25, 0.5, 1, 2, 4])  # beyond the last, the Hermite series is the shorter
_SPARE_TERMS = 30  # Chebyshev coefficients fall to rounding within these, once past the bandwidth
_NEGLIGIBLE_TERM = 1e-13
_BLOCK_VALUES = 2**12  # frequencies times sources; keeps a block in the processor's cache
_FEWEST_BLOCK_ROWS = 64


class SourceProduct:
    def __init__(self, sources: Sequence[Source]) -> None:
        self._sources = sources
        self._coefficients = cache(self._coefficients_on)

    def __call__(self, u: Floats, v: Floats) -> Complexes:
        """Π_j ⟨exp(i·(u_j·x + v_j·p))⟩, for u and v of shape (N, rows)."""
        sizes, found = np.maximum(np.abs(u), np.abs(v)), np.ones(u.shape[1], complex)
        is_far = sizes > _HALF_WIDTHS[-1]
        for index in np.flatnonzero(is_far.any(axis=1)).tolist():
            series = self._sources[index].series[None]
            for rows in _blocks(np.flatnonzero(is_far[index]), _BLOCK_VALUES):
                found[rows] *= wigner.characteristic(
                    series, u[[index]][:, rows], v[[index]][:, rows]
                )[0]
        squares = np.searchsorted(_HALF_WIDTHS, (sizes * ~is_far).max(axis=0))
        near = np.array([u, v]) * ~is_far / _HALF_WIDTHS[squares]
        for square in np.unique(squares).tolist():
            coefficients = self._coefficients(square)
            size = max(_FEWEST_BLOCK_ROWS, _BLOCK_VALUES // len(u))
            for rows in _blocks(np.flatnonzero(squares == square), size):
                terms = chebyshev.chebvander(near[..., rows], coefficients.shape[-1] - 1)
                of_u, of_v = terms.swapaxes(-1, -2)
                real, imaginary = np.einsum("pjmr,jmr->pjr", coefficients @ of_v, of_u)
                found[rows] *= (real + 1j * imaginary).prod(axis=0)
        return found

    def _coefficients_on(self, square: int) -> Floats:
        """Shape (2, N, terms, terms): the real parts, then the imaginary."""
        widest = 2 * math.sqrt(max(len(source.amplitudes) for source in self._sources))
        nodes = chebyshev.chebpts1(int(widest * _HALF_WIDTHS[square]) + _SPARE_TERMS)
        inverse = np.linalg.inv(chebyshev.chebvander(nodes, len(nodes) - 1))
        tables = np.array(
            [s.characteristic_table(nodes * _HALF_WIDTHS[square]) for s in self._sources]
        )
        coefficients = inverse @ np.array([tables.real, tables.imag]) @ inverse.T
        count = np.argwhere(np.abs(coefficients).max(axis=(0, 1)) > _NEGLIGIBLE_TERM).max() + 1
        return np.ascontiguousarray(coefficients[..., :count, :count])


def _blocks(rows: np.ndarray, size: int) -> list[np.ndarray]:
    return np.split(rows, range(size, len(rows), size))
