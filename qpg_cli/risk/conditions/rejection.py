"""The last resort: the circuit's own samples, of which those in the event are kept."""

import math

import numpy as np

from qpg_cli import progress
from qpg_cli.optics import Floats
from qpg_cli.risk.conditions.event import Event
from qpg_cli.risk.conditions.resampling import Batch

# The pilot stops at this many kept rows, which fix the probability to 7%, or at this many values.
_PILOT_ROWS, _PILOT_VALUES = 200, 3 * 10**7
_FEWEST_PILOT_ROWS = 5
# A slow sampler's affordable shots take as long as this many values of an ordinary one.
_AFFORDABLE_VALUES = 10**8
_FIRST_VALUES, _MOST_VALUES = 2**16, 2**21


class PlainTrials:
    """Each weighs 1 or 0. Raises NoSampler if the circuit has none."""

    method, is_closed_form = "rejection", False
    patience = math.inf

    def __init__(self, event: Event, rng: np.random.Generator) -> None:
        self._event, self._rng, self._sampler = event, rng, event.model.circuit.sampler()
        self._lower, self._upper = np.array([(c.lower, c.upper) for c in event.conditions]).T
        self.values = len(event.model.assets)
        self.cost = max(self.values, _AFFORDABLE_VALUES // self._sampler.affordable_shots)
        self.kept = self.tried = 0
        with progress.task("Finding the event's probability"):
            while self.kept < _PILOT_ROWS and self.tried * self.cost < _PILOT_VALUES:
                count = min(
                    self.tried + _FIRST_VALUES // self.cost + 1, _MOST_VALUES // self.values
                )
                self.kept += int(np.isfinite(self.batch(count).log_weights).sum())
                self.tried += count
        self.efficiency, self.is_settled = self.kept / self.tried, self.kept >= _FEWEST_PILOT_ROWS
        self.log_chance = math.log(max(self.kept, 1) / self.tried)

    def batch(self, count: int) -> Batch:
        outcomes = self._sampler.draw(count, self._rng)
        values = self._event.values(outcomes)
        holds = ((self._lower < values) & (values < self._upper)).all(axis=1)
        return Batch(np.where(holds, 0, -np.inf), outcomes.__getitem__)

    def outcomes(self, drafts: Floats) -> Floats:
        return drafts
