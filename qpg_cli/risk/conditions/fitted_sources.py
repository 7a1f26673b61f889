"""A mixture of normals that stands in for any other source, and the true density's ratio to it.

The fit only sets how many trials are wasted. The ratio makes the result exact.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from qpg_cli.optics import Floats
from qpg_cli.optics.circuit import Circuit
from qpg_cli.optics.mixture import Source, SummedSource
from qpg_cli.optics.normal_mixture import log_sum

# A pair's density is the same with its modes swapped, so these are its principal axes.
PAIR_AXES = np.array([[1, 1], [1, -1]]) / math.sqrt(2)
# Below these a density is rounding error, and counts as none: a squared sum, and any other.
_LEAST_SQUARE, _LEAST_DENSITY = 1e-23, 1e-15

# Five normals fit the body. Each rarer one covers the tail where the mass left is its square.
_BODY_WEIGHTS = np.array([0.35, 0.3, 0.2, 0.11, 0.04])
_TAIL_WEIGHTS = np.array([3e-3, 1e-4, 1e-6, 1e-9])
_WEIGHTS = np.append(_BODY_WEIGHTS * (1 - _TAIL_WEIGHTS.sum()), _TAIL_WEIGHTS)
_FIT_STEPS = 12
_FIT_POINTS = {1: 160, 2: 72}  # along each axis
# Grids are even in asinh(y/core): fine at a squeezed peak, and out to where any source ends.
_CORE, _REACH = 0.25, 70.0
_TABLE_POINTS, _TABLE_PHASES = 2048, 128
# Past this many sources the tables thin out, so that they stay within about 100 MB.
_SOURCES_AT_FULL_SIZE = 100
_BLOCK_POINTS = 2**11
# A fit to so few shots cannot see the tails, which get these variances. No density reaches _FAR.
_FIT_SHOTS, _TAIL_VARIANCES, _FAR = 4000, np.array([4.0, 10, 25, 60]), 200.0


@dataclass(frozen=True, eq=False)
class FittedSource:
    """`means` and `variances` have the shape (tabled phases, normals, modes).

    `nearest` gives each level's tabled phase. `density` takes positions and their levels.
    """

    means: Floats
    variances: Floats
    nearest: np.ndarray
    density: Callable[[Floats, np.ndarray], Floats]
    least: float

    def components(self) -> tuple[Floats, Floats, Floats]:
        return _WEIGHTS, self.means[self.nearest], self.variances[self.nearest]

    def log_ratio(self, positions: Floats, levels: np.ndarray) -> Floats:
        nodes = self.nearest[levels] if len(self.means) > 1 else [0]
        squares = (positions[:, None] - self.means[nodes]) ** 2 / self.variances[nodes]
        heights = np.log(_WEIGHTS) - np.log(2 * np.pi * self.variances).sum(axis=2) / 2
        fitted = log_sum((heights[nodes] - np.einsum("tcm->tc", squares) / 2).T.copy())
        density = self.density(positions, levels)
        return (
            np.log(density, out=np.full(len(levels), -np.inf), where=density > self.least) - fitted
        )

    def resolves(self, positions: Floats, levels: np.ndarray) -> bool:
        """Whether these draws keep so clear of the least density that none past it are missed."""
        return bool(np.mean(self.density(positions, levels) < 100 * self.least) < 0.02)


def fitted_source(
    source: Source, modes: int, phases: Floats, log_levels: Floats, sources: int
) -> FittedSource:
    """For one of so many `sources`. A pair's positions are along `PAIR_AXES`."""
    nodes = _tabled_phases(phases, log_levels)
    least = _LEAST_SQUARE if isinstance(source, SummedSource) else _LEAST_DENSITY
    place = np.interp(phases, nodes, np.arange(len(nodes)))
    nearest, axes = np.rint(place).astype(int), PAIR_AXES if modes == 2 else np.eye(1)

    def summed(positions: Floats, levels: np.ndarray) -> Floats:
        blocks = np.array_split(positions @ axes, -(-len(positions) // _BLOCK_POINTS))
        every = np.hstack([_density(source, block.T, nodes) for block in blocks])
        return every[nearest[levels], np.arange(len(levels))]

    line = _grid(_FIT_POINTS[modes], _REACH)
    points = np.array(np.meshgrid(*[line] * modes)).reshape(modes, -1)
    density = _density(source, axes @ points, nodes)
    density[~(density > least)] = 0
    masses = density * np.hypot(points, _CORE).prod(axis=0)
    is_reached = density.any(axis=0)
    means, variances = _fit(points[:, is_reached], masses[:, is_reached])
    if len(nodes) == 1 or modes == 2:
        return FittedSource(means, variances, nearest, summed, least)
    reach = min(_REACH, 1.1 * np.abs(points[0, is_reached]).max())
    count = _TABLE_POINTS * _SOURCES_AT_FULL_SIZE // max(sources, _SOURCES_AT_FULL_SIZE)
    table = _density(source, _grid(count, reach)[None], nodes).astype(np.float32)
    return FittedSource(means, variances, nearest, _Table(table, reach, place), least)


def fitted_circuit(circuit: Circuit, factor: Floats, rng: np.random.Generator) -> FittedSource:
    """All of a circuit's few modes as one source y, with x = mean + `factor`·y.

    Raises NoExactForm if it has no density.
    """
    centre, volume = circuit.mean(), abs(np.linalg.det(factor))

    def density(positions: Floats, _: np.ndarray) -> Floats:
        return volume * np.exp(circuit.log_density(centre + positions.clip(-_FAR, _FAR) @ factor.T))

    density(np.zeros((1, len(centre))), np.zeros(1))
    points = np.linalg.solve(factor, (circuit.sampler().draw(_FIT_SHOTS, rng) - centre).T)
    means, variances = _fit(np.asarray(points, float), np.ones((1, _FIT_SHOTS)))
    variances[:, -len(_TAIL_VARIANCES) :] = _TAIL_VARIANCES[:, None]
    return FittedSource(means, variances, np.zeros(1, int), density, _LEAST_DENSITY)


@dataclass(frozen=True, eq=False)
class _Table:
    """A density by phase and position, read linearly. `place` is each level's row in it."""

    densities: np.ndarray
    reach: float
    place: Floats

    def __call__(self, positions: Floats, levels: np.ndarray) -> Floats:
        from scipy.ndimage import map_coordinates

        share = np.arcsinh(positions[:, 0] / _CORE) / math.asinh(self.reach / _CORE)
        columns = (share + 1) / 2 * (self.densities.shape[1] - 1)
        return map_coordinates(self.densities, [self.place[levels], columns], float, order=1)


def _density(source: Source, positions: Floats, phases: Floats) -> Floats:
    if isinstance(source, SummedSource):
        return source.density(positions, phases)
    return np.exp(source.log_density(positions, phases))


def _grid(count: int, reach: float) -> Floats:
    return _CORE * np.sinh(np.linspace(-1, 1, count) * math.asinh(reach / _CORE))


def _tabled_phases(phases: Floats, log_levels: Floats) -> Floats:
    """All the phases if they are few. Else they crowd where the likely levels are."""
    if len(distinct := np.unique(phases)) <= _TABLE_PHASES:
        return distinct
    shares = np.linspace(0, 1, _TABLE_PHASES // 2)
    likely = np.quantile(phases, shares, weights=np.exp(log_levels / 2), method="inverted_cdf")
    return np.union1d(likely, distinct[0] + shares**2 * np.ptp(distinct))


def _fit(points: Floats, masses: Floats) -> tuple[Floats, Floats]:
    """Expectation–maximisation with fixed weights, for points (modes, P) and masses (phases, P)."""
    masses = masses / masses.sum(axis=1, keepdims=True)
    centre = masses @ points.T
    distances = (points - centre[..., None]) ** 2
    spread = np.einsum("np,nmp->nm", masses, distances)
    means = np.repeat(centre[:, None], len(_WEIGHTS), axis=1)
    variances, body = np.empty_like(means), len(_BODY_WEIGHTS)
    # The start is lopsided, or the normals could never part to follow separate peaks.
    ladder = np.linspace(-1, 1, body)[:, None]
    variances[:, :body] = spread[:, None] * 2.5**ladder
    means[:, :body] += (
        0.3
        * np.sqrt(spread[:, None])
        * np.cos(2.4 * np.arange(body * len(points))).reshape(body, -1)
    )
    outwards = np.argsort(-distances, axis=2)
    beyond = np.take_along_axis(masses[:, None], outwards, axis=2).cumsum(axis=2)
    for index, weight in enumerate(_TAIL_WEIGHTS, body):
        edge = np.take_along_axis(outwards, (beyond > weight**2).argmax(axis=2)[..., None], axis=2)
        far = np.take_along_axis(distances, edge, axis=2)[..., 0]
        variances[:, index] = np.maximum(far / (-2 * math.log(weight)), spread)
    powers = np.vstack([np.ones(points.shape[1]), points, points**2])
    for _ in range(_FIT_STEPS):
        constant = np.log(_WEIGHTS) - (np.log(variances) + means**2 / variances).sum(axis=2) / 2
        logs = np.dstack([constant, means / variances, -0.5 / variances]) @ powers
        shares = np.exp(np.maximum(logs - logs.max(axis=1, keepdims=True), -50), dtype=np.float32)
        shares = shares[:, :body] * (masses / shares.sum(axis=1))[:, None]
        sums = shares @ powers.T
        first, second = np.split(sums[..., 1:] / sums[..., :1], 2, axis=2)
        means[:, :body], variances[:, :body] = (
            first,
            np.maximum(second - first**2, spread[:, None] / 200),
        )
    return means, variances
