"""Homodyne shots of Gaussian sources behind a mesh whose phases are drawn anew for each shot.

Given its phases a shot's state is Gaussian, so a draw of its Wigner function, x + ip on each mode,
can be carried through the gates one by one.
"""

import math
from dataclasses import dataclass

import numpy as np

from qpg_cli.optics import Complexes, Floats
from qpg_cli.optics.device_mesh import DeviceMesh
from qpg_cli.optics.sources import Sources

# So many amplitudes at a time stay in the processor's cache.
_PIECE_VALUES = 2**14


@dataclass(frozen=True, eq=False)
class JitteredShots:
    sources: Sources
    mesh: DeviceMesh
    angles: Floats

    def draw(self, shots: int, rng: np.random.Generator) -> Floats:
        """Positions of shape (shots, N), by mode."""
        positions = np.empty((shots, self.mesh.modes))
        rows = max(_PIECE_VALUES // self.mesh.modes, 1)
        for start in range(0, shots, rows):
            piece = positions[start : start + rows]
            piece[:] = self._through_mesh(self._emitted(len(piece), rng), rng).real.T
        return positions

    def _emitted(self, shots: int, rng: np.random.Generator) -> Complexes:
        sources, layout = self.sources, self.sources.layout
        vacuum, partner = _vacuum((layout.modes, shots), rng), np.arange(layout.modes)
        partner[layout.first], partner[layout.last] = layout.last, layout.first
        squeezing = layout.on_modes(sources.squeezing * np.where(layout.is_pair, 1, -1))[:, None]
        light = np.cosh(squeezing) * vacuum + np.sinh(squeezing) * vacuum[partner].conj()
        _attenuate(light, sources.efficiency, rng)
        return light * np.exp(1j * sources.phases)[:, None]

    def _through_mesh(self, light: Complexes, rng: np.random.Generator) -> Complexes:
        device, factors = self.mesh.device, np.empty_like(light)
        cos, sin = np.cos(self.angles)[:, None, None], np.sin(self.angles)[:, None, None]
        rotations = np.block([[cos, -sin], [sin, cos]])
        for first, span in self.mesh.layers:
            split = light[first : first + 2 * (span.stop - span.start)]
            quadratures = split.view(float).reshape(-1, 2, 2 * light.shape[1])
            quadratures[:] = rotations[span] @ quadratures
            _attenuate(split, device.splitter_transmission, rng)
            phases = device.phase_jitter * rng.standard_normal(light.shape)
            np.cos(phases, out=factors.real)
            np.sin(phases, out=factors.imag)
            light *= factors
        return light


def _vacuum(shape: tuple[int, ...], rng: np.random.Generator) -> Complexes:
    return rng.standard_normal((*shape, 2)).view(complex)[..., 0]


def _attenuate(light: Complexes, transmission: float, rng: np.random.Generator) -> None:
    if transmission < 1:
        light *= math.sqrt(transmission)
        light += math.sqrt(1 - transmission) * _vacuum(light.shape, rng)
