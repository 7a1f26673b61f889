"""The squared correlation residuals of a chip, as a least-squares problem."""

from functools import cache

import numpy as np

from qpg_cli.optics import Floats
from qpg_cli.optics.circuit import correlation_of
from qpg_cli.training.device.response import Response
from qpg_cli.training.losses import lossless_covariance_gradient


@cache
def couples(modes: int) -> tuple[np.ndarray, np.ndarray]:
    """The rows and columns of the entries above the diagonal."""
    rows, columns = np.triu_indices(modes, 1)
    return rows, columns


class CorrelationTrial:
    """`cost` is the sum of the squared residuals above the diagonal: MSE_full·N²/2."""

    def __init__(self, response: Response, target: Floats) -> None:
        self._response = response
        self.correlation = correlation_of(response.covariance)
        self._residual = self.correlation - target
        self.cost = float(np.vdot(self._residual, self._residual)) / 2

    def gradient(self) -> Floats:
        covariance, lossless = self._response.covariance, np.ones(len(self.correlation))
        return self._response.gradient(
            lossless_covariance_gradient(self._residual, covariance, self.correlation, lossless)
        )

    def curvature(self) -> Floats:
        jacobian = self.jacobian()
        return jacobian @ jacobian.T

    def jacobian(self) -> Floats:
        """Shape (settings, couples)."""
        tangents = self._response.tangents(np.diag(self._response.covariance.diagonal() ** -0.5))
        return tangents.entries(self.correlation)
