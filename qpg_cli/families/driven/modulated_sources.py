"""Sources whose own tails come from a phase drive of their own. They need no nonlinear gate."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from qpg_cli import progress
from qpg_cli.families.driven.modulators import Modulator, draw_levels
from qpg_cli.families.driven.sources import DrivenSources
from qpg_cli.optics import Floats
from qpg_cli.optics.circuit import Drive
from qpg_cli.optics.gates import Column, on_each_mode
from qpg_cli.optics.normal_mixture import (
    Components,
    NormalMixtureSource,
    log_sum,
    mixture_log_density,
    turned,
)

_OWN_LAYER = "own drive"
# Work is done in blocks that stay in the processor's cache.
_DRAWN_VALUES, _SCORED_VALUES = 2**14, 128


@dataclass(frozen=True, eq=False)
class ModulatedSources(DrivenSources):
    """`own` draws a level for each mode apart. `efficiency` is η straight after each squeezer."""

    own: Modulator
    efficiency: Floats

    @property
    def drives(self) -> dict[str, Drive]:
        own = Drive(self.own.levels, self.own.probabilities, is_shared=False)
        return {_OWN_LAYER: own} | self.shared.drives

    @property
    def quadrature_variances(self) -> Floats:
        """Of x and of p before any phase, shape (2, N)."""
        return self.efficiency * np.exp(np.outer([-2, 2], self.squeezing)) + 1 - self.efficiency

    def _loss_columns(self) -> Iterator[Column]:
        return on_each_mode("source loss", "loss", self.efficiency, idle=1)

    def _tail_columns(self) -> Iterator[Column]:
        return self.own.columns(_OWN_LAYER)

    def attenuated(self, transmission: Floats) -> "ModulatedSources":
        """Loss passes through phases, and weakens a displacement that it passes."""
        displacement = self.displacement * np.sqrt(transmission)
        return replace(self, efficiency=self.efficiency * transmission, displacement=displacement)

    def components(self, phases: Floats) -> Components:
        """Shape (N, phases, own levels), for values of θ of shape (phases,) or (N, phases)."""
        narrow, wide = self.quadrature_variances[..., None, None]
        total = phases[..., None] + self.own.phases[:, None]
        return turned(narrow, wide, self.displacement[:, None, None], total, self.own.probabilities)

    @cached_property
    def given_level(self) -> Components:
        """At every level of the shared drives."""
        return self.components(self.levels(deep=np.inf).phases)

    @cached_property
    def log_probabilities(self) -> Floats:
        return self.levels(deep=np.inf).log_probabilities

    def raw_moments(self, phases: Floats) -> Floats:
        weights, mean, variance = self.components(phases)
        square = mean**2
        third = mean * (square + 3 * variance)
        fourth = square * (square + 6 * variance) + 3 * variance**2
        return np.array([mean, square + variance, third, fourth]) @ weights

    def log_table(self, positions: Floats, phases: Floats) -> Floats:
        quadratics = self.components(phases).quadratics().astype(np.float32)
        flat = mixture_log_density(quadratics.reshape(-1, *quadratics.shape[2:]), positions)
        return flat.reshape(self.modes, len(phases), -1)

    def densities(self) -> list[NormalMixtureSource]:
        each = zip(*self.quadrature_variances, self.displacement, self.own.phases, strict=True)
        return [
            NormalMixtureSource(x, p, shift, own, self.own.probabilities)
            for x, p, shift, own in each
        ]

    def draw(self, shots: int, rng: np.random.Generator) -> Floats:
        weights, means, variances = self.given_level
        means, deviations = (each.swapaxes(0, 1).ravel() for each in (means, np.sqrt(variances)))
        starts = self.shared.draw(shots, rng)[1][:, None] * (self.modes * len(weights))
        offsets, size = np.arange(self.modes) * len(weights), -(-_DRAWN_VALUES // self.modes)
        positions = np.empty((shots, self.modes))
        for first in range(0, shots, size):
            block = rng.standard_normal(out=positions[first : first + size])
            chosen = starts[first : first + size] + offsets
            chosen += draw_levels(weights, block.shape, rng)
            block *= deviations.take(chosen)
            block += means.take(chosen)
        return positions

    @cached_property
    def _quadratics(self) -> Floats:
        return self.given_level.quadratics()

    def log_joint(self, positions: Floats, counted: Floats | None = None) -> Floats:
        """log P(level) + Σ_j log p_j, shape (levels, rows). `counted` weighs each row's sources."""
        joint = self.log_probabilities[:, None] + np.zeros(len(positions))
        size = max(1, _SCORED_VALUES // len(positions))
        for first in range(0, self.modes, size):
            some = slice(first, first + size)
            logs = mixture_log_density(self._quadratics[some], positions.T[some])
            joint += (logs if counted is None else logs * counted.T[some, None]).sum(axis=0)
        return joint

    def log_density(self, positions: Floats) -> Floats:
        logs = np.empty(len(positions))
        for first in progress.track(range(0, len(logs), _SCORED_VALUES), "Summing the likelihood"):
            rows = slice(first, first + _SCORED_VALUES)
            logs[rows] = log_sum(self.log_joint(positions[rows]))
        return logs
