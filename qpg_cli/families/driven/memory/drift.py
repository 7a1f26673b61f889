"""Drifting correlations, as a map B that needs no matrix root.

With E_k exponential averages of u·uᵀ − I over earlier damped innovations u,
B = I + ½ Σ_k gain_k·E_k. It learns from its own errors, so on a simulated path nothing feeds on
itself. The first shock is the market's. It keeps its own volatility, so B's first row stays that of
I, and its first column, the betas, counts twice.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from qpg_cli.families.driven.memory import priors
from qpg_cli.families.driven.memory.volatility import rate_of
from qpg_cli.families.driven.memory.volatility_fit import non_negative_peak
from qpg_cli.optics import Floats

# No shock counts for more standard deviations than this, so that one jump sets no correlation.
_LARGEST_SHOCK = 3.0
# A row is scaled towards unit size as if this many average shocks stood beside it.
_STEADYING = 30.0
# Long-run correlations fit the training rows better than later ones, which makes recent rows look
# less useful than they will be. This many times their sampling variance makes up for it: the first
# with few assets, and the second with many, where shrinkage has taken out much of that fit.
_HINDSIGHT, _WIDE_HINDSIGHT, _HALF_WIDE_ASSETS = 6.5, 2.5, 40


def damped(shocks: Floats) -> Floats:
    """Bounded copies of complete shocks, which run down the first axis."""
    bounded = shocks / np.sqrt(1 + np.square(shocks / _LARGEST_SHOCK))
    squares = np.square(bounded).sum(axis=0)
    return bounded * np.sqrt((_STEADYING + len(shocks)) / (_STEADYING + squares))


class DriftDay(NamedTuple):
    """B, the innovation B⁻¹·shocks, the factors of det B, and the averages after that day."""

    matrix: Floats
    innovation: Floats
    pivots: Floats
    averages: Floats


@dataclass(frozen=True, eq=False)
class Drift:
    """`gains` sum to less than 2, so B has an inverse. `units` (N) are damped shocks' sizes."""

    rates: Floats
    gains: Floats
    units: Floats

    def at_rest(self) -> Floats:
        return np.zeros((len(self.rates), len(self.units), len(self.units)))

    def matrix(self, averages: Floats) -> Floats:
        matrix = np.einsum("k,kij->ij", self.gains / 2, averages)
        matrix[:, 0] *= 2
        matrix[0] = 0
        matrix.ravel()[:: len(matrix) + 1] += 1
        return matrix

    def history(self, averages: Floats, shocks: Floats) -> Iterator[DriftDay]:
        """Through `shocks` (N, T). A missing one is no surprise. The averages are overwritten."""
        averages = averages.copy()
        for row, is_seen in zip(np.nan_to_num(shocks.T), ~np.isnan(shocks.T), strict=True):
            matrix, innovation, pivots = self.matrix(averages), row.copy(), np.ones(len(row))
            if len(row) > 1:
                own = row[1:] - matrix[1:, 0] * row[0]
                root, innovation[1:], _ = lapack.dposv(matrix[1:, 1:], own)
                pivots[1:] = root.diagonal() ** 2
            bounded = damped(innovation * is_seen) / self.units
            surprise = bounded[:, None] * bounded
            surprise.ravel()[:: len(row) + 1] -= is_seen
            _absorb(averages, self.rates, surprise)
            yield DriftDay(matrix, innovation, pivots, averages)


def _absorb(averages: Floats, rates: Floats, surprise: Floats) -> None:
    for average, rate in zip(averages, rates, strict=True):
        average += rate * (surprise - average)


def fit_drift(shocks: Floats) -> Drift:
    """The B for which B·Bᵀ is, to first order, the best blend of I and recent outer products."""
    bounded = damped(np.nan_to_num(shocks))
    units = np.sqrt(np.mean(bounded**2, axis=1, where=~np.isnan(shocks)))
    rates = np.array([rate_of(half_life) for half_life in priors.DRIFT_HALF_LIVES])
    if len(shocks) == 1:
        return Drift(rates, np.zeros(len(rates)), units)
    shares = _blend_shares(bounded / units[:, None], rates)
    # A shock's outer product is its innovation's plus the blend. Taking that out of the averages
    # leaves slower ones: the modes of this matrix.
    own_rates, modes = np.linalg.eig(np.diag(rates) - np.outer(rates, shares))
    gains = (shares @ modes) * np.linalg.solve(modes, rates) / own_rates
    order = np.argsort(-own_rates.real)
    return Drift(own_rates.real[order], np.maximum(gains.real[order], 0), units)


def _blend_shares(shocks: Floats, rates: Floats) -> Floats:
    """By regressing each day's cross products on their exponential averages."""
    modes, days = shocks.shape
    mean = shocks @ shocks.T / days
    stack = np.zeros((len(rates) + 1, modes, modes))
    flat, moments = stack.reshape(len(stack), -1), np.zeros((len(stack), len(stack)))
    for row in shocks.T:
        np.subtract(row[:, None] * row, mean, out=stack[-1])
        flat[-1, :: modes + 1] = 0
        moments += flat @ flat.T
        _absorb(stack[:-1], rates, stack[-1])
    moments /= moments[-1, -1]
    hindsight = _WIDE_HINDSIGHT
    hindsight += (_HINDSIGHT - hindsight) / (1 + (modes / _HALF_WIDE_ASSETS) ** 2)
    # The slowest average shows how much more a long mean varies than one of independent days.
    moments += hindsight * moments[-2, -2] * (2 / rates[-1]) / days
    moments *= days * modes * (modes - 1) / 2
    precision = 1 / priors.DRIFT_SPREAD**2
    shares = non_negative_peak(
        moments[:-1, :-1] + precision * np.eye(len(rates)),
        moments[:-1, -1] + precision * np.array(priors.DRIFT_SHARES),
    )
    return shares * priors.MOST_DRIFT / max(shares.sum(), priors.MOST_DRIFT)
