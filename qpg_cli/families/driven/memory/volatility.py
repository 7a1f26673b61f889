"""Volatilities as weighted exponential averages of earlier moves.

    level^p = 1 + Σ_k weight_k·(average_k − 1) + reference weight·(reference^p/unit − 1)

The weights are not negative and sum to less than 1, so a level returns to 1. Series run down the
rows of each array, and days or paths along the columns.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from qpg_cli.families.driven.memory.priors import Signal, Stage
from qpg_cli.optics import Floats

# A run of stale prices must not make the next move look impossible.
LEAST_LEVEL = 0.2
# Levels bend towards this one, so that the wildest spells fade fastest and no path runs away.
_CEILING = 18.0
# Of the common factor's weight: with less of it observed, its move is not scaled up further.
_LEAST_COVER = 0.1


def rate_of(half_life: float) -> float:
    """The weight of the latest row in an exponential average."""
    return 1 - 0.5 ** (1 / half_life)


def weighted_sum(weights: Floats, series: Floats) -> Floats:
    """Shape (1, columns). BLAS would round a column by how many others there are."""
    weights = weights.astype(series.dtype)[:, None]
    return np.multiply(weights, series, order="C").sum(axis=0, keepdims=True)


@dataclass(frozen=True, eq=False)
class Volatility:
    """Of M series. `direction` is their common factor, a unit vector.

    `units` (signals + 1, M) are the training means of each signal and of the reference;
    `weights` (terms + 1, M) end with the reference's.
    """

    stage: Stage
    direction: Floats
    units: Floats
    weights: Floats

    def at_rest(self) -> Floats:
        """The averages after a long, average spell, shape (terms, M)."""
        return np.ones_like(self.weights[:-1])

    def level(self, averages: Sequence[Floats] | Floats, reference: Floats | None) -> Floats:
        """Each series' volatility, about 1 in the long run."""
        weights = self.weights.astype(averages[0].dtype)[..., None]
        total = 1 - weights.sum(axis=0)
        for weight, average in zip(weights, averages, strict=False):
            total = total + weight * average
        if reference is not None:
            total = total + weights[-1] * self.reference_signal(reference)
        squared = total if self.stage.power == 2 else np.square(total)
        return np.maximum(np.sqrt(squared / (1 + squared / _CEILING**2)), LEAST_LEVEL)

    def reference_signal(self, reference: Floats) -> Floats:
        return reference**self.stage.power / self.units[-1, :, None].astype(reference.dtype)

    def signals(self, moves: Floats) -> dict[Signal, Floats]:
        """Of complete moves. Only those that a term averages are worked out."""
        size_unit, fall_unit, common_unit, common_fall_unit, _ = self.units.astype(moves.dtype)
        wanted = {term.signal for term in self.stage.terms}
        size = np.abs(moves) ** self.stage.power / size_unit[:, None]
        found = {Signal.SIZE: size}
        if Signal.FALL in wanted:
            found[Signal.FALL] = size * (moves < 0) / fall_unit[:, None]
        if Signal.COMMON_SIZE in wanted:
            found[Signal.COMMON_SIZE] = (
                weighted_sum(self.direction**2, size) / common_unit[:1, None]
            )
        if Signal.COMMON_FALL in wanted:
            factor = weighted_sum(self.direction / size_unit, moves)
            found[Signal.COMMON_FALL] = np.maximum(-factor, 0) / common_fall_unit[:1, None]
        return found

    def observed_signals(self, moves: Floats) -> dict[Signal, Floats]:
        """Moves may be NaN. A missing one counts as being as large as that day's others."""
        is_seen = ~np.isnan(moves)
        found = self.signals(np.where(is_seen, moves, 0))
        cover = weighted_sum(self.direction**2, is_seen.astype(float))
        lacking = np.maximum(_LEAST_COVER - cover, 0)

        def completed(total: Floats) -> Floats:
            return (total + lacking) / (cover + lacking)

        usual = completed(weighted_sum(self.direction**2, found[Signal.SIZE]))
        return {
            signal: completed(values) if signal.is_common else np.where(is_seen, values, usual)
            for signal, values in found.items()
        }

    def history(self, averages: Floats, moves: Floats) -> Floats:
        """The averages before each of T moves and after the last, shape (terms, M, T + 1)."""
        signals = self.observed_signals(moves)
        rates = np.array([[rate_of(term.half_life)] for term in self.stage.terms])
        days = np.empty((moves.shape[1] + 1, *averages.shape))
        days[0] = averages
        for index, term in enumerate(self.stage.terms):
            days[1:, index] = rates[index] * signals[term.signal].T
        kept = np.broadcast_to(1 - rates, averages.shape).copy()
        for earlier, later in pairwise(days):
            later += kept * earlier
        return days.transpose(1, 2, 0)

    def branched(self, averages: Floats) -> list[Floats]:
        """The averages as the start of many paths, in single precision."""
        return [
            (average[:1] if term.signal.is_common else average).astype(np.float32)[:, None]
            for term, average in zip(self.stage.terms, averages, strict=True)
        ]

    def advanced(self, averages: list[Floats], moves: Floats) -> list[Floats]:
        """Each path's averages after its move."""
        signals = self.signals(moves)
        advanced = []
        for term, average in zip(self.stage.terms, averages, strict=True):
            advanced.append(moved := signals[term.signal] - average)
            moved *= rate_of(term.half_life)
            moved += average
        return advanced
