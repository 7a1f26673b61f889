"""A Kerr source's wavefunction far out, where its Fock sum cancels to nothing.

Eq. 4 makes the source an integral of Gaussian branches over a complex phase u. With z = exp(iu),

    Σ_m exp(iαm² + iu₀m)·g_m = √(i/4πα) ∫ exp(−i(u − u₀)²/4α)·G(u) du,
    G(u) = Σ_m g_m·z^m = Π_k (1 ± z)^(−1/2)·exp(i·A_k·tan((u − kπ)/2)).

A single mode has one factor, with A = y²/4; a pair has two, with A = (y₁ ± y₂)²/8. The integral
is taken across its saddle points, in the log domain. Only the Fock sum's failures come here, and
in those the saddles are sharp and far apart.
"""

import math
from dataclasses import dataclass
from itertools import count

import numpy as np
from scipy.special import logsumexp

from qpg_cli.optics import Complexes, Floats

_NODES, _WEIGHTS = np.polynomial.hermite_e.hermegauss(10)
_NEWTON_STEPS = 40
_CLIMBING_STEPS = 40


def log_modulus(centres: Complexes, strengths: Floats, kerr_angle: float) -> Floats:
    """log |Σ_m …| for each u₀ in `centres`; A has shape (1 or 2, len(centres)). May be −inf.

    The gate is split into a rational turn, which is a finite sum of branches, and a weak rest.
    """
    weak = 0.45 * min(1, centres.imag.min())
    period = next(q for q in count(1) if abs(math.remainder(kerr_angle * q, math.pi)) <= weak)
    rest = math.remainder(kerr_angle * period, math.pi) / period
    m = np.arange(2 * period)
    weights = np.fft.fft(np.exp(1j * (kerr_angle - rest) * m**2)) / len(m)
    branches = []
    with np.errstate(all="ignore"):  # searches that fail overflow, and are dropped
        for k in np.flatnonzero(np.abs(weights) > 1e-6):
            turned = centres + np.pi * k / period
            mirrored = -turned.conj() if rest < 0 else turned
            found = _Integrand(mirrored, strengths, max(abs(rest), 1e-30)).log_integral()
            branches.append(np.log(weights[k]) + (found.conj() if rest < 0 else found))
        return logsumexp(branches, axis=0).real


@dataclass(frozen=True, eq=False)
class _Integrand:
    """One integrand for each centre u₀, with α > 0. Points are offsets d = u − u₀."""

    centres: Complexes
    strengths: Floats
    angle: float

    def __getitem__(self, which: np.ndarray) -> "_Integrand":
        return _Integrand(self.centres[which], self.strengths[:, which], self.angle)

    def log_integral(self) -> Complexes:
        saddles = self._saddles()
        start, owner = np.nonzero(np.isfinite(saddles))
        shares = np.full(saddles.shape, -np.inf, complex)
        shares[start, owner] = self[owner]._log_share(saddles[start, owner])
        return logsumexp(np.where(np.isnan(shares), -np.inf, shares), axis=0)

    def _factors(self, offsets: Complexes) -> list[tuple[Floats, Complexes]]:
        """Each factor's A and tan((u − kπ)/2)."""
        tangent = np.tan((self.centres + offsets) / 2)
        return list(zip(self.strengths, (tangent, -1 / tangent), strict=False))

    def _log_value(self, offsets: Complexes) -> Complexes:
        logs = (1j * a * t + np.log((1 - 1j * t) / 2) / 2 for a, t in self._factors(offsets))
        return sum(logs) - 1j * offsets**2 / (4 * self.angle)

    def _slopes(self, offsets: Complexes) -> tuple[Complexes, Complexes]:
        """The exponent's first two derivatives."""
        first, second = -offsets / self.angle, np.full(offsets.shape, -1 / self.angle, complex)
        for strength, tangent in self._factors(offsets):
            photons = strength * (1 + tangent**2)
            first, second = first + photons, second + photons * tangent
        return 0.5j * first, 0.5j * second

    def _clearance(self, offsets: Complexes) -> Floats:
        """The distance to the nearest pole."""
        u, spacing = self.centres + offsets, 2 * np.pi / len(self.strengths)
        return np.hypot((u.real - np.pi + spacing / 2) % spacing - spacing / 2, u.imag)

    def _starts(self) -> Complexes:
        """u₀, and points beside and between the poles near the phase of the largest Fock terms."""
        factors = len(self.strengths)
        spacing = 2 * np.pi / factors
        photons = np.sqrt(self.strengths).sum(axis=0) ** 2 / 2 / np.cosh(self.centres.imag / 2) ** 2
        last = (self.centres.real + 2 * self.angle * photons - np.pi) // spacing
        index = last + np.arange(-1, 2)[:, None]
        poles = np.pi + spacing * index - self.centres
        pull = 4 * self.angle * np.take_along_axis(self.strengths, (index % factors).astype(int), 0)
        radius = np.minimum(np.sqrt(pull / np.abs(poles)), np.cbrt(pull)).clip(max=0.5)
        beside, between = poles + radius * np.exp(0.6j), poles + spacing / 2 + 0.5j
        return np.vstack([np.zeros_like(self.centres), beside, between])

    def _saddles(self) -> Complexes:
        """Those above the real axis, by Newton's method; NaN for a failure or a repeat."""
        starts = self._starts()
        found = np.full(starts.shape, np.nan, complex)
        start, owner = np.indices(starts.shape).reshape(2, -1)
        offsets = starts.ravel()
        for _ in range(_NEWTON_STEPS):
            some = self[owner]
            step, room = np.divide(*some._slopes(offsets)), some._clearance(offsets)
            offsets = offsets - step * np.minimum(1, room / (2 * np.abs(step) + 1e-300))
            offsets -= 2j * np.minimum((some.centres + offsets).imag, 0)
            done = np.abs(step) < 1e-9 * room
            found[start[done], owner[done]] = offsets[done]
            start, owner, offsets = start[~done], owner[~done], offsets[~done]
        for later in range(1, len(found)):
            apart = np.abs(found[:later] - found[later]) / self._clearance(found[later])
            found[later, (apart < 1e-6).any(axis=0)] = np.nan
        return found

    def _log_share(self, saddles: Complexes) -> Complexes:
        """The path crosses a saddle if just one of its two ridges leads under the real axis."""
        width = 1 / np.sqrt(-self._slopes(saddles)[1])
        ridge = 1j * width / np.abs(width)
        sense = self._sinks(saddles, -ridge).astype(int) - self._sinks(saddles, ridge)
        top = self._log_value(saddles)
        bend = self._log_value(saddles + _NODES[:, None] * width) - top + _NODES[:, None] ** 2 / 2
        across = _WEIGHTS @ np.exp(np.minimum(bend.real, 3) + 1j * bend.imag)
        return top + np.log(sense * width * across * np.sqrt(0.25j / (np.pi * self.angle)))

    def _sinks(self, saddles: Complexes, direction: Complexes) -> np.ndarray:
        """Whether the steepest ascent that sets out in this direction crosses the real axis."""
        has_sunk = np.zeros(len(saddles), bool)
        owner = np.arange(len(saddles))
        offsets = saddles + 0.05 * direction * self._clearance(saddles)
        for _ in range(_CLIMBING_STEPS):
            under = (self.centres[owner] + offsets).imag < 0
            has_sunk[owner[under]] = True
            owner, offsets = owner[~under], offsets[~under]
            some = self[owner]
            uphill = some._slopes(offsets)[0].conj()
            offsets = offsets + 0.2 * some._clearance(offsets) * uphill / np.abs(uphill)
        return has_sunk
