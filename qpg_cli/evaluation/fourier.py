"""Distributions of one or two projections of a circuit, from its characteristic function alone.

Sampling χ at multiples of π/R gives the density wrapped onto (−R, R). Both R and the highest
frequency grow until nothing is left at the edges.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from qpg_cli import progress
from qpg_cli.optics import Complexes, Floats
from qpg_cli.optics.circuit import Circuit, NoExactForm

_REACHES = (16.0, 32.0, 64.0)  # R, in standard deviations
_POINTS = 2**13
_NEGLIGIBLE = 1e-7  # of χ at the highest frequency, and of the density at ±R
_FREQUENCY_BLOCK = 16
_MOST_FREQUENCIES = 2**11
# A pair takes the square of the work, and is only plotted or summed over a tail.
_PAIR_REACH, _PAIR_NEGLIGIBLE, _MOST_PAIR_FREQUENCIES = 10.0, 1e-4, 160
_TAIL_POINTS = 200


def has_characteristic(circuit: Circuit) -> bool:
    try:
        circuit.characteristic(np.zeros((1, circuit.modes)))
    except NoExactForm:
        return False
    return True


def even_levels(count: int) -> Floats:
    """The probabilities whose quantiles stand in for so many sorted samples."""
    return (np.arange(count) + 0.5) / count


def standard_characteristic(circuit: Circuit) -> Callable[[Floats], Complexes]:
    """Of the outputs less their means, over their deviations."""
    mean, deviation = circuit.mean(), np.sqrt(circuit.covariance().diagonal())
    return lambda k: circuit.characteristic(k / deviation) * np.exp(-1j * (k / deviation) @ mean)


@dataclass(frozen=True, eq=False)
class Projection:
    """The distribution of a standardised projection, from χ at equally spaced `frequencies`."""

    frequencies: Floats
    values: Complexes

    @property
    def is_contained(self) -> bool:
        is_edge = np.abs(self.points) > 0.9 * self.points[-1]
        return bool(np.abs(self.density[is_edge]).max() < _NEGLIGIBLE)

    @property
    def points(self) -> Floats:
        return (np.arange(_POINTS) / _POINTS - 0.5) * 2 * np.pi / self.frequencies[1]

    @property
    def density(self) -> Floats:
        return self.inverted(self.values)

    @property
    def masses(self) -> Floats:
        """The probability of each point's cell."""
        density = self.density.clip(0)
        return density / density.sum()

    def inverted(self, values: Complexes) -> Floats:
        """From E[f·exp(ikt)] at the frequencies, on the last axis, to E[f | t]·density(t)."""
        wrapped = np.fft.irfft(values.conj(), _POINTS, norm="forward")
        return np.fft.fftshift(wrapped, axes=-1) * self.frequencies[1] / (2 * np.pi)

    def quantiles(self, probabilities: Floats) -> Floats:
        masses = self.masses
        return np.interp(probabilities, masses.cumsum() - masses / 2, self.points)


def projections(circuit: Circuit, directions: Floats) -> list[Projection]:
    """One for each row of weights on the standardised outputs, scaled to a variance of 1."""
    characteristic, found = standard_characteristic(circuit), {}
    directions = directions / widths(circuit, directions)[:, None]
    unsettled = list(range(len(directions)))
    with progress.task("Inverting the characteristic function", len(directions)) as advance:
        for reach in _REACHES:
            blocks: dict[int, list[Complexes]] = {index: [] for index in unsettled}
            rising, count = np.array(unsettled, int), 0
            while len(rising):
                steps = count + np.arange(max(_FREQUENCY_BLOCK, count // 4))
                frequencies = directions[rising, None] * steps[:, None] * np.pi / reach
                values = characteristic(np.concatenate(frequencies)).reshape(len(rising), -1)
                for index, block in zip(rising.tolist(), values, strict=True):
                    blocks[index].append(block)
                count += len(steps)
                # A block, not one value, must be small: the χ of two clusters passes through 0.
                goes_on = (np.abs(values).max(axis=1) > _NEGLIGIBLE) & (count < _MOST_FREQUENCIES)
                advance(int((~goes_on).sum()) * (reach == _REACHES[0]))
                rising = rising[goes_on]
            for index in unsettled:
                values = np.concatenate(blocks[index])
                found[index] = Projection(np.arange(len(values)) * np.pi / reach, values)
            unsettled = [index for index in unsettled if not found[index].is_contained]
    return list(found.values())


def widths(circuit: Circuit, directions: Floats) -> Floats:
    """The deviation of each weighted sum of standardised outputs."""
    return np.sqrt(((directions @ circuit.correlation()) * directions).sum(axis=-1))


@lru_cache(2)
def marginals(circuit: Circuit) -> list[Projection]:
    return projections(circuit, np.eye(circuit.modes))


@dataclass(frozen=True, eq=False)
class PairDistribution:
    """Of two standardised outputs. `values` is χ of the first and of the second's own residual."""

    correlation: float
    values: Complexes

    @classmethod
    def of(cls, circuit: Circuit, first: int, second: int) -> "PairDistribution":
        characteristic, correlation = (
            standard_characteristic(circuit),
            circuit.correlation()[first, second],
        )
        axes = np.eye(circuit.modes)[[first, second]]
        axes[1] = (axes[1] - correlation * axes[0]) / np.sqrt(1 - correlation**2)
        most = _MOST_PAIR_FREQUENCIES
        steps = np.stack(
            np.meshgrid(np.arange(most + 1), np.arange(-most, most + 1), indexing="ij"), -1
        )
        rings = np.hypot(*np.moveaxis(steps, -1, 0)) // (_FREQUENCY_BLOCK // 2)
        values = np.zeros(rings.shape, complex)
        for ring in range(2 * most // _FREQUENCY_BLOCK):
            values[rings == ring] = characteristic(
                steps[rings == ring] @ axes * np.pi / _PAIR_REACH
            )
            if np.abs(values[rings == ring]).max() < _PAIR_NEGLIGIBLE:
                break
        last = (ring + 1) * _FREQUENCY_BLOCK // 2
        return cls(correlation, values[: last + 1, most - last : most + last + 1])

    def density(self, first: Floats, second: Floats) -> Floats:
        """Shape (len(first), len(second))."""
        step, width = np.pi / _PAIR_REACH, np.sqrt(1 - self.correlation**2)
        along = np.arange(len(self.values)) * step
        across = np.arange(1 - len(along), len(along)) * step / width
        # χ(−k) is the conjugate of χ(k), so each row but the first stands for two.
        partial = (np.exp(-1j * np.outer(first, along)) * np.where(along, 2, 1)) @ self.values
        partial *= np.exp(1j * self.correlation * np.outer(first, across))
        wrapped = (partial @ np.exp(-1j * np.outer(across, second))).real
        residual = (second - self.correlation * first[:, None]) / width
        is_inside = np.maximum(np.abs(residual), np.abs(first)[:, None]) < _PAIR_REACH
        return wrapped * is_inside / (4 * _PAIR_REACH**2 * width)

    def both_below(self, first: float, second: float) -> float:
        spans = np.array([first, second]) + _PAIR_REACH
        cells = even_levels(_TAIL_POINTS)
        return max(
            0.0,
            float(self.density(*(np.outer(spans, cells) - _PAIR_REACH)).mean() * spans.prod()),
        )
