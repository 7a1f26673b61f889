"""What stands before the linear map: a squeezed, displaced source a mode, under a shared drive.

Given the drive's level the sources are independent, and source j has been turned by a phase θ_j.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from qpg_cli.families.driven.ancillas import Ancillas
from qpg_cli.families.driven.modulators import SharedDrives
from qpg_cli.optics import Complexes, Floats
from qpg_cli.optics.circuit import Drive
from qpg_cli.optics.gates import Column, on_each_mode
from qpg_cli.optics.mixture import Levels, Source, SourceMixture

_MOMENTS = 4
# Levels this many nats under the likeliest leave no trace in a fourth moment.
_DEEPEST = 36.0


@dataclass(frozen=True, eq=False)
class DrivenSources(ABC):
    """In time order: squeezing, a displacement in p, a fixed phase, the source's own tail, drive.

    A turn moves a displaced source's mean as it widens it, so wild days lean one way.
    """

    squeezing: Floats
    displacement: Floats
    phases: Floats
    shared: SharedDrives | Ancillas

    @abstractmethod
    def raw_moments(self, phases: Floats) -> Floats:
        """⟨y⟩ … ⟨y⁴⟩ of each source at each of these values of θ, shape (4, N, phases)."""

    @abstractmethod
    def log_table(self, positions: Floats, phases: Floats) -> Floats:
        """log p_j(y | θ) on a grid that all sources share, shape (N, phases, positions)."""

    @abstractmethod
    def densities(self) -> Sequence[Source]:
        """Each source's density given its θ."""

    @abstractmethod
    def draw(self, shots: int, rng: np.random.Generator) -> Floats:
        """Positions of shape (shots, N), in no order."""

    @abstractmethod
    def attenuated(self, transmission: Floats) -> "DrivenSources":
        """These sources behind a loss. Raises NoExactForm if they are then of another kind."""

    @property
    def modes(self) -> int:
        return len(self.phases)

    @property
    def drives(self) -> dict[str, Drive]:
        return self.shared.drives

    def columns(self) -> Iterator[Column]:
        yield from on_each_mode("squeezers", "squeeze", self.squeezing)
        yield from self._loss_columns()
        yield from on_each_mode("displacements", "displace_p", self.displacement, idle=0)
        yield from on_each_mode("phases", "phase", self.phases)
        yield from self._tail_columns()
        yield from self.shared.columns()

    def _loss_columns(self) -> Iterator[Column]:
        return iter(())

    @abstractmethod
    def _tail_columns(self) -> Iterator[Column]: ...

    def levels(self, shallow: float = 0.0, deep: float = _DEEPEST) -> Levels:
        """θ at the levels that are from `shallow` up to `deep` nats under the likeliest."""
        driven, log_probabilities = self.shared.levels(shallow, deep)
        return Levels(self.phases[:, None] + driven, log_probabilities)

    @cached_property
    def harmonics(self) -> Complexes:
        """h, shape (4, N, 5), with ⟨yⁿ | θ⟩ = Re Σ_k h[n − 1, j, k]·exp(ikθ)."""
        count = 2 * _MOMENTS + 1
        found = np.fft.rfft(self.raw_moments(2 * np.pi * np.arange(count) / count)) / count
        found[..., 1:] *= 2
        return found

    @cached_property
    def _first_moments(self) -> Floats:
        rotations = [np.exp(1j * k * self.phases) * self.shared.mean_rotation(k) for k in range(3)]
        return np.einsum("njk,kj->nj", self.harmonics[:2, :, :3], rotations).real

    @property
    def means(self) -> Floats:
        return np.where(self.displacement != 0, self._first_moments[0], 0)

    @property
    def variances(self) -> Floats:
        return self._first_moments[1] - self.means**2

    @cached_property
    def correlation(self) -> Floats:
        """Displaced sources are a little correlated: the shared drive moves all their means."""
        if not self.displacement.any():
            return np.eye(self.modes)
        phases, log_probabilities = self.levels()
        shifts = (self.harmonics[0, :, 1:2] * np.exp(1j * phases)).real - self.means[:, None]
        shifts *= np.exp(log_probabilities / 2) / np.sqrt(self.variances)[:, None]
        correlation = shifts @ shifts.T
        np.fill_diagonal(correlation, 1)
        return correlation

    @property
    def covariance(self) -> Floats:
        deviations = np.sqrt(self.variances)
        return self.correlation * np.outer(deviations, deviations)

    def cumulants(self, matrix: Floats) -> Floats:
        """The third and fourth of each entry of `matrix`·y. Given the level, the sources' add."""
        phases, log_probabilities = self.levels()
        turns = np.exp(1j * phases)
        m1, m2, m3, m4 = (
            np.polynomial.polynomial.polyval(turns, harmonic.T[..., None], tensor=False).real
            for harmonic in self.harmonics
        )
        shift = matrix @ (m1 - self.means[:, None])
        second = matrix**2 @ (m2 - m1**2)
        third = matrix**3 @ (m3 - 3 * m2 * m1 + 2 * m1**3)
        fourth = matrix**4 @ (m4 - 4 * m3 * m1 - 3 * m2**2 + 12 * m2 * m1**2 - 6 * m1**4)
        fourth += 3 * second**2 + 4 * third * shift + 6 * second * shift**2 + shift**4
        third += 3 * second * shift + shift**3
        cumulants = np.array([third, fourth]) @ np.exp(log_probabilities)
        cumulants[1] -= 3 * np.vecdot(matrix @ self.covariance, matrix) ** 2
        return cumulants

    def cut(self, most: float) -> Self:
        """With no squeezer above r = `most`. A displacement keeps its share of the width."""
        if isinstance(shared := self.shared, Ancillas):
            shared = replace(shared, squeezing=np.minimum(shared.squeezing, most))
        squeezing = np.minimum(self.squeezing, most)
        displacement = self.displacement * np.exp(squeezing - self.squeezing)
        return replace(self, squeezing=squeezing, displacement=displacement, shared=shared)

    def mixture(self, matrix: Floats, noise: Floats) -> SourceMixture:
        modes = [(mode,) for mode in range(self.modes)]
        return SourceMixture(matrix, noise, self.densities(), modes, self.levels)

    def log_density(self, positions: Floats) -> Floats:
        """Of each row of positions, shape (rows, N)."""
        return self.mixture(np.eye(self.modes), np.zeros(self.modes)).log_density(positions)
