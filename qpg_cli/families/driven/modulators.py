"""Phase modulators, driven by classical random levels that are drawn afresh for each shot."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, reduce
from typing import Any

import numpy as np

from qpg_cli.optics import Complexes, Floats
from qpg_cli.optics.circuit import Drive
from qpg_cli.optics.gates import Column, on_each_mode
from qpg_cli.optics.mixture import Levels


@dataclass(frozen=True, eq=False)
class Modulator:
    """Turns mode j by `gains[j]` times one of the `levels`."""

    levels: Floats
    probabilities: Floats
    gains: Floats

    @property
    def phases(self) -> Floats:
        """Shape (N, levels)."""
        return np.outer(self.gains, self.levels)

    def columns(self, layer: str) -> Iterator[Column]:
        return on_each_mode(layer, "drive", self.gains, idle=0)


def draw_levels(probabilities: Floats, shape: tuple[int, ...], rng: np.random.Generator) -> Any:
    """Indices of a few levels. For so few, counting thresholds is faster than a search."""
    uniform, levels = rng.random(shape, np.float32), np.zeros(shape, np.uint8)
    for threshold in probabilities.cumsum()[:-1].astype(np.float32):
        levels += (uniform >= threshold).view(np.uint8)
    return levels


@dataclass(frozen=True, eq=False)
class SharedDrives:
    """Independent modulators. Each draws one level a shot, for all modes."""

    modulators: tuple[Modulator, ...]

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(len(modulator.levels) for modulator in self.modulators)

    @cached_property
    def every_level(self) -> Levels:
        """Each combination of the modulators' levels, in the order of an array of `shape`."""
        chosen = np.indices(self.shape).reshape(len(self.shape), -1)
        phases = [one.phases[:, index] for one, index in zip(self.modulators, chosen, strict=True)]
        probabilities = reduce(np.multiply.outer, (one.probabilities for one in self.modulators))
        return Levels(np.sum(phases, axis=0), np.log(probabilities).ravel())

    @property
    def drives(self) -> dict[str, Drive]:
        return {
            f"shared drive {number}": Drive(one.levels, one.probabilities, is_shared=True)
            for number, one in enumerate(self.modulators, 1)
        }

    def levels(self, shallow: float, deep: float) -> Levels:
        phases, logs = self.every_level
        is_kept = (shallow <= logs.max() - logs) & (logs.max() - logs < deep)
        return Levels(phases[:, is_kept], logs[is_kept])

    def draw(self, shots: int, rng: np.random.Generator) -> tuple[Floats, np.ndarray]:
        """Phases of shape (N, levels), and the level of each shot."""
        drawn = [draw_levels(one.probabilities, (shots,), rng) for one in self.modulators]
        return self.every_level.phases, np.ravel_multi_index(drawn, self.shape)

    def mean_rotation(self, order: int) -> Complexes:
        """The mean of exp(i·order·θ), for the phase θ that each mode is given."""
        each = [np.exp(1j * order * one.phases) @ one.probabilities for one in self.modulators]
        return np.prod(each, axis=0)

    def columns(self) -> Iterator[Column]:
        for layer, modulator in zip(self.drives, self.modulators, strict=True):
            yield from modulator.columns(layer)
