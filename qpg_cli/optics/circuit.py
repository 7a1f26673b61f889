"""What every circuit answers. No code outside a circuit's family asks which kind it holds."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np

from qpg_cli.errors import InputError, QpgError
from qpg_cli.optics import DB_PER_UNIT_SQUEEZING, Complexes, Floats
from qpg_cli.optics.device import Device
from qpg_cli.optics.gates import NON_GAUSSIAN, SQUEEZERS, Column
from qpg_cli.optics.marginal import integrated_log_density
from qpg_cli.optics.mixture import SourceMixture
from qpg_cli.optics.normal import elliptical_log_density
from qpg_cli.optics.phase_space import PhaseSpace
from qpg_cli.optics.sampler import Sampler


class NoExactForm(QpgError):
    """The quantity cannot be written down for this circuit."""


class NoSampler(QpgError):
    """We know no efficient way to draw exact samples of this circuit."""

    exit_status = 2  # the request is refused; nothing failed


class Drive(NamedTuple):
    """A classical random level. A `drive` gate turns its mode by its value times that level.

    Each shot draws one level for all the layer's gates if it `is_shared`, and else one a gate.
    """

    levels: Floats
    probabilities: Floats
    is_shared: bool


class Circuit(ABC):
    """Sources, then a Gaussian channel, then homodyne detection of N outputs.

    Subclasses are frozen dataclasses. `transmission` is η before each detector.
    """

    ansatz: str
    transmission: Floats

    @abstractmethod
    def columns(self) -> Iterator[Column]:
        """The gates in time order."""

    @abstractmethod
    def covariance(self) -> Floats:
        """V, shape (N, N): the exact covariance of the outputs."""

    @abstractmethod
    def sampler(self) -> Sampler:
        """Of the outputs' true distribution. Raises NoSampler if there is none."""

    @abstractmethod
    def stored(self) -> dict[str, Any]:
        """The settings as JSON's numbers and arrays, which the family's `load` reads back."""

    @property
    def modes(self) -> int:
        return len(self.transmission)

    @property
    def is_lossy(self) -> bool:
        return bool((self.transmission < 1).any())

    @property
    def readout(self) -> Floats | None:
        """The matrix that makes the outputs from the detectors' values, if they differ."""
        return None

    @property
    def drives(self) -> Mapping[str, Drive]:
        """By the layer that each one drives."""
        return {}

    @cached_property
    def is_gaussian(self) -> bool:
        return not any(column.kind in NON_GAUSSIAN for column in self.columns())

    @cached_property
    def squeezing_db(self) -> float:
        """The strongest squeezer anywhere in the circuit."""
        strengths = [np.abs(c.values).max() for c in self.columns() if c.kind in SQUEEZERS]
        return float(DB_PER_UNIT_SQUEEZING * max(strengths, default=0))

    def mean(self) -> Floats:
        return np.zeros(self.modes)

    def correlation(self) -> Floats:
        return correlation_of(self.covariance())

    def log_density(self, outcomes: Floats) -> Floats:
        """log p(x) for each row x, shape (rows, N). A NaN is an output that was not observed."""
        if self.is_gaussian:
            factor = np.asarray(np.linalg.cholesky(self.covariance()), float)
            return elliptical_log_density(outcomes - self.mean(), factor)
        if (mixture := self.source_mixture()).noise.any():
            raise NoExactForm(
                "Loss after Kerr gates adds noise that couples the sources, so the density is an "
                "integral over all modes with no exact form. Its samples are still exact."
            )
        return integrated_log_density(mixture.log_density, outcomes, self.mean(), self.covariance())

    def source_mixture(self) -> SourceMixture:
        raise NoExactForm("This circuit's outputs are no linear map of independent sources.")

    def characteristic(self, frequencies: Floats) -> Complexes:
        """E[exp(i·k·x)] for each row k."""
        raise NoExactForm("This circuit has no characteristic function in closed form.")

    def fock_states(self, layer: str) -> Sequence[Complexes]:
        """The amplitudes after this layer, of independent groups of modes with an axis a mode.

        Explanations ask only where second moments have no closed form, as after two Kerr gates.
        """
        raise NoExactForm(f"The state after this circuit's layer {layer!r} has no closed form.")

    def skewness(self) -> Floats:
        """Of each output."""
        if self.is_gaussian or not any(c.kind.startswith("displace") for c in self.columns()):
            return np.zeros(self.modes)  # every other gate keeps the symmetry x → −x
        raise NoExactForm("This circuit has no third moments in closed form.")

    def excess_kurtosis(self) -> Floats:
        """Of each output."""
        if self.is_gaussian:
            return np.zeros(self.modes)
        raise NoExactForm("This circuit has no fourth moments in closed form.")

    def phase_space(self) -> PhaseSpace | None:
        """The sources' Wigner functions and negativity, if each is one mode's pure state."""
        return None

    def after_each_layer(self) -> list[tuple[str, "Circuit"]]:
        """By layer, the circuit that ends there, if those have a `characteristic`."""
        return []

    def with_transmission(self, transmission: Floats) -> Self:
        return replace(self, transmission=transmission)  # type: ignore[type-var]

    def as_set(self) -> "Circuit":
        """The settings to dial. They differ where calibration has found errors to make up for."""
        return self

    def on_device(self, device: Device, most_squeezing: float = np.inf) -> "Circuit":
        """The same settings on this device, with any stronger squeezer cut to `most_squeezing`."""
        raise InputError(
            f"This {self.ansatz} circuit cannot be put on a device after training. "
            "--transmission still applies loss before its detectors."
        )


def check_counts(**expected: tuple[Floats, int]) -> None:
    """Each setting, and how many values it must have. A circuit that cannot exist is not made."""
    for name, (values, count) in expected.items():
        if np.shape(values) != (count,):
            raise ValueError(f"{name} must hold {count} numbers, and has shape {np.shape(values)}")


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
