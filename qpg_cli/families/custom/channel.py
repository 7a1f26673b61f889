"""The Gaussian channel from the sources to the detectors."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from qpg_cli.config.layers import MESHES
from qpg_cli.families.custom import wigner
from qpg_cli.families.custom.arrays import NUMPY, Array, Arrays
from qpg_cli.families.custom.layers import Layer
from qpg_cli.optics import Floats


class Channel(NamedTuple):
    """Outcomes are `of_x`·x + `of_p`·p + `offset`, plus normal noise of covariance `noise`."""

    of_x: Array
    of_p: Array
    offset: Array
    noise: Array

    def moments(self, amplitudes: Array, arrays: Arrays = NUMPY) -> tuple[Array, Array]:
        """The outcomes' mean and covariance, for sources of shape (N, C)."""
        x, p, xx, pp, xp = wigner.quadrature_moments(amplitudes, arrays)
        covariance = (self.of_x * xx + self.of_p * xp) @ self.of_x.T + self.noise
        covariance = covariance + (self.of_x * xp + self.of_p * pp) @ self.of_p.T
        return self.of_x @ x + self.of_p @ p + self.offset, (covariance + covariance.T) / 2

    def gaussian_factor(self, frequencies: Array, arrays: Arrays = NUMPY) -> Array:
        """What the offset and the noise multiply the sources' characteristic functions by."""
        variance = ((frequencies @ self.noise) * frequencies).sum(axis=1)
        return arrays.xp.exp(1j * (frequencies @ self.offset) - variance / 2)


def gaussian_channel(
    layers: Sequence[Layer],
    transmission: Floats,
    splitter_transmission: float = 1.0,
    arrays: Arrays = NUMPY,
) -> Channel:
    """Gaussian layers and then loss. The outcomes are 2·Re(M·a), and M is traced backwards."""
    xp, modes = arrays.xp, len(transmission)
    matrix = xp.diag(np.sqrt(transmission) + 0j)
    offset, noise = xp.zeros(modes), xp.diag(1 - transmission)
    for layer in reversed(layers):
        values = layer.settings
        if layer.kind in MESHES:
            after, matrix = matrix, matrix @ layer.transfer(modes, splitter_transmission, arrays)
            if splitter_transmission < 1:
                noise = noise + (after @ after.conj().T - matrix @ matrix.conj().T).real
        elif layer.kind == "phase":
            matrix = matrix * xp.exp(1j * values)
        elif layer.kind == "squeeze":
            matrix = matrix.real * xp.exp(-values) + 1j * matrix.imag * xp.exp(values)
        else:
            offset = offset + matrix.real @ values[:modes] - matrix.imag @ values[modes:]
    return Channel(matrix.real, -matrix.imag, offset, noise)
