"""The one circuit type that every ansatz uses."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from qpg_cli.optics import DB_PER_UNIT_SQUEEZING, Complexes, Floats
from qpg_cli.optics.mesh import mesh_matrix
from qpg_cli.optics.sources import Layout, ResponseOfSqueezing, exact_response


@dataclass(frozen=True, eq=False)
class Ancilla:
    """Half of a squeezed pair, never measured. Its photon number n adds χ_j·n to each phase φ_j."""

    squeezing: float
    cross_kerr: Floats

    @property
    def ratio(self) -> float:
        """q in the thermal distribution P(n) = (1 − q)·qⁿ."""
        return math.tanh(self.squeezing) ** 2

    def mean_turn(self, angle_per_photon: Floats) -> Complexes:
        """The mean of exp(i·angle·n)."""
        return (1 - self.ratio) / (1 - self.ratio * np.exp(1j * angle_per_photon))


@dataclass(frozen=True, eq=False)
class Stretch:
    """A squeezer on each mode and a second mesh: with the first mesh, any real linear map."""

    squeezing: Floats
    angles: Floats


@dataclass(frozen=True, eq=False)
class Circuit:
    """In time order: squeezers, phases, Kerr gates, ancillas, mesh, stretch, loss, homodyne.

    `squeezing` has one entry a source, `angles` one a beam splitter, and the rest one a mode.
    """

    ansatz: str
    squeezing: Floats
    phases: Floats
    kappa: Floats
    angles: Floats
    transmission: Floats
    ancillas: tuple[Ancilla, ...] = ()
    stretch: Stretch | None = None

    @property
    def modes(self) -> int:
        return len(self.phases)

    @cached_property
    def layout(self) -> Layout:
        return Layout.of(self.ansatz, self.modes)

    @property
    def is_lossy(self) -> bool:
        return bool((self.transmission < 1).any())

    @property
    def is_gaussian(self) -> bool:
        return not (self.kappa.any() or self.ancillas)

    @property
    def squeezing_db(self) -> float:
        """The strongest squeezer anywhere in the circuit."""
        everywhere = [*self.squeezing, *(ancilla.squeezing for ancilla in self.ancillas)]
        if self.stretch:
            everywhere.extend(self.stretch.squeezing)
        return float(DB_PER_UNIT_SQUEEZING * np.abs(everywhere).max())

    @cached_property
    def linear_map(self) -> Floats:
        """A, shape (N, N): before loss, the outputs are A times the sources' positions."""
        matrix = mesh_matrix(self.angles, self.modes)
        if self.stretch is None:
            return matrix
        stretched = np.exp(-self.stretch.squeezing)[:, None] * matrix
        return mesh_matrix(self.stretch.angles, self.modes) @ stretched

    def source_covariance(self, response: ResponseOfSqueezing | None = None) -> Floats:
        """B, shape (N, N): the covariance of the positions that enter the mesh.

        `response` stands in for the Kerr gates' closed form.
        """
        layout = self.layout
        moments = (response or exact_response(layout, self.kappa))(self.squeezing)
        coherence = moments.coherence * np.exp(1j * layout.summed(self.phases))
        for ancilla in self.ancillas:
            coherence = coherence * ancilla.mean_turn(layout.summed(ancilla.cross_kerr))
        return layout.covariance(moments.variance, coherence.real)

    def covariance(self, response: ResponseOfSqueezing | None = None) -> Floats:
        """V, shape (N, N): the exact covariance of the homodyne samples. Their mean is zero."""
        lossless = self.linear_map @ self.source_covariance(response) @ self.linear_map.T
        return after_loss((lossless + lossless.T) / 2, self.transmission)

    def correlation(self) -> Floats:
        return correlation_of(self.covariance())


def after_loss(covariance: Floats, transmission: Floats) -> Floats:
    """The covariance of √η·x + √(1−η)·(vacuum), which holds for any state."""
    amplitude = np.sqrt(transmission)
    return covariance * np.outer(amplitude, amplitude) + np.diag(1 - transmission)


def correlation_of(covariance: Floats) -> Floats:
    """Eq. 2: C_ij = V_ij / √(V_ii·V_jj).

    >>> correlation_of(np.array([[4.0, 1.0], [1.0, 1.0]]))
    array([[1. , 0.5],
           [0.5, 1. ]])
    """
    inverse = 1 / np.sqrt(covariance.diagonal())
    correlation = covariance * (inverse[:, None] * inverse)
    correlation.flat[:: len(inverse) + 1] = 1
    return correlation
