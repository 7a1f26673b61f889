"""The training rows that met the conditions."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from qpg_cli.datasets.dataset import Dataset
from qpg_cli.optics import Floats
from qpg_cli.risk.conditions.event import Event
from qpg_cli.risk.shortfall import outcomes as gains_of


class History(NamedTuple):
    """Training rows in data units, which may hold NaN, and their dates if they have any."""

    rows: Floats
    dates: np.ndarray | None = None

    @classmethod
    def of(cls, dataset: Dataset, holdout: float = 0) -> "History | None":
        """None for a correlation matrix."""
        training, dates = dataset.split(holdout)[0], dataset.observation_dates
        if training is None:
            return None
        return cls(training, None if dates is None else dates[: len(training)])


class Precedent(NamedTuple):
    """`label` is a date or a row's number. `loss` is None if a holding was not observed."""

    label: str
    loss: float | None


@dataclass(frozen=True)
class Precedents:
    """The `days` that met the conditions, among the `observed` on which that can be told.

    No day has an exact value, so one counts if it went as far from the mean, or further.
    """

    days: tuple[Precedent, ...]
    observed: int

    @classmethod
    def of(cls, event: Event, history: History, weights: Floats) -> "Precedents":
        model = event.model
        values = event.values((history.rows - model.shift) / model.scale)
        is_met = is_observed = ~np.isnan(values).any(axis=1)
        centres = event.values(model.circuit.mean()[None])[0]
        for condition, column, centre in zip(event.conditions, values.T, centres, strict=True):
            lower, upper = condition.lower, condition.upper
            if condition.is_exact:
                lower, upper = (-math.inf, upper) if upper < centre else (lower, math.inf)
            is_met = is_met & (lower <= column) & (column <= upper)
        met, held = np.flatnonzero(is_met), np.flatnonzero(weights)
        losses = -gains_of(history.rows[np.ix_(met, held)], model.is_of_returns) @ weights[held]
        labels = [f"row {row + 1}" for row in met] if history.dates is None else history.dates[met]
        days = (
            Precedent(str(label), None if math.isnan(loss) else loss)
            for label, loss in zip(labels, losses.tolist(), strict=True)
        )
        return cls(tuple(days), int(is_observed.sum()))

    @property
    def frequency(self) -> float | None:
        return len(self.days) / self.observed if self.observed else None

    @property
    def mean_loss(self) -> float | None:
        losses = [day.loss for day in self.days if day.loss is not None]
        return sum(losses) / len(losses) if losses else None
