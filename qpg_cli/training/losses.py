"""Distances between a generated and a target correlation matrix, with their gradients."""

from typing import Protocol

import numpy as np

from qpg_cli.optics import Floats


class Loss(Protocol):
    def value(self, generated: Floats) -> float: ...

    def value_and_gradient(self, generated: Floats) -> tuple[float, Floats]: ...


class MeanSquaredError:
    """MSE_full: the mean over all N² entries."""

    def __init__(self, target: Floats) -> None:
        self._target = target

    def value(self, generated: Floats) -> float:
        residual = generated - self._target
        return float(np.vdot(residual, residual)) / residual.size

    def value_and_gradient(self, generated: Floats) -> tuple[float, Floats]:
        return self.value(generated), (generated - self._target) * (2 / generated.size)


class MaximumMeanDiscrepancy:
    """Eq. 7 between the rows of the two matrices, with k(u, v) = exp(−γ‖u − v‖²).

    >>> loss = MaximumMeanDiscrepancy(np.eye(2), gamma=1.0)
    >>> round(loss.value(np.ones((2, 2))), 4)  # 1 + (1 + e⁻²)/2 − 2e⁻¹
    0.8319
    """

    def __init__(self, target: Floats, gamma: float) -> None:
        modes = len(target)
        self._gamma = gamma
        self._rows = np.vstack([target, target])  # the generated rows, then the target's
        self._weights = np.repeat([1.0, -2.0], modes) / modes**2
        self._constant = float(self._kernel(target)[:, modes:].mean())

    def _kernel(self, generated: Floats) -> Floats:
        self._rows[: len(generated)] = generated
        norms = np.vecdot(self._rows, self._rows)
        exponent = 2 * generated @ self._rows.T - norms - norms[: len(generated), None]
        return np.exp(self._gamma * exponent)

    def value(self, generated: Floats) -> float:
        return float((self._kernel(generated) @ self._weights).sum()) + self._constant

    def value_and_gradient(self, generated: Floats) -> tuple[float, Floats]:
        terms = self._kernel(generated) * self._weights
        value = float(terms.sum()) + self._constant
        terms[:, : len(generated)] *= 2  # a generated row stands on both sides of these terms
        pull = terms @ self._rows - terms.sum(axis=1, keepdims=True) * generated
        return value, 2 * self._gamma * pull


def lossless_covariance_gradient(
    gradient: Floats, covariance: Floats, correlation: Floats, transmission: Floats
) -> Floats:
    """Carry ∂L/∂C back through Eq. 2 and the loss channel. The result is symmetric."""
    symmetric = (gradient + gradient.T) / 2
    symmetric.flat[:: len(symmetric) + 1] -= np.vecdot(symmetric, correlation)
    gain = np.sqrt(transmission / covariance.diagonal())
    return symmetric * (gain[:, None] * gain)
