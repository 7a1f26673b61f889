"""A stress test: rows under conditions, and what they mean for a portfolio."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from qpg_cli.errors import InputError
from qpg_cli.model import Model
from qpg_cli.optics import Floats
from qpg_cli.risk.conditions.conditional import Chance, ConditionalSampler
from qpg_cli.risk.conditions.event import Event, in_units
from qpg_cli.risk.conditions.precedents import History, Precedents
from qpg_cli.risk.conditions.summary import LOSS_LEVELS, Loss, Scenario, StressSummary

# Quantiles come from the first so many rows, so that memory does not grow with the shots.
_MOST_LOSSES = 2**22


class StressStream:
    """For more rows than memory holds: take all the `blocks`, and then the `summary`.

    Conditions are in `units`, but the portfolio's is in simple returns. Weights default to equal.
    """

    def __init__(
        self,
        model: Model,
        given: str | Sequence[str],
        shots: int,
        rng: np.random.Generator,
        units: str = "data",
        weights: Floats | None = None,
        history: History | None = None,
    ) -> None:
        texts = [given] if isinstance(given, str) or not isinstance(given, Sequence) else given
        count = len(model.assets)
        if not texts or not all(isinstance(text, str) for text in texts):
            raise InputError(
                f"Conditions are text, as in [{model.assets[0] + '<-0.05'!r}]; got {given!r:.80}."
            )
        self._weights = np.full(count, 1 / count) if weights is None else weights
        self.event = Event.parse(texts, model, units, self._weights)
        self.sampler, self._shots = ConditionalSampler(self.event, shots, rng), shots
        self._history, self._moves, self._gains = history, np.zeros(count), np.zeros(count)
        self._gain_units = "simple" if model.is_of_returns else "data"
        self._losses, self._first = np.empty(0), np.empty((0, count))

    def blocks(self) -> Iterator[Floats]:
        """Arrays of shape (rows, N) in `units`, `shots` rows in all."""
        for outcomes in self.sampler.blocks():
            rows = self.event.rows(outcomes)
            gains = rows if self.event.units == self._gain_units else self._gains_of(outcomes)
            self._moves += rows.sum(axis=0)
            self._gains += gains.sum(axis=0)
            if len(self._losses) < _MOST_LOSSES:
                self._losses = np.append(self._losses, -gains @ self._weights)
            if not len(self._first):
                self._first = outcomes
            yield rows

    def summary(self) -> StressSummary:
        model, weights = self.event.model, self._weights
        contributions = 0.0 - weights * self._gains / self._shots
        quantiles = np.quantile(self._losses, LOSS_LEVELS).tolist()
        return StressSummary(
            model.assets,
            self.event.units,
            model.is_of_returns,
            weights,
            self.event.texts(),
            self._shots,
            self.sampler.chance,
            Loss(float(contributions.sum()), dict(zip(LOSS_LEVELS, quantiles, strict=True))),
            self._moves / self._shots,
            contributions,
            self._likeliest() if self.event.has_sum else None,
            self._history and Precedents.of(self.event, self._history, weights),
        )

    def _gains_of(self, outcomes: Floats) -> Floats:
        return in_units(self.event.model, outcomes, self._gain_units)

    def _likeliest(self) -> Scenario | None:
        from qpg_cli.risk.conditions.likeliest import likeliest  # late: it needs scipy.optimize

        outcome = likeliest(self.event.model.circuit, self.sampler.weighted, self._first)
        if outcome is None:
            return None
        loss = -self._gains_of(outcome) @ self._weights
        return Scenario(self.event.rows(outcome[None])[0], float(loss))


@dataclass(frozen=True, eq=False)
class Stress:
    """`rows` has shape (shots, N), in the units asked for. They are shuffled, and weigh alike."""

    rows: Floats
    _stream: StressStream

    @property
    def chance(self) -> Chance:
        return self._stream.sampler.chance

    @cached_property
    def summary(self) -> StressSummary:
        return self._stream.summary()

    @property
    def data_rows(self) -> Floats:
        """The same rows as log returns, or values."""
        model, units = self._stream.event.model, self._stream.event.units
        if units in ("data", "simple"):
            return np.log1p(self.rows) if units == "simple" else self.rows
        unit = model.unit_map(units)
        return in_units(model, (self.rows - unit.offset) / unit.gain, "data")


def stress_test(
    model: Model,
    given: str | Sequence[str],
    shots: int,
    rng: np.random.Generator,
    units: str = "data",
    weights: Floats | None = None,
    history: History | None = None,
) -> Stress:
    """A `StressStream`, all in memory."""
    stream = StressStream(model, given, shots, rng, units, weights, history)
    return Stress(np.vstack(list(stream.blocks())), stream)
