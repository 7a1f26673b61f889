"""Independent samples from the exact conditional distribution, and the event's probability."""

import math
from collections.abc import Iterator
from itertools import chain

import numpy as np

from qpg_cli import progress
from qpg_cli.errors import InputError
from qpg_cli.model import Model
from qpg_cli.optics import Floats
from qpg_cli.risk.conditions.event import Event
from qpg_cli.risk.conditions.proposals import gaussian_proposals, plain_proposals

# The pilot stops at this many kept rows, which fix the probability to 3%, or at this many values.
_PILOT_ROWS = 1000
_PILOT_VALUES = 3 * 10**7
_FEWEST_PILOT_ROWS = 5
_MOST_VALUES = 10**9
# An event this common is never too rare: it is the number of shots that makes the job long.
_COMMON = 0.01


class ConditionalSampler:
    """Making one runs a short pilot, and refuses an event that is too rare for `shots` rows."""

    def __init__(
        self, model: Model, event: Event, shots: int, rng: np.random.Generator, units: str
    ) -> None:
        # Made first in any case, because it is what checks the units.
        self._proposals = plain_proposals(model, event, rng, units)
        if model.circuit.is_gaussian:
            self._proposals = gaussian_proposals(model, event, rng, units)
        self._shots, self._units = shots, units
        self.trials, self._odds, self._squared_odds = 0, 0.0, 0.0
        self._rows = self._tallied()
        self._pilot = self._piloted()

    @property
    def probability(self) -> float:
        """From every trial so far."""
        return min(1.0, self._proposals.scale * self._odds / self.trials)

    @property
    def standard_error(self) -> float:
        """0 where the probability is exact."""
        if self._proposals.is_scale_exact:
            return 0.0
        variance = self._squared_odds / self.trials - (self._odds / self.trials) ** 2
        # That every trial came out alike does not show that the next one would.
        return self._proposals.scale * math.sqrt(max(variance, 1 / self.trials) / self.trials)

    def summary(self) -> dict[str, float | str]:
        return {
            "probability": self.probability,
            "probability_standard_error": self.standard_error,
            "method": self._proposals.method,
            "trials": self.trials,
        }

    def blocks(self) -> Iterator[Floats]:
        """Arrays of shape (rows, N), `shots` rows in all."""
        wanted = self._shots
        for rows in chain(self._pilot, self._rows):
            if len(rows):
                yield rows[:wanted]
            wanted -= len(rows)
            if wanted <= 0:
                return

    def _tallied(self) -> Iterator[Floats]:
        for odds, rows in self._proposals.trials:
            self.trials += len(odds)
            self._odds += float(odds.sum())
            self._squared_odds += float(odds @ odds)
            yield rows

    def _piloted(self) -> list[Floats]:
        if self._proposals.scale < np.finfo(float).tiny:
            raise self._too_rare("too small to compute")
        pilot, kept, cost = [], 0, self._proposals.cost
        with progress.task("Finding the event's probability"):
            while kept < _PILOT_ROWS and self.trials * cost < _PILOT_VALUES:
                pilot.append(next(self._rows))
                kept += len(pilot[-1])
        if kept < _FEWEST_PILOT_ROWS:
            # The upper end of a 95% interval for so few rows.
            most = self._proposals.scale * (3 + 1.6 * kept) / self.trials
            raise self._too_rare(f"under {most:.1g} ({kept} of {self.trials:,} trials met it)")
        affordable = kept * _MOST_VALUES // (self.trials * cost)
        if self._shots > affordable and kept < _COMMON * self.trials:
            fewer = f"Ask for at most -n {affordable}, or loosen"
            raise self._too_rare(f"about {self.probability:.2g}", fewer)
        return pilot

    def _too_rare(self, probability: str, advice: str = "Loosen") -> InputError:
        return InputError(
            f"The event is too rare to draw {self._shots:,} samples: its probability is "
            f"{probability}. {advice} --given, whose thresholds are in --units {self._units}."
        )
