"""A chip's covariance at given settings, and how it changes with each of them.

Settings are one vector: a squeezing for each source, a second setting for each source (its
alignment or its phase), then the angles.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from qpg_cli.optics import Floats
from qpg_cli.optics.circuit import after_loss
from qpg_cli.optics.device import Device
from qpg_cli.optics.device_circuit import DeviceCircuit
from qpg_cli.optics.device_mesh import DeviceMesh
from qpg_cli.optics.sources import Layout, ResponseOfSqueezing, exact_response

# Stands in for r = 0, where the coherence has no phase.
_FAINTEST_SQUEEZING = 1e-100


class SourceMoments(NamedTuple):
    """Each source's v and Re[z·exp(iΦ)]. Their slopes have a row for each of its two settings."""

    variance: Floats
    modulation: Floats
    variance_slopes: Floats
    modulation_slopes: Floats


@dataclass(frozen=True, eq=False)
class Chip:
    """All that is fixed about a circuit on a device."""

    layout: Layout
    kappa: Floats
    transmission: Floats
    device: Device

    @classmethod
    def of(cls, circuit: DeviceCircuit) -> "Chip":
        return cls(circuit.layout, circuit.kappa, circuit.transmission, circuit.device)

    @cached_property
    def mesh(self) -> DeviceMesh:
        return DeviceMesh(self.device, self.layout.modes)

    @cached_property
    def sources(self) -> ResponseOfSqueezing:
        return exact_response(self.layout, self.kappa, self.device.source_efficiency)

    def split(self, settings: Floats) -> tuple[Floats, Floats, Floats]:
        count = self.layout.sources
        return settings[:count], settings[count : 2 * count], settings[2 * count :]

    def aligned(self, settings: Floats) -> "Response":
        """The second setting is cos(Φ + arg z), in which a fit's usual optimum, ±1, is a bound.

        A negative squeezing stands for the opposite alignment.
        """
        squeezing, alignment, angles = self.split(settings)
        moments = self.sources(np.where(squeezing == 0, _FAINTEST_SQUEEZING, squeezing))
        reach = np.where(squeezing < 0, -1, 1) * np.abs(moments.coherence)
        reach_slope = (moments.coherence_slope * moments.coherence.conj()).real / reach
        variance_slopes = np.array([moments.variance_slope, np.zeros_like(reach)])
        slopes = np.array([reach_slope * alignment, reach])
        sources = SourceMoments(moments.variance, reach * alignment, variance_slopes, slopes)
        return Response(self, sources, angles)

    def phased(self, settings: Floats) -> "Response":
        """The second setting is Φ, the phase that the source's coherence sees."""
        squeezing, phase, angles = self.split(settings)
        moments, factor = self.sources(squeezing), np.exp(1j * phase)
        coherence = moments.coherence * factor
        variance_slopes = np.array([moments.variance_slope, np.zeros_like(phase)])
        slopes = np.array([(moments.coherence_slope * factor).real, -coherence.imag])
        sources = SourceMoments(moments.variance, coherence.real, variance_slopes, slopes)
        return Response(self, sources, angles)


@dataclass(frozen=True, eq=False)
class Tangents:
    """Setting p moves the covariance by H + Hᵀ, with H = left[p]ᵀ·right[p] of rank two."""

    left: Floats
    right: Floats

    def entries(self, correlation: Floats | None = None) -> Floats:
        """Shape (settings, entries): of the covariance from its diagonal up, or else of its
        `correlation` matrix above the diagonal, for which the frame must make each variance 1."""
        settings, _, modes = self.left.shape
        factors = np.concatenate([self.left, self.right], axis=1).transpose(1, 2, 0).copy()
        partners, skipped = factors[[2, 3, 0, 1]], int(correlation is not None)
        widening = (factors[:2] * factors[2:]).sum(axis=0)
        jacobian = rest = np.empty((modes * (modes + 1) // 2 - skipped * modes, settings))
        for row in range(modes):
            columns = slice(row + skipped, modes)
            piece, rest = rest[: modes - columns.start], rest[modes - columns.start :]
            np.einsum("kp,kjp->jp", factors[:, row], partners[:, columns], out=piece)
            if correlation is not None:
                piece -= correlation[row, columns, None] * (widening[row] + widening[columns])
        return jacobian.T


class Response:
    """The covariance by detector, with what its derivatives need."""

    def __init__(self, chip: Chip, sources: SourceMoments, angles: Floats) -> None:
        self._chip, self._sources, self._angles = chip, sources, angles
        layout, mesh = chip.layout, chip.mesh
        blocks = layout.covariance(sources.variance, sources.modulation)
        excess = mesh.excess(layout.on_modes(sources.variance), blocks)
        self._history = np.empty((len(mesh.layers), *excess.shape))
        lossless = mesh.propagate(excess, angles, self._history)
        self.covariance = after_loss(lossless, chip.transmission)

    def gradient(self, covariance_gradient: Floats) -> Floats:
        """∂L/∂(settings) from a symmetric ∂L/∂V, exactly."""
        layout, amplitude = self._chip.layout, np.sqrt(self._chip.transmission)
        outer = covariance_gradient * amplitude * amplitude[:, None]
        of_angles, of_excess = self._chip.mesh.pull_back(outer, self._angles, self._history)
        weight = np.where(layout.is_pair, 1, 0.5)
        of_variance = layout.summed(of_excess[0].diagonal()) * weight
        of_modulation = of_excess[-1][layout.first, layout.last] * np.where(layout.is_pair, 2, -1)
        of_sources = of_variance * self._sources.variance_slopes
        of_sources += of_modulation * self._sources.modulation_slopes
        return np.concatenate([of_sources.ravel(), of_angles])

    def tangents(self, frame: Floats) -> Tangents:
        """The derivatives of frame·V·frameᵀ.

        A splitter turns the moments that have reached it, and the rest of the mesh carries that
        change out. It is exact without jitter. Jitter is taken to damp the whole change evenly,
        which is near enough to steer by, since `gradient` is exact.
        """
        chip, mesh = self._chip, self._chip.mesh
        depth, damping = len(mesh.layers), math.exp(-(chip.device.phase_jitter**2) / 2)
        transfers = np.empty((depth + 1, mesh.modes, mesh.modes))
        for later, matrix in enumerate(mesh.transfers(self._angles)):
            transfers[depth - later] = matrix.T * damping ** min(later + 1, depth)
        transfers = transfers @ (frame * np.sqrt(chip.transmission)).T
        carried = self._history.sum(axis=1) @ transfers[1:]
        column, mode = mesh.positions
        left = np.stack([transfers[column + 1, mode + 1], -transfers[column + 1, mode]], axis=1)
        right = np.stack([carried[column, mode], carried[column, mode + 1]], axis=1)

        layout, sources = chip.layout, self._sources
        inputs = np.stack([transfers[0, layout.first], transfers[0, layout.last]], axis=1)
        own = sources.variance_slopes * np.where(layout.is_pair, 0.5, 0.25)
        other = sources.modulation_slopes * np.where(layout.is_pair, 0.5, -0.25)
        moved = own[..., None, None] * inputs + other[..., None, None] * inputs[:, ::-1]
        return Tangents(np.concatenate([inputs, inputs, left]), np.concatenate([*moved, right]))
