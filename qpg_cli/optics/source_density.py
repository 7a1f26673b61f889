"""The density of one Kerr source's positions.

Positions have shape (1, points) for a single mode and (2, points) for a pair. Results have shape
(phases, points), where a phase is the source's, from `Layout.summed`.
"""

import math
from dataclasses import dataclass
from decimal import MAX_EMAX, MIN_EMIN, Decimal, localcontext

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
        """Where a point is too far out for every phase, one phase stands for them all."""
        density = self.density(positions, phases)
        logs = np.log(density + _NEGLECTED)
        for point in np.flatnonzero(density.max(axis=0) < _TRUSTED_DENSITY):
            logs[:, point] = self._far(positions[:, point], phases[density[:, point].argmax()])
        return logs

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
        norm = len(point) * math.log(math.sqrt(2 * math.pi) * math.cosh(self.squeezing))
        return float(log_square - point @ point / 2 - norm)


def _long(value: complex) -> np.ndarray:
    """A complex number with many digits, as the matrix that multiplies (real, imaginary) by it."""
    real, imaginary = Decimal(value.real), Decimal(value.imag)
    return np.array([[real, imaginary], [-imaginary, real]])


def _hermite_polynomials(position: float, count: int) -> np.ndarray:
    values = [Decimal(1), y := Decimal(position)]
    for n in range(1, count - 1):
        values.append(y * values[n] - n * values[n - 1])
    return np.array(values)
