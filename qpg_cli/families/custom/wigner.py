"""One source in phase space: its Wigner function, its negativity, and draws from it."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np

from qpg_cli.families.custom import hermite
from qpg_cli.families.custom.arrays import NUMPY, Array, Arrays, by_parts
from qpg_cli.optics import Complexes, Floats
from qpg_cli.optics.ladder import lowered

Draws = Callable[[int, np.random.Generator], Floats]

# With less negativity than this, a billion draws differ from the true ones in about one.
NEGLIGIBLE_NEGATIVITY = 1e-9
_TRANSMISSION_STEP = 0.01
_NEGLIGIBLE_TERM = 1e-13
_GRID_STEP = 0.08  # the finest fringe of 200 photons is 0.22 long


@lru_cache(4)
def _at_nodes(cutoff: int) -> Floats:
    """h_n(x + v) on the grid of quadrature nodes, shape (cutoff, nodes²)."""
    nodes = hermite.quadrature(2 * cutoff - 1)[0]
    return hermite.wavefunctions(cutoff, np.add.outer(nodes, nodes).ravel())


def wigner_series(amplitudes: Array, arrays: Arrays = NUMPY) -> Array:
    """w, shape (..., K, K), with W(x, p) = Σ w_mn·g_m(x)·g_n(p), for states of shape (..., C).

    W is the Fourier transform in v of conj ψ(x − v)·ψ(x + v), which turns g_n by (−i)ⁿ. The real
    part of that product is even in v and the imaginary part odd, so their sum holds both.
    """
    cutoff = amplitudes.shape[-1]
    count = 2 * cutoff - 1
    ahead = by_parts(lambda part: part @ _at_nodes(cutoff), amplitudes)
    ahead = ahead.reshape(*amplitudes.shape[:-1], count, count)
    product = ahead[..., ::-1].conj() * ahead
    to_series, turns = hermite.quadrature(count)[1], hermite.quarter_turns(count)
    in_momentum = to_series.T * (turns.real + turns.imag) / hermite.ROOT_TWO_PI
    return to_series @ ((product.real + product.imag) @ in_momentum)


def characteristic(series: Array, u: Array, v: Array, arrays: Arrays = NUMPY) -> Array:
    """⟨exp(i·(u·x + v·p))⟩ = 2π·Σ w_mn·iᵐ⁺ⁿ·g_m(u)·g_n(v), for u and v of shape (N, rows)."""
    xp, count = arrays.xp, series.shape[-1]
    turns = hermite.quarter_turns(count)
    signed = series * (2 * math.pi * np.outer(turns.real + turns.imag, turns.real + turns.imag))
    of_u, of_v = (xp.moveaxis(hermite.terms(count, each, arrays), 0, 1) for each in (u, v))
    # What is left of iᵐ is 1 for even m and i for odd m.
    even, odd = (xp.swapaxes(signed[:, m::2], 1, 2) @ of_u[:, m::2] for m in (0, 1))
    is_odd = (np.arange(count) % 2 == 1)[:, None]
    real = (xp.where(is_odd, -odd, even) * of_v).sum(axis=1)
    return real + 1j * (xp.where(is_odd, even, odd) * of_v).sum(axis=1)


def quadrature_moments(amplitudes: Array, arrays: Arrays = NUMPY) -> tuple[Array, ...]:
    """Each source's ⟨x⟩, ⟨p⟩, Var x, Var p and Cov(x, p), for states of shape (N, C)."""
    once = lowered(amplitudes, -1, arrays.xp)
    mean = (amplitudes.conj() * once).sum(axis=-1)
    pairing = (amplitudes.conj() * lowered(once, -1, arrays.xp)).sum(axis=-1) - mean**2
    spread = 1 + 2 * ((once.conj() * once).sum(axis=-1) - mean.conj() * mean).real
    x_variance, p_variance = spread + 2 * pairing.real, spread - 2 * pairing.real
    return 2 * mean.real, 2 * mean.imag, x_variance, p_variance, 2 * pairing.imag


@dataclass(frozen=True, eq=False)
class Source:
    """One mode's pure state, as its amplitudes of 0, 1, 2, … photons."""

    amplitudes: Complexes
    is_gaussian: bool  # then any negativity in the series is the cutoff's

    @cached_property
    def series(self) -> Floats:
        return wigner_series(self.amplitudes)

    @property
    def photons(self) -> float:
        return float(np.abs(self.amplitudes) ** 2 @ np.arange(len(self.amplitudes)))

    def wigner(self, x: Floats, p: Floats, transmission: float = 1.0) -> Floats:
        """W after loss, shape (len(x), len(p)). It integrates to 1."""
        series = self._after_loss(transmission)
        return hermite.terms(len(series), x).T @ series @ hermite.terms(len(series), p)

    def characteristic_table(self, frequencies: Floats) -> Complexes:
        """`characteristic` at every pair (u, v) of these."""
        count = len(self.series)
        turned = hermite.quarter_turns(count)[:, None] * hermite.terms(count, frequencies)
        return 2 * math.pi * turned.T @ by_parts(self.series.__matmul__, turned)

    def negativity(self, transmission: float = 1.0) -> float:
        """The volume of W below zero, after loss."""
        if self.is_gaussian:
            return 0.0
        reach = math.sqrt(4 * transmission * len(self.amplitudes)) + 4
        grid = np.arange(-reach, reach, _GRID_STEP, dtype=np.float64)
        volume = -np.minimum(self.wigner(grid, grid, transmission), 0).sum() * _GRID_STEP**2
        return float(volume) if volume > NEGLIGIBLE_NEGATIVITY else 0.0

    @cached_property
    def positive_transmission(self) -> float:
        """The transmission at and below which the negativity is negligible.

        At ½ any Wigner function has become a Husimi function, which is never negative. The last
        patches are too small for the grid, so the result is one step below where they are lost.
        """
        if not self.negativity():
            return 1.0
        low, high = round(0.5 / _TRANSMISSION_STEP) + 1, round(1 / _TRANSMISSION_STEP)
        middle = low + 1  # where most strong gates end
        while high - low > 1:
            is_negative = self.negativity(middle * _TRANSMISSION_STEP)
            low, high = (low, middle) if is_negative else (middle, high)
            middle = (low + high) // 2
        return round((low - 1) * _TRANSMISSION_STEP, 6)

    def quadrature_series(self, angle: float, transmission: float = 1.0) -> Floats:
        """The series of the density of x·cos(angle) + p·sin(angle), after loss."""
        turned = self.amplitudes * np.exp(-1j * angle * np.arange(len(self.amplitudes)))
        return hermite.density_series(turned, np.array([transmission]))

    def quadrature_draws(self, angle: float) -> Draws:
        """Of shape (1, shots)."""
        table = hermite.quantile_table(self.quadrature_series(angle))
        return lambda shots, rng: table(rng.random((1, shots)))

    def phase_space_draws(self, transmission: float) -> Draws:
        """(x, p)/√η, shape (2, shots), from W after a loss that leaves it non-negative."""
        series = self._after_loss(transmission, NEGLIGIBLE_NEGATIVITY)
        table = hermite.quantile_table(series @ hermite.integrals(len(series)))

        def draws(shots: int, rng: np.random.Generator) -> Floats:
            x = table(rng.random(shots))
            p = hermite.quantiles(series.T @ hermite.terms(len(series), x), rng.random(shots))
            return np.array([x, p]) / math.sqrt(transmission)

        return draws

    def _after_loss(self, transmission: float, negligible: float = _NEGLIGIBLE_TERM) -> Floats:
        if transmission == 1:
            return self.series
        loss = hermite.loss_matrix(len(self.series), transmission)
        series = loss @ self.series @ loss.T
        count = np.argwhere(np.abs(series) > negligible).max() + 1
        return series[:count, :count]
