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

_REACHES = (12.0, 24.0, 48.0)  # R, in standard deviations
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

    @classmethod
    def of(cls, characteristic: Callable[[Floats], Complexes], direction: Floats) -> "Projection":
        """`direction` must give the projection a variance of 1."""
        for reach in _REACHES:
            values = np.empty(0, complex)
            while len(values) < _MOST_FREQUENCIES:
                # A block, not one value, must be small: the χ of two clusters passes through 0.
                steps = len(values) + np.arange(max(_FREQUENCY_BLOCK, len(values) // 4))
                block = characteristic(np.outer(steps * np.pi / reach, direction))
                values = np.append(values, block)
                if np.abs(block).max() < _NEGLIGIBLE:
                    break
            found = cls(np.arange(len(values)) * np.pi / reach, values)
            if np.abs(found.density[np.abs(found.points) > 0.9 * reach]).max() < _NEGLIGIBLE:
                break
        return found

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


@lru_cache(2)
def marginals(circuit: Circuit) -> list[Projection]:
    """Of each standardised output."""
    characteristic, axes = standard_characteristic(circuit), list(np.eye(circuit.modes))
    return [Projection.of(characteristic, a) for a in progress.track(axes, "Inverting marginals")]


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
        widths = np.array([first, second]) + _PAIR_REACH
        cells = even_levels(_TAIL_POINTS)
        return max(
            0.0,
            float(self.density(*(np.outer(widths, cells) - _PAIR_REACH)).mean() * widths.prod()),
        )
