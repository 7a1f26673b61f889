"""A Kerr gate as a finite sum of phase rotations: K(κ) ≈ Σ c_m·R(x_m), Eq. 5."""

from dataclasses import dataclass

import numpy as np

from qpg_cli.errors import InputError
from qpg_cli.optics import Complexes, Floats


@dataclass(frozen=True, eq=False)
class Rule:
    """Nodes in equal panels: `weights[p, j]` belongs to the node p·`spacing` + `offsets[j]`."""

    spacing: float
    offsets: Floats
    weights: Complexes

    @property
    def branches(self) -> int:
        return self.weights.size

    @property
    def nodes(self) -> Floats:
        return self.spacing * np.arange(len(self.weights))[:, None] + self.offsets

    def phases(self, photons: np.ndarray) -> Complexes:
        """s(n) = Σ c_m·exp(i·x_m·n), the rule's stand-in for exp(iκn²)."""
        within = np.exp(1j * np.outer(photons, self.offsets)) @ self.weights.T
        starts = self.spacing * np.arange(len(self.weights))
        return (within * np.exp(1j * np.outer(photons, starts))).sum(axis=1)


_NO_GATE = Rule(0.0, np.zeros(1), np.ones((1, 1), complex))
# Far below rounding at any photon number, and Eq. 4 divides by κ.
_NEGLIGIBLE = 1e-30
# Collocation must follow the phase around its stationary point. At this many radians from there
# to the panel's edge, the error is already 50 times that of an even number of panels.
_RADIANS_A_NODE = 4


def fourier_rule(kappa: float, nodes: int) -> Rule:
    """Equally spaced nodes, weighted by the Fourier transform of exp(iκn²): exact for n < `nodes`.

    >>> bool(np.isclose(fourier_rule(0.6, 9).phases(np.array([8]))[0], np.exp(0.6j * 64)))
    True
    """
    if not kappa:
        return _NO_GATE
    weights = np.fft.fft(np.exp(1j * kappa * np.arange(nodes) ** 2), norm="forward")
    return Rule(2 * np.pi / nodes, np.zeros(1), weights[:, None])


def levin_rule(
    kappa: float, panels: int, nodes: int, window: float, limits: tuple[float, float]
) -> Rule:
    """Appendix B: Levin collocation of Eq. 4, damped by exp(−window·x²), with `nodes` a panel.

    If p′ + i·g′·p = f on a panel, then ∫ f·exp(ig) is the change in p·exp(ig) across it. Here
    g = −x²/4κ, and solving for p at Chebyshev points makes the integral linear in f.

    >>> rule = levin_rule(0.1, 200, 16, 5e-4, (-100, 100))
    >>> bool(abs(rule.phases(np.array([8]))[0] - np.exp(0.1j * 64)) < 1.3e-3)
    True
    """
    if abs(kappa) < _NEGLIGIBLE:
        return _NO_GATE
    width = (limits[1] - limits[0]) / panels
    points, derivative = _chebyshev(nodes)
    offsets = limits[0] + width * (points + 1) / 2
    x = width * np.arange(panels)[:, None] + offsets
    collocation = derivative * (2 / width) - (0.5j / kappa) * x[:, :, None] * np.eye(nodes)
    # The system is all but singular wherever exp(−ig) itself is close to a polynomial. NumPy's
    # default cut-off would let rounding errors of 1e-4 through; ours needs rows of equal size.
    sizes = np.abs(collocation).max(axis=2)
    solution = np.linalg.pinv(collocation / sizes[:, :, None], rtol=1e-10) / sizes[:, None, :]
    at_ends = np.exp(-0.25j * x[:, [0, -1]] ** 2 / kappa)
    weights = at_ends[:, 1:] * solution[:, -1] - at_ends[:, :1] * solution[:, 0]
    weights *= np.sqrt(0.25j / (np.pi * kappa)) * np.exp(-window * x**2)
    if abs(weights.sum()) < _NEGLIGIBLE:
        raise InputError(
            f"A Levin window of {window:g} damps every node within {list(limits)} to zero. "
            "Lower the window, narrow the limits or add panels."
        )
    from_edge = min(-limits[0] % width, limits[0] % width)
    if from_edge**2 / (4 * abs(kappa)) > _RADIANS_A_NODE * nodes:
        raise InputError(
            f"At κ = {kappa:g}, Levin's rule fails unless x = 0 is on a panel's edge, and {panels} "
            f"panels on {list(limits)} put it inside one. Use an even number of panels and "
            "symmetric limits."
        )
    return Rule(width, offsets, weights)


def _chebyshev(count: int) -> tuple[Floats, Floats]:
    """Rising Chebyshev points from −1 to 1, and the matrix that differentiates through them."""
    points = np.polynomial.chebyshev.chebpts2(count)
    barycentric = (-1.0) ** np.arange(count)
    barycentric[[0, -1]] /= 2
    derivative = barycentric / barycentric[:, None] / (points[:, None] - points + np.eye(count))
    return points, derivative - np.diag(derivative.sum(axis=1))
