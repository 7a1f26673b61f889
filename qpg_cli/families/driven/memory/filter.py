"""From earlier rows to the day's linear map, and from a row back to its innovation y.

    x = mean + deviation · D·R·S·B·y

D holds each asset's volatility. R is constant, and mixes the shocks: the market's, then the assets'
own. S holds the shocks' volatilities and B their drifting correlations. Each day is worked out
apart from the later ones, so these cannot change even its rounding.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from qpg_cli.families.driven.memory.drift import Drift
from qpg_cli.families.driven.memory.volatility import Volatility, weighted_sum
from qpg_cli.optics import Floats

# A shock counts as missing if the observed assets settle less than this share of its variance.
_LEAST_KNOWN = 0.5


class State(NamedTuple):
    """All that is remembered: each stage's exponential averages."""

    assets: Floats
    market: Floats
    own: Floats
    drift: Floats


@dataclass(frozen=True, eq=False)
class Mixing:
    """R. The market takes the place of one asset; `others` are the assets of the other shocks."""

    matrix: Floats
    others: np.ndarray

    @cached_property
    def inverse(self) -> Floats:
        return np.asarray(np.linalg.inv(self.matrix), float)

    def shocks(self, calmed: Floats) -> Floats:
        """R⁻¹·z for each column z. With holes in z: its conditional mean, at unit variance."""
        rows, is_missing = np.nan_to_num(calmed.T), np.isnan(calmed.T)
        shocks = (self.inverse @ np.ascontiguousarray(rows)[..., None])[..., 0]
        holes = None
        for day in np.flatnonzero(is_missing.any(axis=1)):
            if holes is None or (holes != is_missing[day]).any():
                holes = is_missing[day]
                unseen = np.linalg.qr(self.inverse[:, holes])[0]
                known = 1 - np.square(unseen).sum(axis=1)
                deviation = np.sqrt(np.where(known < _LEAST_KNOWN, np.nan, known))
            shocks[day] = (shocks[day] - unseen @ (shocks[day] @ unseen)) / deviation
        return np.ascontiguousarray(shocks.T)

    def references(self, direction: Floats, levels: Floats) -> Floats:
        """For each shock, the volatility that D gives it."""
        return np.concatenate([weighted_sum(direction**2, levels), levels[self.others]])


@dataclass(frozen=True, eq=False)
class Filter:
    """`widths` (N) make each innovation's variance 1."""

    mean: Floats
    deviation: Floats
    assets: Volatility
    mixing: Mixing
    market: Volatility
    own: Volatility
    widths: Floats
    drift: Drift

    def at_rest(self) -> State:
        parts = (self.assets, self.market, self.own, self.drift)
        return State(*(part.at_rest() for part in parts))

    def standard(self, rows: Floats) -> Floats:
        """Shape (N, rows)."""
        return np.ascontiguousarray(((rows - self.mean) / self.deviation).T)

    def follow(self, state: State, rows: Floats) -> "History":
        """Through `rows` (T, N) in data units, which may hold NaN."""
        moves = self.standard(rows)
        assets = self.assets.history(state.assets, moves)
        levels = self.assets.level(assets, None)
        references = self.mixing.references(self.assets.direction, levels)
        sized = self.mixing.shocks(moves / levels[:, :-1]) * references[:, :-1]
        market = self.market.history(state.market, sized[:1])
        own = self.own.history(state.own, sized[1:])
        sizes = self.shock_sizes(market, own, references)
        last = State(
            assets[..., -1].copy(), market[..., -1].copy(), own[..., -1].copy(), state.drift
        )
        return History(self, levels, sizes / references, sized, sized / sizes[:, :-1], last)

    def day_map(self, state: State) -> tuple[Floats, Floats]:
        """deviation·D, and R·S·B, for the next day."""
        today = self.follow(state, np.empty((0, len(self.mean))))
        mixed = (self.mixing.matrix * today.scales[:, 0]) @ self.drift.matrix(state.drift)
        return self.deviation * today.levels[:, 0], mixed

    def shock_sizes(
        self, market: list[Floats] | Floats, own: list[Floats] | Floats, references: Floats
    ) -> Floats:
        """The shocks' volatilities, D's part included. So an error in D does not pass to them."""
        levels = [self.market.level(market, references[:1]), self.own.level(own, references[1:])]
        return np.concatenate(levels) * self.widths.astype(references.dtype)[:, None]


@dataclass(frozen=True, eq=False)
class History:
    """D and S for each of T rows and for the day after, shape (N, T + 1), and the rows' shocks.

    `shocks` are B·y, and `sized` are these times their volatilities.
    B is too large to keep for each day, so `unfinished` still has the first day's drift.
    """

    filter: Filter
    levels: Floats
    scales: Floats
    sized: Floats
    shocks: Floats
    unfinished: State

    def maps(self) -> Iterator[Floats]:
        """Each row's deviation·D·R·S·B."""
        filter = self.filter
        days = filter.drift.history(self.unfinished.drift, self.shocks)
        for level, scale, day in zip(self.levels.T, self.scales.T, days, strict=False):
            mixed = (filter.mixing.matrix * scale) @ day.matrix
            yield (filter.deviation * level)[:, None] * mixed

    def finish(self) -> "Innovations":
        filter, drift = self.filter, self.unfinished.drift
        rows, pivots = np.empty((2, *self.shocks.T.shape))
        for index, day in enumerate(filter.drift.history(drift, self.shocks)):
            _, rows[index], pivots[index], drift = day
        pivots *= filter.deviation * (self.levels * self.scales).T[:-1]
        log_volumes = np.log(pivots).sum(axis=1) + np.linalg.slogdet(filter.mixing.matrix)[1]
        return Innovations(rows, log_volumes, self.unfinished._replace(drift=drift))


class Innovations(NamedTuple):
    """Each row's y, with missing shocks taken as 0; log |det| of its map; and the last state."""

    rows: Floats
    log_volumes: Floats
    state: State
