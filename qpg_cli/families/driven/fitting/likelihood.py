"""The likelihood of rows u of unit variance under driven sources, fast enough to search with.

    p(u) = Σ_k P(k) Π_j σ_j·p_j(μ_j + σ_j·u_j | θ_jk)

Each log p_j(y | θ) is tabled over y, and is a polynomial in log θ. So a row reads a few numbers a
source, and the sum over the sources is one dense product for all rows and all levels k.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.polynomial import chebyshev
from scipy.sparse import csr_array

from qpg_cli.families.driven.sources import DrivenSources
from qpg_cli.optics import Floats
from qpg_cli.optics.normal_mixture import log_sum

# With fewer than 12 phases, the search learns to exploit the polynomial's errors.
_POSITIONS, _PHASES = 72, 16
# The positions reach this many times the widest that a source can be.
_WIDTHS = 7
_WIDEST_PHASE = np.pi / 2
_BLOCK_VALUES, _FEWEST_BLOCK_ROWS = 2**13, 128
_NODES = chebyshev.chebpts1(_PHASES)
_COEFFICIENTS = np.linalg.inv(chebyshev.chebvander(_NODES, _PHASES - 1))
# Takes out the mean error of reading a table along straight lines.
_SHARPENING = np.eye(_POSITIONS, dtype=np.float32)
_SHARPENING[1:-1] -= np.diff(np.eye(_POSITIONS), 2, axis=0) / 12


class Slopes(NamedTuple):
    """Of the total log-likelihood. `by_phases` has the shape (N, levels).

    `change` is each source's first-order gain from other sources with the same shared phases.
    """

    by_rows: Floats
    by_phases: Floats
    change: Callable[[DrivenSources], Floats]


class _Sums(NamedTuple):
    total: float
    occupation: Floats
    by_positions: Floats
    by_table: Floats
    by_weights: Floats


class Likelihood:
    """For sources whose deviations run from `narrowest` to `widest`, and double near `unit`."""

    def __init__(self, narrowest: float, widest: float, unit: float, is_hidden: np.ndarray) -> None:
        self._core, self._widest, self._unit = 2 * narrowest, widest, unit
        self._is_seen = ~is_hidden
        # Positions are even across the narrowest core and spread out from there.
        self._end = np.arcsinh(_WIDTHS * widest / self._core)
        self._positions = self._core * np.sinh(np.linspace(-self._end, self._end, _POSITIONS))
        self._span = np.log1p(_WIDEST_PHASE / unit) / 2
        self._phases = unit * np.expm1((_NODES + 1) * self._span)

    def __call__(self, sources: DrivenSources, rows: Floats) -> tuple[float, Slopes]:
        phases, log_probabilities = sources.levels(deep=np.inf)
        means, variances = sources.means, sources.variances
        deviations, table = np.sqrt(variances), sources.log_table(self._positions, self._phases)
        # Past a quarter turn a source narrows again. The table stops there, and a cost stands in.
        excess = np.maximum(phases - _WIDEST_PHASE, 0)
        powers = chebyshev.chebvander(
            np.log1p((phases - excess).T / self._unit) / self._span - 1, _PHASES - 1
        )
        sums = self._summed(
            means + deviations * rows,
            (_SHARPENING @ table.mT).astype(np.float32).reshape(-1, _PHASES),
            (powers @ _COEFFICIENTS).astype(np.float32).reshape(len(powers), -1),
            (log_probabilities - (excess**2).sum(axis=0)).astype(np.float32),
        )
        seen = self._is_seen.sum(axis=0)
        by_means = sums.by_positions.sum(axis=0)
        by_variances = (np.vecdot(sums.by_positions.T, rows.T) + seen / deviations) / deviations / 2
        rates = powers[..., :-1] @ chebyshev.chebder(_COEFFICIENTS)
        by_phases = np.vecdot(sums.by_weights.reshape(rates.shape), rates).T
        by_phases *= (excess == 0) / (self._span * (self._unit + phases))
        by_phases -= 2 * excess * sums.occupation
        turns, (first, second) = np.exp(1j * phases), sources.harmonics[:2]
        moved = (by_means - 2 * means * by_variances) * first[:, 1], 2 * by_variances * second[:, 2]
        by_moments = (moved[0][:, None] * turns + moved[1][:, None] * turns**2).imag
        by_phases -= by_moments * np.exp(log_probabilities)
        by_table = sums.by_table.reshape(-1, _POSITIONS, _PHASES).mT @ _SHARPENING

        def change(other: DrivenSources) -> Floats:
            tabled = (other.log_table(self._positions, self._phases) - table) * by_table
            moments = by_means * (other.means - means) + by_variances * (
                other.variances - variances
            )
            return tabled.sum(axis=(1, 2)) + moments

        slopes = Slopes(sums.by_positions * deviations, by_phases, change)
        return sums.total + seen @ np.log(deviations), slopes

    def _summed(
        self, positions: Floats, table: np.ndarray, weights: np.ndarray, prior: np.ndarray
    ) -> _Sums:
        """`weights`, shape (levels, N × phases), make each level's log densities from a table's."""
        count, modes = positions.shape
        # Past the last position, a density falls as the widest normal does.
        is_far = self._is_seen & (np.abs(positions) > self._positions[-1])
        total = -((positions[is_far] / self._widest) ** 2 - _WIDTHS**2).sum() / 2
        occupation, by_positions = np.zeros(len(prior)), np.empty(positions.shape)
        by_table, by_weights = np.zeros_like(table), np.zeros_like(weights)
        rises, size = np.diff(table, axis=0), max(_FEWEST_BLOCK_ROWS, _BLOCK_VALUES // modes)
        for first in range(0, count, size):
            block = slice(first, first + size)
            reader, rates = self._reader(positions[block], self._is_seen[block])
            read = (reader @ table).reshape(len(rates), -1)
            posterior = weights @ read.T + prior[:, None]
            total += log_sum(posterior).sum(dtype=float)
            posterior /= posterior.sum(axis=0)
            occupation += posterior.sum(axis=1)
            by_weights += posterior @ read
            by_read = (posterior.T @ weights).reshape(-1, _PHASES)
            by_table += reader.T @ by_read
            by_place = np.einsum("cp,cp->c", by_read, rises.take(reader.indices[::2], axis=0))
            by_positions[block] = by_place.reshape(rates.shape) * rates
        by_positions[is_far] = -positions[is_far] / self._widest**2
        return _Sums(total, occupation, by_positions, by_table, by_weights)

    def _reader(self, positions: Floats, is_seen: np.ndarray) -> tuple[csr_array, Floats]:
        """The matrix that reads the tables at each cell, and the table's steps per unit of y."""
        scaled, modes = (positions / self._core).astype(np.float32), positions.shape[1]
        density = (_POSITIONS - 1) / (2 * float(self._end))
        place = (np.arcsinh(scaled) * density + (_POSITIONS - 1) / 2).clip(0, _POSITIONS - 1.001)
        below = np.floor(place)
        above = (place - below) * is_seen
        cell = below.astype(np.int32) + _POSITIONS * np.arange(modes, dtype=np.int32)
        shares, cells = np.stack([is_seen - above, above], -1), np.stack([cell, cell + 1], -1)
        starts = np.arange(0, cells.size + 1, 2, dtype=np.int32)
        reader = csr_array((shares.ravel(), cells.ravel(), starts), (cell.size, modes * _POSITIONS))
        return reader, is_seen * (density / self._core) / np.sqrt(1 + scaled**2)
