"""The density of one Kerr source's positions.

Positions have shape (1, points) for a single mode and (2, points) for a pair. Results have shape
(phases, points), where a phase is the source's, from `Layout.summed`.
"""

import math
from dataclasses import dataclass
from decimal import MAX_EMAX, MIN_EMIN, Decimal, localcontext
from itertools import accumulate

import numpy as np

from qpg_cli.optics import Floats
from qpg_cli.optics.fock import amplitudes, hermite_functions, term_count

# A density above this has about five correct digits in double precision; most have twelve.
_TRUSTED_DENSITY = 1e-16
_NEGLECTED = 1e-26
# Hermite functions overflow past 75, and no source has a trusted density out here.
_NEAR_REACH = 70.0
# Smaller densities are summed again with more digits, of which the last few are noise.
_DIGITS, _NOISY_DIGITS = (40, 120, 400), 8
_FARTHEST = 1e100
# A scaled sum keeps terms within this many nats of the largest. Its square is good to the second.
_KEPT_NATS, _TRUSTED_NATS = 36.0, 25.0
_MOST_TERMS = 100_000


@dataclass(frozen=True)
class KerrSource:
    is_pair: bool
    squeezing: float
    kerr_angle: float

    def density(self, positions: Floats, phases: Floats) -> Floats:
        terms = term_count(self.squeezing, _NEGLECTED)
        weights = amplitudes(self.is_pair, self.squeezing, phases, self.kerr_angle, terms)
        near = positions.clip(-_NEAR_REACH, _NEAR_REACH)
        if self.is_pair:
            basis = hermite_functions(terms, near[0]) * hermite_functions(terms, near[1])
        else:
            basis = hermite_functions(2 * terms - 1, near[0])[::2]
        return (weights.real @ basis) ** 2 + (weights.imag @ basis) ** 2

    def log_density(self, positions: Floats, phases: Floats) -> Floats:
        """Where a point is too far out for every phase, the likeliest phases are still exact."""
        density = self.density(positions, phases)
        logs = np.log(density + _NEGLECTED)
        for point in np.flatnonzero(density.max(axis=0) < _TRUSTED_DENSITY):
            logs[:, point], noise = self._scaled_sum(positions[:, point], phases)
            if logs[best := logs[:, point].argmax(), point] <= noise:
                logs[best, point] = self._far(positions[:, point], phases[best])
                logs[:, point] = np.minimum(logs[:, point], logs[best, point])
        return logs

    def _scaled_sum(self, point: Floats, phases: Floats) -> tuple[Floats, float]:
        """Log densities from the largest terms of `_long_sum`, and the level of their noise."""
        ratio, reach = max(math.tanh(self.squeezing), 1e-100), min(np.abs(point).max(), _FARTHEST)
        count = int(reach**2 / 4 + 4 * reach + 4 - 2 * _KEPT_NATS / math.log(ratio))
        if count > _MOST_TERMS:
            return np.zeros(len(phases)), math.inf
        if self.is_pair:
            steps = _hermite_ratios(point[0], count) * _hermite_ratios(point[1], count)
        else:
            steps = -_hermite_ratios(point[0], 2 * count).reshape(-1, 2).prod(axis=1) / 2
        steps = np.append(1, ratio * steps / np.arange(1, count + 1))
        sizes = np.log(np.abs(steps)).cumsum()
        first, last = np.flatnonzero(sizes > sizes.max() - _KEPT_NATS)[[0, -1]]
        m = np.arange(first, last + 1)
        terms = np.exp(sizes[m] - sizes.max() + 1j * self.kerr_angle * m**2)
        terms *= np.sign(steps[m]).cumprod()
        sums = np.abs(np.polynomial.polynomial.polyval(np.exp(1j * phases), terms))
        largest = 2 * sizes.max() + self._log_envelope(point)
        return largest + 2 * np.log(sums + 1e-300), largest - _TRUSTED_NATS

    def _log_envelope(self, point: Floats) -> float:
        norm = len(point) * math.log(math.sqrt(2 * math.pi) * math.cosh(self.squeezing))
        return float(-point @ point / 2 - norm)

    def _far(self, point: Floats, phase: float) -> float:
        """Exact down to 1e-780. Past that it is an upper bound: the widest normal's tail."""
        widest = -(point.clip(-_FARTHEST, _FARTHEST) ** 2).sum() * math.exp(-2 * self.squeezing) / 2
        for digits in _DIGITS:
            least = -2 * (digits - _NOISY_DIGITS) * math.log(10)
            if widest > least and (found := self._long_sum(point, phase, digits)) > least:
                return found
        return min(widest, least)

    def _long_sum(self, point: Floats, phase: float, digits: int) -> float:
        """Σ zᵐ·exp(iαm²)/m! times He_m(y₁)·He_m(y₂) for a pair, or He_2m(y) for a single mode."""
        ratio = math.tanh(self.squeezing)
        terms = 2 + int(digits * math.log(10) / -math.log(max(ratio, 1e-100)))
        first = (ratio if self.is_pair else -ratio / 2) * np.exp(1j * (phase + self.kerr_angle))
        with localcontext(prec=digits, Emin=MIN_EMIN, Emax=MAX_EMAX):
            hermite = [_hermite_polynomials(y, terms * (2 - self.is_pair)) for y in point]
            basis = hermite[0] * hermite[1] if self.is_pair else hermite[0][::2]
            step, turn = _long(first), _long(np.exp(2j * self.kerr_angle))
            weight, total = _long(1 + 0j)[0], _long(0j)[0]
            for m, value in enumerate(basis, 1):
                total += weight * value
                weight, step = weight @ step / m, step @ turn
            log_square = float((total @ total).ln())
        return log_square + self._log_envelope(point)


def _long(value: complex) -> np.ndarray:
    """A complex number with many digits, as the matrix that multiplies (real, imaginary) by it."""
    real, imaginary = Decimal(value.real), Decimal(value.imag)
    return np.array([[real, imaginary], [-imaginary, real]])


def _hermite_polynomials(position: float, count: int) -> np.ndarray:
    values = [Decimal(1), y := Decimal(position)]
    for n in range(1, count - 1):
        values.append(y * values[n] - n * values[n - 1])
    return np.array(values)


def _hermite_ratios(position: float, count: int) -> Floats:
    """He_n/He_(n−1) for n = 1 … count, which neither overflow nor underflow."""
    y = math.copysign(max(abs(position), 1e-30), position)
    ratios = accumulate(range(1, count), lambda last, n: y - n / last or 1e-30, initial=y)
    return np.fromiter(ratios, float, count)
