"""Any width: independent sources, then a Gaussian channel.

The characteristic function is a product over the sources, and is always exact. Samples are exact
when each source can be drawn on its own, and the density when the outcomes are independent draws.
"""

import sys
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from qpg_cli.config.layers import NON_GAUSSIAN
from qpg_cli.families.custom import fock, hermite
from qpg_cli.families.custom.channel import gaussian_channel
from qpg_cli.families.custom.layers import Layer, first_mesh
from qpg_cli.families.custom.source_product import SourceProduct
from qpg_cli.families.custom.wigner import Source
from qpg_cli.optics import Complexes, Floats
from qpg_cli.optics.mixture import Levels, SourceMixture

LARGEST_CUTOFF = 200  # beyond it the Hermite functions underflow where they are needed
_ROUNDING = 1e-10  # of a matrix that has been through a mesh's angles and back
_AFFORDABLE_DRAWS = 10**6  # from Wigner functions


def sources_of(layers: Sequence[Layer], modes: int) -> tuple[fock.State, list[Source]]:
    """The states that enter the first mesh: together, and each at its own cutoff."""
    own = layers[: first_mesh([layer.kind for layer in layers])]
    state = fock.converged(lambda cutoff: fock.source_states(own, modes, cutoff), LARGEST_CUTOFF)
    is_gaussian = np.full(modes, True)
    for layer in own:
        for kind, _, values in layer.gates(modes):
            is_gaussian &= (values == 0) | (kind not in NON_GAUSSIAN)
    amplitudes = [fock.trimmed(row, fock.NEGLIGIBLE_OVERFLOW) for row in state.amplitudes]
    return state, list(map(Source, amplitudes, is_gaussian.tolist()))


class _Quadrature(NamedTuple):
    """One source's outcome: a Hermite series for its density, about `shift`."""

    series: Floats
    shift: float

    def log_density(self, positions: Floats, phases: Floats) -> Floats:
        terms = hermite.terms(len(self.series), positions[0] - self.shift)
        return hermite.safe_log(self.series @ terms)[None]


class Wide:
    def __init__(
        self, layers: Sequence[Layer], transmission: Floats, splitter_transmission: float = 1.0
    ) -> None:
        state, self.sources = sources_of(layers, len(transmission))
        self.cutoff, self.overflow = state.amplitudes.shape[1], float(state.overflow.max())
        self._product = SourceProduct(self.sources)
        later = layers[first_mesh([layer.kind for layer in layers]) :]
        self.channel = gaussian_channel(later, transmission, splitter_transmission)
        self.mean, self.covariance = self.channel.moments(state.amplitudes)
        # The quadrature of each source that the detectors see most of, and the one across it.
        seen = self.channel.of_x + 1j * self.channel.of_p
        self._angles = np.angle((seen**2).sum(axis=0)) / 2
        turned = seen * np.exp(-1j * self._angles)
        self._along = turned.real
        self._shows_both = np.abs(turned.imag).max(axis=0) > _ROUNDING * np.abs(seen).max(axis=0)

    @property
    def is_real(self) -> bool:
        """Whether the detectors see one quadrature of each source, as through a real mesh."""
        return not self._shows_both.any()

    def characteristic(self, frequencies: Floats) -> Complexes:
        u, v = (part.T @ frequencies.T for part in self.channel[:2])
        return self._product(u, v) * self.channel.gaussian_factor(frequencies)

    @cached_property
    def _own_noise(self) -> Floats | None:
        """The noise as a variance added to each source, if the outcomes are independent draws."""
        if not self.is_real:
            return None
        inverse = np.linalg.inv(self._along)
        noise = inverse @ self.channel.noise @ inverse.T
        is_diagonal = np.abs(noise - np.diag(noise.diagonal())).max() < _ROUNDING * (
            1 + noise.max()
        )
        return noise.diagonal().clip(0) if is_diagonal else None

    @property
    def has_density(self) -> bool:
        return self._own_noise is not None

    def mixture(self, readout: Floats) -> SourceMixture:
        """Of `readout` times the outcomes. Each source takes its part of the noise and offset."""
        assert self._own_noise is not None
        transmission = 1 / (1 + self._own_noise)
        mixing, count = self._along / np.sqrt(transmission), len(self.sources)
        shifts = np.linalg.solve(mixing, self.channel.offset)
        each = zip(self.sources, self._angles, transmission, shifts, strict=True)
        return SourceMixture(
            readout @ mixing,
            np.zeros(count),
            [_Quadrature(s.quadrature_series(angle, eta), shift) for s, angle, eta, shift in each],
            [(mode,) for mode in range(count)],
            lambda shallow, _: Levels(
                np.zeros((count, int(not shallow))), np.zeros(int(not shallow))
            ),
        )

    def log_density(self, outcomes: Floats) -> Floats:
        return self.mixture(np.eye(len(self.sources))).log_density(outcomes)

    @cached_property
    def _draws(self) -> tuple[Floats, Floats] | None:
        """A loss for each source that leaves it non-negative, and the root of the noise left over.

        Drawing from W after a loss η, and dividing by √η, uses (1 − η)/η of the channel's noise.
        """
        mixed = [self.sources[index] for index in np.flatnonzero(self._shows_both)]
        if not self.channel.noise.any() and any(source.negativity() for source in mixed):
            return None
        for is_husimi in (True, False):  # the first needs no negativity to be computed
            transmission = np.ones(len(self.sources))
            for index in np.flatnonzero(self._shows_both):
                transmission[index] = (
                    0.5 if is_husimi else self.sources[index].positive_transmission
                )
            used = sum((part * (1 / transmission - 1)) @ part.T for part in self.channel[:2])
            variances, axes = np.linalg.eigh(self.channel.noise - used)
            if variances[0] > -_ROUNDING:
                is_kept = variances > _ROUNDING
                return transmission, axes[:, is_kept] * np.sqrt(variances[is_kept])
        return None

    @property
    def can_draw(self) -> bool:
        return self._draws is not None

    @property
    def affordable_shots(self) -> int:
        return _AFFORDABLE_DRAWS // int(self._shows_both.sum()) if not self.is_real else sys.maxsize

    @cached_property
    def _source_draws(self) -> list[Callable[[int, np.random.Generator], Floats]]:
        assert self._draws is not None
        return [
            source.phase_space_draws(eta) if shows_both else source.quadrature_draws(angle)
            for source, shows_both, eta, angle in zip(
                self.sources, self._shows_both, self._draws[0], self._angles, strict=True
            )
        ]

    def draw(self, shots: int, rng: np.random.Generator) -> Floats:
        assert self._draws is not None
        noise = self._draws[1]
        drawn = [draws(shots, rng) for draws in self._source_draws]
        drawn.append(rng.standard_normal((noise.shape[1], shots)))
        of_both = np.stack(self.channel[:2], axis=-1)
        weights = [
            of_both[:, index] if shows_both else self._along[:, [index]]
            for index, shows_both in enumerate(self._shows_both)
        ]
        return np.vstack(drawn).T @ np.hstack([*weights, noise]).T + self.channel.offset
