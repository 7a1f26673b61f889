"""Outputs that are a linear map of sources, which are independent given a shared drive.

    p(x) = |det A|⁻¹ Σ_n P(n) Π_j p_j((A⁻¹x)_j | n)

A is the linear map, j runs over the sources and n over the levels of the drive. A circuit with no
drive has one level.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple, Protocol, runtime_checkable

import numpy as np

from qpg_cli import progress
from qpg_cli.optics import Floats

# Levels are added in shells, by how many nats less likely they are than the likeliest.
_SHELLS = (0, 12, 18, 24, 32, 42, 54)
_NEGLIGIBLE = math.log(1e-6)
_BLOCK_VALUES = 2**22


class Levels(NamedTuple):
    """`phases` has shape (sources, levels)."""

    phases: Floats
    log_probabilities: Floats


class Source(Protocol):
    def log_density(self, positions: Floats, phases: Floats) -> Floats:
        """Shape (phases, points), for positions of shape (the source's modes, points)."""


@runtime_checkable
class SummedSource(Protocol):
    def density(self, positions: Floats, phases: Floats) -> Floats:
        """As `log_density`, but summed in double precision: fast, and only rounding under 1e-24."""


@dataclass(frozen=True, eq=False)
class SourceMixture:
    """x = `linear_map`·y, plus independent normal noise of deviation `noise` on each output.

    Source j makes the entries `source_modes[j]` of y. `levels(shallow, deep)` gives the levels
    that are from `shallow` up to `deep` nats less likely than the likeliest.
    """

    linear_map: Floats
    noise: Floats
    sources: Sequence[Source]
    source_modes: Sequence[tuple[int, ...]]
    levels: Callable[[float, float], Levels]

    def log_density(self, outcomes: Floats) -> Floats:
        """Without the noise. A row takes shells until one more changes nothing."""
        positions = np.asarray(np.linalg.solve(self.linear_map, outcomes.T), float)
        total, rows = np.full(len(outcomes), -np.inf), np.arange(len(outcomes))
        for shallow, deep in progress.track(list(pairwise(_SHELLS)), "Summing the likelihood"):
            levels = self.levels(shallow, deep)
            if not (count := len(levels.log_probabilities)) or not len(rows):
                continue
            blocks = np.array_split(rows, -(-len(rows) * max(count, 1024) // _BLOCK_VALUES))
            shell = np.concatenate([self._log_sum(positions[:, part], levels) for part in blocks])
            total[rows] = np.logaddexp(total[rows], shell)
            rows = rows[shell > total[rows] + _NEGLIGIBLE]
        return total - np.linalg.slogdet(self.linear_map)[1]

    def _log_sum(self, positions: Floats, levels: Levels) -> Floats:
        joint = levels.log_probabilities[:, None] + np.zeros(positions.shape[1])
        for source, modes, phases in zip(
            self.sources, self.source_modes, levels.phases, strict=True
        ):
            joint += source.log_density(positions[list(modes)], phases)
        top = joint.max(axis=0)
        return top + np.log(np.exp(np.maximum(joint - top, -60)).sum(axis=0))
