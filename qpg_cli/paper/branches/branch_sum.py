"""Eq. 6: a source's moments as the coherent sum over pairs of Gaussian branches.

Branch m is the squeezed state turned by R(x_m). With t = tanh r, δ = x_m′ − x_m and
u = 1/(1 − t²·exp(ikδ)), and leaving out a factor that Eq. 6 cancels,

    ⟨G_m|G_m′⟩ = uᵖ,   ⟨G_m|n|G_m′⟩ = uᵖ·(u − 1),   ⟨G_m|b|G_m′⟩ = uᵖ⁺¹·t·exp(ik·x_m′).

A pair has k = 1, p = 1 and b = a₁a₂. A single mode has k = 2, p = 1/2 and b = −a².
"""

import math
from collections.abc import Callable
from functools import cache, lru_cache

import numpy as np

from qpg_cli.optics import Complexes, Floats
from qpg_cli.optics.fock import term_count
from qpg_cli.optics.sources import Layout, Response, ResponseOfSqueezing
from qpg_cli.paper.branches.rules import Rule

# A rule for a gate of strength κ that must hold for photon numbers below the second argument.
RuleMaker = Callable[[float, int], Rule]

_BELOW_ROUNDING = 1e-18


def gate_strengths(layout: Layout, kappa: Floats) -> Floats:
    """Each source's κ. A pair's modes hold equal photon numbers, so its two gates act as one."""
    return layout.summed(kappa) / np.where(layout.is_pair, 1, 2)


def photon_levels(is_pair: bool, squeezing: float) -> int:
    """How many photon numbers a source's mode occupies, to within rounding."""
    terms = term_count(squeezing, _BELOW_ROUNDING)
    return terms if is_pair else 2 * terms - 1


class BranchSum:
    """The double sum for one rule and one kind of source, with pairs of equal δ added up first."""

    def __init__(self, rule: Rule, is_pair: bool) -> None:
        step = 1 if is_pair else 2
        self._is_pair = is_pair
        kets = np.array([rule.weights, rule.weights * np.exp(1j * step * rule.nodes)])
        lags, self._weights = _by_lag(rule, kets)
        self._turn = np.exp(1j * step * lags)

    def moments(self, squeezing: float) -> tuple[float, complex, float, complex]:
        """The fields of `Response`: v = 2⟨n⟩ + 1, z = 2⟨b⟩, and their derivatives in r."""
        t, power = math.tanh(squeezing), 1.0 if self._is_pair else 0.5
        u = 1 / (1 - t * t * self._turn)
        overlap = u if self._is_pair else np.sqrt(u)
        element = overlap * u
        turned = element * self._turn
        norm, _ = self._total(overlap)
        photons, pairing = self._total(element) / norm
        # ∂uᵃ/∂r = a·uᵃ⁺¹·exp(ikδ)·∂t²/∂r, and the rest is the quotient rule.
        rate = 2 * t * (1 - t * t) / norm
        norm_slope = rate * power * self._total(turned)[0]
        photons_slope, pairing_slope = rate * (power + 1) * self._total(turned * u)
        return (
            2 * photons.real - 1,
            2 * t * pairing,
            2 * (photons_slope - photons * norm_slope).real,
            2 * (1 - t * t) * pairing + 2 * t * (pairing_slope - pairing * norm_slope),
        )

    def _total(self, at_lags: Complexes) -> Complexes:
        """Σ c̄_m·c_m′·f(δ), without and with exp(ik·x_m′), for an f with f(−δ) = conj f(δ)."""
        forward, backward = (self._weights @ at_lags).reshape(2, 2)
        return forward + backward.conj()


def _by_lag(rule: Rule, kets: Complexes) -> tuple[Floats, Complexes]:
    """The distinct |δ|, and for each the sum of c̄_m·ket_m′: rows for δ ≥ 0, then conjugated δ < 0.

    Between equal panels, the sum over panels is a cross-correlation.
    """
    panels = len(rule.weights)
    bra_spectrum = np.fft.fft(rule.weights, 2 * panels, axis=0).conj()
    ket_spectra = np.fft.fft(kets, 2 * panels, axis=1)
    products = np.fft.ifft(bra_spectrum[:, :, None] * ket_spectra[:, :, None, :], axis=1)
    lags, slots = _lag_slots(panels, rule.spacing, tuple(rule.offsets))
    sums = np.zeros((2, 2 * len(lags)), complex)
    for total, terms in zip(sums, products, strict=True):
        np.add.at(total, slots, terms.ravel())
    return lags, np.vstack([sums[:, : len(lags)], sums[:, len(lags) :].conj()])


@lru_cache(maxsize=4)
def _lag_slots(
    panels: int, spacing: float, offsets: tuple[float, ...]
) -> tuple[Floats, np.ndarray]:
    """The distinct |δ|, and each pair's place among them, counted on from the end where δ < 0."""
    shifts = np.fft.ifftshift(np.arange(-panels, panels)) * spacing
    signed = (shifts[:, None, None] - np.subtract.outer(offsets, offsets)).ravel()
    _, first, slots = np.unique(np.abs(signed).round(11), return_index=True, return_inverse=True)
    return np.abs(signed[first]), slots + len(first) * (signed < 0)


def branch_response(
    layout: Layout, kappa: Floats, make_rule: RuleMaker, most_squeezing: float
) -> ResponseOfSqueezing:
    """What `exact_response` gives, by Eq. 6, for squeezing of shape (sources,) up to a bound.

    >>> from qpg_cli.paper.branches.rules import fourier_rule
    >>> response = branch_response(Layout(2, 1), np.full(2, 0.1), fourier_rule, 1.0)
    >>> bool(np.isclose(response(np.array([1.0])).variance[0], np.cosh(2)))
    True
    """
    gates = list(zip(gate_strengths(layout, kappa).tolist(), layout.is_pair.tolist(), strict=True))

    @cache
    def summed(strength: float, is_pair: bool) -> BranchSum:
        return BranchSum(make_rule(strength, photon_levels(is_pair, most_squeezing)), is_pair)

    # Finite differences move one parameter at a time, so most sources repeat their last value.
    @lru_cache(maxsize=2 * len(gates))
    def moments(gate: tuple[float, bool], squeezing: float) -> tuple[complex, ...]:
        return summed(*gate).moments(squeezing)

    def response(squeezing: Floats) -> Response:
        v, z, v_slope, z_slope = np.array(list(map(moments, gates, squeezing.tolist())), complex).T
        return Response(v.real, z, v_slope.real, z_slope)

    return response
