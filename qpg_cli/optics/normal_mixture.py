"""A displaced squeezed state under a random phase: its position is a mixture of normals.

A phase θ turns x into x·cos θ − p·sin θ. So a state with the variances `narrow` in x and `wide`
in p, displaced by d in p, has the mean −d·sin θ and the variance narrow + (wide − narrow)·sin²θ.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from qpg_cli.optics import Floats

# Squares of positions must stay finite, even when they are summed.
FARTHEST = 1e100
# exp is slow where it underflows, and this share of a sum is lost in rounding.
_LEAST_LOG_SHARE = -50.0


class Components(NamedTuple):
    """The last axis of `means` and `variances` runs over the normals, as `weights` does."""

    weights: Floats
    means: Floats
    variances: Floats

    def quadratics(self) -> Floats:
        """Each weighted normal's log density, as its coefficients of 1, y and y² on a new axis."""
        weights, means, variances = self
        constant = np.log(weights) - (np.log(2 * np.pi * variances) + means**2 / variances) / 2
        return np.stack([constant, means / variances, -0.5 / variances], axis=-1)


def turned(
    narrow: Floats, wide: Floats, displacement: Floats, phases: Floats, weights: Floats
) -> Components:
    """The mixture over the last axis of `phases`."""
    sine = np.sin(phases)
    return Components(weights, -displacement * sine, narrow + (wide - narrow) * sine**2)


def mixture_log_density(quadratics: np.ndarray, positions: Floats) -> Floats:
    """Shape (…, mixtures, points), from (…, mixtures, normals, 3) and positions (…, points)."""
    positions = positions.clip(-FARTHEST, FARTHEST)
    powers = np.stack([np.ones_like(positions), positions, positions**2], axis=-2)
    return log_sum(np.moveaxis(quadratics, -2, 0) @ powers.astype(quadratics.dtype, copy=False))


def log_sum(logs: Floats) -> Floats:
    """log Σ exp over the first axis, which it overwrites."""
    top = logs.max(axis=0)
    logs -= top
    np.maximum(logs, _LEAST_LOG_SHARE, out=logs)
    return top + np.log(np.exp(logs, out=logs).sum(axis=0))


@dataclass(frozen=True, eq=False)
class NormalMixtureSource:
    """One mode, whose own drive adds each of `own_phases` with one of the `weights`."""

    narrow: Floats
    wide: Floats
    displacement: Floats
    own_phases: Floats
    weights: Floats

    def components(self, phases: Floats) -> Components:
        """Means and variances have the shape (phases, normals)."""
        total = np.add.outer(phases, self.own_phases)
        return turned(self.narrow, self.wide, self.displacement, total, self.weights)

    def log_density(self, positions: Floats, phases: Floats) -> Floats:
        return mixture_log_density(self.components(phases).quadratics(), positions[0])
