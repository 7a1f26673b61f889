"""The density of one Kerr source's positions, near the centre and far from it.

Positions have shape (1, points) for a single mode and (2, points) for a pair. Results have shape
(phases, points), where a phase is the source's, from `Layout.summed`.
"""

import math
from dataclasses import dataclass
from itertools import accumulate

import numpy as np

from qpg_cli.optics import Complexes, Floats
from qpg_cli.optics.fock import amplitudes, hermite_functions, term_count

# A near density above this has about five correct digits; most have twelve.
TRUSTED_DENSITY = 1e-16
_NEGLECTED = 1e-26
# Hermite functions overflow past 75, and no source has a trusted density out here.
_NEAR_REACH = 70.0
# Far sums keep the terms within this many nats of the largest, and are trusted down to the second.
_KEPT_NATS, _TRUSTED_NATS = 36.0, 21.0
_MOST_PHOTONS = 2_000_000


@dataclass(frozen=True)
class KerrSource:
    is_pair: bool
    squeezing: float
    kerr_angle: float

    def near_density(self, positions: Floats, phases: Floats) -> Floats:
        """By a Fock sum of fixed length. Where that is only noise, this is an upper bound."""
        terms = term_count(self.squeezing, _NEGLECTED)
        weights = amplitudes(self.is_pair, self.squeezing, phases, self.kerr_angle, terms)
        positions = positions.clip(-_NEAR_REACH, _NEAR_REACH)
        if self.is_pair:
            basis = hermite_functions(terms, positions[0]) * hermite_functions(terms, positions[1])
        else:
            basis = hermite_functions(2 * terms - 1, positions[0])[::2]
        parts = np.concatenate([weights.real, weights.imag]) @ basis
        parts *= parts
        return parts[: len(phases)] + parts[len(phases) :] + 100 * _NEGLECTED

    def log_density(self, positions: Floats, phases: Floats) -> Floats:
        """At any distance."""
        near = self.near_density(positions, phases)
        logs = np.log(near)
        far = np.flatnonzero((near < TRUSTED_DENSITY).any(axis=0))
        if len(far):
            logs[:, far] = 2 * self._far_log_modulus(positions[:, far], phases) + self._log_norm
        return logs

    @property
    def _decay(self) -> float:
        """Each term is exp(−decay) times the last."""
        return -math.log(max(math.tanh(self.squeezing), 1e-100))

    @property
    def _log_norm(self) -> float:
        return -(1 + self.is_pair) * math.log(math.sqrt(2 * math.pi) * math.cosh(self.squeezing))

    def _far_log_modulus(self, positions: Floats, phases: Floats) -> Floats:
        """Of Σ g_m·exp(iu₀m + iαm²), as in `saddles`: term by term, unless they cancel."""
        from qpg_cli.optics.saddles import log_modulus  # late: it needs SciPy, and is seldom used

        angles = (phases + (0 if self.is_pair else np.pi)) % (2 * np.pi)
        sums = [self._summed(point, angles) for point in positions.T]
        logs, bounds = np.transpose([log for log, _ in sums]), np.array([b for _, b in sums])
        phase, point = np.nonzero(logs < bounds)
        if len(point):
            if self.is_pair:
                positions = np.array([[1, 1], [1, -1]]) @ positions / math.sqrt(2)
            centres = angles[phase].astype(complex) + 1j * self._decay
            found = log_modulus(centres, positions[:, point] ** 2 / 4, self.kerr_angle)
            is_sound = np.isfinite(found) & (found < bounds[point] + 1)
            logs[phase, point] = np.where(is_sound, found, bounds[point])
        return logs

    def _summed(self, point: Floats, angles: Floats) -> tuple[Floats, float]:
        """The sum's log modulus at each angle, and the level under which it means nothing."""
        farthest = np.abs(point).max()
        photons = farthest**2 / 4 + 4 * farthest + 4 + 2 * _KEPT_NATS / self._decay
        if photons > _MOST_PHOTONS:
            return np.full(len(angles), -np.inf), -(farthest**2) / 4 * math.tanh(self._decay / 2)
        terms, first, log_size = self._largest_terms(point, int(photons))
        m = np.arange(len(terms))
        angles = (angles + 2 * self.kerr_angle * first) % (2 * np.pi)
        terms = terms * np.exp(1j * self.kerr_angle * m**2)
        sums = np.polynomial.polynomial.polyval(np.exp(1j * angles), terms)
        return np.log(np.abs(sums) + 1e-300) + log_size, log_size - _TRUSTED_NATS

    def _largest_terms(self, point: Floats, photons: int) -> tuple[Complexes, int, float]:
        """A run of the terms g_m·exp(−decay·m) over their total size; its first m; the log size."""
        if self.is_pair:
            ratios = _hermite_ratios(point[0], photons) * _hermite_ratios(point[1], photons)
        else:
            steps = _hermite_ratios(point[0], photons // 2 * 2)
            ratios = steps[::2] * steps[1::2] * np.sqrt(1 - 0.5 / np.arange(1, photons // 2 + 1))
        growth = np.append(0, np.log(np.abs(ratios)) - self._decay)
        logs = growth.cumsum()
        first, last = np.flatnonzero(logs > logs.max() - _KEPT_NATS)[[0, -1]]
        # Summed afresh, since `logs` is large and so has lost digits.
        terms = np.exp(np.append(0, growth[first + 1 : last + 1]).cumsum())
        size = terms.sum()
        terms[1:] *= np.sign(ratios[first:last]).cumprod()
        return terms / size, int(first), logs[first] + math.log(size) - point @ point / 4


def _hermite_ratios(position: float, count: int) -> Floats:
    """h_n/h_{n−1} for n = 1 … count, which neither overflow nor underflow."""
    y = math.copysign(max(abs(position), 1e-30), position)
    scaled = accumulate(range(1, count), lambda last, n: y - n / last or 1e-30, initial=y)
    return np.fromiter(scaled, float, count) / np.sqrt(np.arange(1, count + 1))
