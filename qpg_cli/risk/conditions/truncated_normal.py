"""A multivariate normal inside a box, however unlikely the box is.

This is Botev's minimax tilting (J. R. Stat. Soc. B 79, 2017). The normal is L·x for standard x.
Each x_k is proposed from a normal shifted by μ_k and cut to the part of the box that the earlier
ones leave. The log of the true density over the proposal's is

    ψ(x, μ) = Σ_k μ_k²/2 − μ_k·x_k + log P_k,    P_k the mass of that cut.

ψ is concave in x, so its saddle point gives both the best μ and a bound for exact rejection.
"""

import math

import numpy as np
from scipy import optimize, special

from qpg_cli.optics import Floats

_SADDLE_TOLERANCE = 1e-6


class TruncatedNormal:
    """Zero mean. The box's probability is exp(`log_bound`) times the proposals' mean odds."""

    def __init__(self, covariance: Floats, lower: Floats, upper: Floats) -> None:
        self._order, self._factor, expected = _tightest_first(covariance, lower, upper)
        width = self._factor.diagonal()
        self._lower, self._upper = lower[self._order] / width, upper[self._order] / width
        self._coupling = self._factor / width[:, None] - np.eye(len(width))
        self._tilt, self.log_bound = self._saddle(expected)

    def propose(self, count: int, rng: np.random.Generator) -> tuple[Floats, Floats]:
        """Points in the box, shape (count, K), and the odds in [0, 1] with which to keep each."""
        points, log_odds = np.empty((len(self._tilt), count)), np.full(count, -self.log_bound)
        for k, tilt in enumerate(self._tilt):
            offset = tilt + self._coupling[k, :k] @ points[:k]
            drawn, log_mass = _draw(self._lower[k] - offset, self._upper[k] - offset, rng)
            points[k] = tilt + drawn
            log_odds += log_mass + tilt * (tilt / 2 - points[k])
        return (self._factor @ points)[np.argsort(self._order)].T, np.exp(log_odds)

    def _saddle(self, start: Floats) -> tuple[Floats, float]:
        """μ, and the most that ψ can be with it."""
        zero = np.zeros_like(start)
        for method in ("hybr", "lm"):
            found = optimize.root(self._slopes, np.append(start, zero), jac=True, method=method)
            if np.abs(found.fun).max() < _SADDLE_TOLERANCE:
                point, tilt = np.split(found.x, 2)
                log_mass = _cut_moments(*self._cuts(point, tilt))[0]
                return tilt, float(np.sum(log_mass + tilt * (tilt / 2 - point)))
        # With no tilt the draws are as exact, but fewer are kept.
        return zero, float(_cut_moments(self._lower[:1], self._upper[:1])[0][0])

    def _cuts(self, point: Floats, tilt: Floats) -> tuple[Floats, Floats]:
        offset = tilt + self._coupling @ point
        return self._lower - offset, self._upper - offset

    def _slopes(self, both: Floats) -> tuple[Floats, Floats]:
        """ψ's gradient and Hessian in (x, μ)."""
        point, tilt = np.split(both, 2)
        _, mean, variance = _cut_moments(*self._cuts(point, tilt))
        bent = (variance - 1)[:, None] * self._coupling
        mixed = bent - np.eye(len(point))
        hessian = np.block([[self._coupling.T @ bent, mixed.T], [mixed, np.diag(variance)]])
        return np.append(self._coupling.T @ mean - tilt, tilt - point + mean), hessian


def _tightest_first(
    covariance: Floats, lower: Floats, upper: Floats
) -> tuple[np.ndarray, Floats, Floats]:
    """An order, the Cholesky factor in that order, and a typical x: each step takes the bound that
    is least likely given typical values of the earlier ones.
    """
    count = len(lower)
    order, expected, factor = np.empty(count, int), np.zeros(count), np.zeros((count, count))
    left = np.arange(count)
    for k in range(count):
        width = np.sqrt(covariance[left, left] - (factor[left] ** 2).sum(axis=1))
        centre = factor[left] @ expected
        cuts = ((bound[left] - centre) / width for bound in (lower, upper))
        log_mass, mean, _ = _cut_moments(*cuts)
        best = log_mass.argmin()
        order[k], expected[k] = left[best], mean[best]
        factor[left, k] = (covariance[left, order[k]] - factor[left] @ factor[order[k]]) / width[
            best
        ]
        left = np.delete(left, best)
    return order, factor[order], expected


def _left_handed(lower: Floats, upper: Floats) -> tuple[Floats, Floats, Floats]:
    """For each interval, mirrored if need be to where Φ is precise: the sign, log Φ of its lower
    end, and its log mass.
    """
    is_mirrored = lower > -upper
    low = special.log_ndtr(np.where(is_mirrored, -upper, lower))
    high = special.log_ndtr(np.where(is_mirrored, -lower, upper))
    return np.where(is_mirrored, -1.0, 1.0), low, high + np.log(-np.expm1(low - high))


def _cut_moments(lower: Floats, upper: Floats) -> tuple[Floats, Floats, Floats]:
    """The log mass, mean and variance of a standard normal between the bounds."""
    log_mass = _left_handed(lower, upper)[2]
    bounds = np.array([lower, upper])
    heights = np.exp(-(bounds**2) / 2 - log_mass) / math.sqrt(2 * math.pi)
    turning = np.where(np.isfinite(bounds), bounds, 0) * heights
    mean = heights[0] - heights[1]
    return log_mass, mean, 1 + turning[0] - turning[1] - mean**2


def _draw(lower: Floats, upper: Floats, rng: np.random.Generator) -> tuple[Floats, Floats]:
    """One standard normal from each interval, and the interval's log mass."""
    sign, log_below, log_mass = _left_handed(lower, upper)
    log_share = log_mass - rng.standard_exponential(len(lower))
    return sign * special.ndtri_exp(np.logaddexp(log_below, log_share)), log_mass
