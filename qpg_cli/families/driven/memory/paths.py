"""Paths on which each day's outcome is fed back into the filter."""

from typing import NamedTuple

import numpy as np

from qpg_cli.families.driven.memory.drifting_paths import DriftingPaths, values_per_path
from qpg_cli.families.driven.memory.filter import Filter, State
from qpg_cli.optics import Floats

# A day of this many values stays in the processor's cache.
_BLOCK_VALUES = 2**15
_MOST_REMEMBERED_VALUES = 2**25


def block_size(filter: Filter, days: int) -> int:
    """How many paths to walk together."""
    remembered = _MOST_REMEMBERED_VALUES // values_per_path(filter.drift, days)
    return max(1, min(max(_BLOCK_VALUES // len(filter.mean), 256), remembered))


class Step(NamedTuple):
    """One day of every path: moves in standard units, shocks times their volatilities, and y."""

    moves: Floats
    sized: Floats
    innovations: Floats


class Paths:
    """Paths that branch from one state. Arrays are (N, paths), in single precision."""

    def __init__(self, filter: Filter, state: State, paths: int, days: int) -> None:
        self.filter = filter
        self._mixing = filter.mixing.matrix.astype(np.float32)
        self._assets = filter.assets.branched(state.assets)
        self._market = filter.market.branched(state.market)
        self._own = filter.own.branched(state.own)
        self._drift = DriftingPaths(filter.drift, state.drift, paths, days)
        self._latest: Step | None = None

    def step(self, innovations: Floats) -> Step:
        filter = self.filter
        if self._latest:
            self._remember(*self._latest)
        levels = filter.assets.level(self._assets, None)
        references = filter.mixing.references(filter.assets.direction, levels)
        shocks = self._drift.apply(innovations)
        sized = shocks * filter.shock_sizes(self._market, self._own, references)
        moves = levels * (self._mixing @ (sized / references))
        self._latest = Step(moves, sized, innovations)
        return self._latest

    def _remember(self, moves: Floats, sized: Floats, innovations: Floats) -> None:
        filter = self.filter
        self._assets = filter.assets.advanced(self._assets, moves)
        self._market = filter.market.advanced(self._market, sized[:1])
        self._own = filter.own.advanced(self._own, sized[1:])
        self._drift.absorb(innovations)
