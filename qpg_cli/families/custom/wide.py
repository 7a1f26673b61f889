"""Any width: independent sources, then a Gaussian channel.

The characteristic function is a product over the sources, and is always exact. Samples are exact
when each source can be drawn on its own, and the density when the outcomes are independent draws.
"""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from qpg_cli.families.custom import fock, hermite, wigner
from qpg_cli.families.custom.channel import gaussian_channel
from qpg_cli.families.custom.layers import Layer, first_mesh
from qpg_cli.families.custom.wigner import Source
from qpg_cli.optics import Complexes, Floats

LARGEST_CUTOFF = 200  # beyond it the Hermite functions underflow where they are needed
_ROUNDING = 1e-10  # of a matrix that has been through a mesh's angles and back
_BLOCK_ROWS = 4096  # keeps a block's Hermite functions in the processor's cache
_TABLE_CELLS = 2**15  # a tabulated distribution function is then right to 1e-7


def sources_of(layers: Sequence[Layer], modes: int) -> tuple[fock.State, list[Source]]:
    """The states that enter the first mesh: together, and each at its own cutoff."""
    own = layers[: first_mesh([layer.kind for layer in layers])]
    state = fock.converged(lambda cutoff: fock.source_states(own, modes, cutoff), LARGEST_CUTOFF)
    return state, [Source(fock.trimmed(row, fock.NEGLIGIBLE_OVERFLOW)) for row in state.amplitudes]


class Wide:
    def __init__(
        self, layers: Sequence[Layer], transmission: Floats, splitter_transmission: float = 1.0
    ) -> None:
        state, self.sources = sources_of(layers, len(transmission))
        self.cutoff, self.overflow = state.amplitudes.shape[1], float(state.overflow.max())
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
        found = self.channel.gaussian_factor(frequencies)
        for start in range(0, len(found), _BLOCK_ROWS):
            rows = slice(start, start + _BLOCK_ROWS)
            u, v = (frequencies[rows] @ part for part in self.channel[:2])
            for index, source in enumerate(self.sources):
                found[rows] *= wigner.characteristic(
                    source.series[None], u[None, :, index], v[None, :, index]
                )[0]
        return found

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

    def log_density(self, outcomes: Floats) -> Floats:
        assert self._own_noise is not None
        transmission = 1 / (1 + self._own_noise)
        mixing = self._along / np.sqrt(transmission)
        positions = np.linalg.solve(mixing, (outcomes - self.channel.offset).T)
        found = np.full(len(outcomes), -np.linalg.slogdet(mixing)[1])
        for index, source in enumerate(self.sources):
            series = source.quadrature_series(self._angles[index], transmission[index])
            found += hermite.safe_log(series @ hermite.terms(len(series), positions[index]))
        return found

    @cached_property
    def _draws(self) -> tuple[Floats, Floats] | None:
        """A loss for each source that leaves it non-negative, and the root of the noise left over.

        Drawing from W after a loss η, and dividing by √η, uses (1 − η)/η of the channel's noise.
        """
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

    @cached_property
    def _tables(self) -> dict[int, tuple[Floats, Floats]]:
        """The distribution function of each source that shows one quadrature."""
        tables = {}
        for index in np.flatnonzero(~self._shows_both).tolist():
            series = self.sources[index].quadrature_series(self._angles[index])
            edges = np.linspace(-1, 1, _TABLE_CELLS + 1) * hermite.reach(len(series))
            tables[index] = hermite.distribution(series, edges), edges
        return tables

    def draw(self, shots: int, rng: np.random.Generator) -> Floats:
        assert self._draws is not None
        transmission, noise = self._draws
        along, x, p = np.zeros((3, len(self.sources), shots))
        for index, source in enumerate(self.sources):
            if index in self._tables:
                along[index] = np.interp(rng.random(shots), *self._tables[index])
                continue
            x[index], p[index] = source.draw(transmission[index], shots, rng)
        outcomes = along.T @ self._along.T + self.channel.offset
        if not self.is_real:
            gain = 1 / np.sqrt(transmission)
            outcomes += x.T @ (self.channel.of_x * gain).T + p.T @ (self.channel.of_p * gain).T
        return outcomes + rng.standard_normal((shots, noise.shape[1])) @ noise.T
