"""Multivariate normals inside a box, however unlikely the box is.

This is Botev's minimax tilting (J. R. Stat. Soc. B 79, 2017). The normal is L·e for standard e.
Each e_k is proposed from a normal shifted by μ_k and cut to the part of the box that the earlier
ones leave. The log of the true density over the proposal's is

    ψ(e, μ) = Σ_k μ_k²/2 − μ_k·e_k + log P_k,    P_k the mass of that cut.

Any μ gives exact weights, and ψ's saddle point gives the most even ones. The first axis of every
array runs over normals, and has length 1 where they share a value.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import special

from qpg_cli.optics import Floats

_NEWTON_STEPS = 30
# In standard deviations. A tilt that errs by this much costs under 1% of the trials.
_SADDLE_TOLERANCE = 0.02


class Saddle(NamedTuple):
    """The best μ, and a typical e inside the box."""

    tilt: Floats
    point: Floats


@dataclass(frozen=True, eq=False)
class TruncatedNormals:
    """`lower` ≤ `factor`·e ≤ `upper`. The first `exact` sides have no width."""

    factor: Floats
    lower: Floats
    upper: Floats
    exact: int = 0

    def draw(self, tilt: Floats, count: int, rng: np.random.Generator) -> tuple[Floats, Floats]:
        """Each e, and log weights whose mean exp is the box's probability, or its density."""
        points, log_weights = np.empty((count, self.lower.shape[1])), np.zeros(count)
        for k in range(points.shape[1]):
            lower, upper = self._cut(k, points)
            if k < self.exact:
                points[:, k] = lower
                log_weights += log_normal_density(lower) - np.log(self.factor[:, k, k])
            else:
                drawn, log_mass = _draw(lower - tilt[:, k], upper - tilt[:, k], rng)
                points[:, k] = tilt[:, k] + drawn
                log_weights += log_mass + tilt[:, k] * (tilt[:, k] / 2 - points[:, k])
        return points, log_weights

    def saddle(self) -> Saddle:
        """With C the factor's part below a unit diagonal, μ = Cᵀ·m and e = μ + m there, for m the
        means of the cuts. Newton's method finds m.
        """
        point, tilt, free = np.zeros_like(self.lower), np.zeros_like(self.lower), self.exact
        for k in range(free):
            point[:, k] = self._cut(k, point)[0]
        if free == point.shape[1]:
            return Saddle(tilt, point)
        width = self.factor.diagonal(0, 1, 2)[:, free:]
        fixed = np.einsum("tij,tj->ti", self.factor[:, free:], point)
        lower, upper = ((ends[:, free:] - fixed) / width for ends in (self.lower, self.upper))
        unit = self.factor[:, free:, free:] / width[..., None]
        means = _saddle_means(unit, lower, upper)
        point[:, free:] = np.einsum("tji,tj->ti", unit, means)
        tilt[:, free:] = point[:, free:] - means
        return Saddle(tilt, point)

    def _cut(self, k: int, points: Floats) -> tuple[Floats, Floats]:
        """The range of e_k that the earlier ones leave."""
        earlier = np.einsum("tj,tj->t", self.factor[:, k, :k], points[:, :k])
        width = self.factor[:, k, k]
        return (self.lower[:, k] - earlier) / width, (self.upper[:, k] - earlier) / width


def _saddle_means(unit: Floats, lower: Floats, upper: Floats) -> Floats:
    identity = np.eye(lower.shape[1])
    if len(identity) == 1:
        return cut_moments(lower, upper)[1]
    coupling = unit @ unit.swapaxes(1, 2) - identity
    means, open_ = np.zeros(lower.shape), np.arange(len(lower))
    for _ in range(_NEWTON_STEPS):
        offset = np.einsum("tij,tj->ti", coupling[open_], means[open_])
        _, found, variance = cut_moments(lower[open_] - offset, upper[open_] - offset)
        error = found - means[open_]
        is_open = ~(np.abs(error).max(axis=1) < _SADDLE_TOLERANCE)
        if not len(open_ := open_[is_open]):
            break
        slopes = identity + (1 - variance[is_open, :, None]) * coupling[open_]
        means[open_] += np.linalg.solve(slopes, error[is_open, :, None])[..., 0]
    means[open_] = 0
    return means


def log_normal_density(points: Floats) -> Floats:
    return -(points**2 + math.log(2 * math.pi)) / 2


def log_masses(lower: Floats, upper: Floats) -> Floats:
    return _left_handed(lower, upper)[2]


@np.errstate(all="ignore")
def cut_moments(lower: Floats, upper: Floats) -> tuple[Floats, Floats, Floats]:
    """The log mass, mean and variance of a standard normal between the bounds."""
    log_mass = log_masses(lower, upper)
    bounds = np.array([lower, upper])
    heights = np.exp(log_normal_density(bounds) - log_mass)
    turning = np.where(np.isfinite(bounds), bounds, 0) * heights
    mean = heights[0] - heights[1]
    variance = 1 + turning[0] - turning[1] - mean**2
    # Far out, or in a narrow cut, these differences are mostly rounding.
    return log_mass, np.nan_to_num(mean).clip(lower, upper), np.nan_to_num(variance).clip(1e-9, 1)


def _left_handed(lower: Floats, upper: Floats) -> tuple[Floats, Floats, Floats]:
    """For each interval, mirrored if need be to where Φ is precise: the sign, log Φ of its lower
    end, and its log mass.
    """
    is_mirrored = lower > -upper
    low = special.log_ndtr(np.where(is_mirrored, -upper, lower))
    high = special.log_ndtr(np.where(is_mirrored, -lower, upper))
    return np.where(is_mirrored, -1.0, 1.0), low, high + np.log(-np.expm1(low - high))


def _draw(lower: Floats, upper: Floats, rng: np.random.Generator) -> tuple[Floats, Floats]:
    """One standard normal from each interval, and the interval's log mass."""
    sign, log_below, log_mass = _left_handed(lower, upper)
    log_share = log_mass - rng.standard_exponential(len(lower))
    return sign * special.ndtri_exp(np.logaddexp(log_below, log_share)), log_mass
