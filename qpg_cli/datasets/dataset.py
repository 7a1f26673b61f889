"""Aligned data, and the observations that a circuit is fitted to. Needs no pandas."""

import hashlib
import json
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from qpg_cli.datasets.moments import Moments, estimate_moments
from qpg_cli.datasets.spacing import is_long_gap
from qpg_cli.errors import InputError
from qpg_cli.optics import Floats
from qpg_cli.optics.circuit import correlation_of

FEWEST_OBSERVATIONS = 3


@dataclass(frozen=True)
class Reading:
    """Where the rows came from, how many were dropped for each reason, and what was assumed."""

    source: str = ""
    column: str | None = None
    dropped: dict[str, int] = field(default_factory=dict)
    notes: tuple[str, ...] = ()


@dataclass(frozen=True, eq=False)
class Dataset:
    """A full table, oldest row first: `values` has shape (rows, N), in the units of `kind`."""

    assets: tuple[str, ...]
    dates: np.ndarray | None
    values: Floats
    kind: str
    reading: Reading = field(default_factory=Reading)

    @property
    def rows(self) -> int:
        return len(self.values)

    @cached_property
    def _observed_rows(self) -> np.ndarray:
        """The row on which each observation ends."""
        if self.kind != "prices":
            return np.arange(self.rows)
        if self.dates is None:
            return np.arange(1, self.rows)
        return np.flatnonzero(~is_long_gap(self.dates)) + 1

    @cached_property
    def observations(self) -> Floats | None:
        """Log returns for prices and returns, values as they are, and None for a matrix.

        A change of price across a long gap is not one period's return, and is left out.
        """
        # One memory order, so that sums round alike wherever the table came from.
        values = np.ascontiguousarray(self.values)
        if self.kind == "prices":
            return np.diff(np.log(values), axis=0)[self._observed_rows - 1]
        if self.kind == "returns":
            return np.log1p(values)
        return values if self.kind == "values" else None

    @property
    def observation_dates(self) -> np.ndarray | None:
        """The date of each observation; for a return, the date on which it ends."""
        return None if self.dates is None else self.dates[self._observed_rows]

    def window(self, start: int, stop: int) -> "Dataset":
        """The rows behind `observations[start:stop]`, which must not be empty."""
        observed = self._observed_rows[start:stop]
        rows = slice(observed[0] - (self.kind == "prices"), observed[-1] + 1)
        dates = None if self.dates is None else self.dates[rows]
        reading = replace(self.reading, dropped={})
        return Dataset(self.assets, dates, self.values[rows], self.kind, reading)

    def gaps(self) -> list[tuple[str, str]]:
        """The dates on either side of each long gap whose return is left out."""
        if self.kind != "prices" or self.dates is None:
            return []
        steps = np.flatnonzero(is_long_gap(self.dates))
        return [(str(self.dates[step]), str(self.dates[step + 1])) for step in steps]

    def split(self, holdout: float) -> tuple[Floats | None, Floats | None]:
        """The observations to train on, and the last `holdout` of them, if any."""
        rows = self.observations
        if rows is None:
            return None, None
        held = max(1, round(len(rows) * holdout)) if holdout else 0
        training = rows[: len(rows) - held]
        check_observations(training, self.assets, "after data.holdout" if held else "")
        return training, rows[len(training) :] if held else None

    def moments(self, holdout: float = 0, shrunk: bool = False) -> Moments:
        """Those of the training rows. A matrix stands for values with mean 0 and deviation 1."""
        training, _ = self.split(holdout)
        if training is None:
            correlation = correlation_of((self.values + self.values.T) / 2)
            return Moments(np.zeros(self.rows), np.ones(self.rows), correlation)
        return estimate_moments(training, shrunk)

    def target(self, holdout: float = 0) -> Floats:
        """The Pearson correlation matrix of the training rows."""
        return self.moments(holdout).correlation

    def fingerprint(self) -> str:
        dates = None if self.dates is None else np.datetime_as_string(self.dates).tolist()
        hashed = hashlib.sha256(json.dumps([self.kind, self.assets, dates]).encode())
        hashed.update(np.ascontiguousarray(self.values, "<f8").data)
        return hashed.hexdigest()

    def summary(self) -> dict[str, object]:
        """What was read, as it is printed and stored."""
        span = {}
        if self.dates is not None:
            span = {"start": str(self.dates[0]), "end": str(self.dates[-1])}
        counts = {} if self.observations is None else {"observations": len(self.observations)}
        return {
            "source": self.reading.source,
            "kind": self.kind,
            "field": self.reading.column,
            "assets": list(self.assets),
            **span,
            "rows": self.rows,
            **counts,
            "dropped": self.reading.dropped,
            "gaps": [list(gap) for gap in self.gaps()],
            "notes": list(self.reading.notes),
        }


def pearson(observations: Floats) -> Floats:
    return estimate_moments(observations).correlation


def check_observations(observations: Floats, assets: tuple[str, ...], when: str = "") -> None:
    """Refuse rows that have no correlation matrix."""
    when = f" {when}" if when else ""
    if len(observations) < FEWEST_OBSERVATIONS:
        raise InputError(
            f"Too few rows: {len(observations)} observations are left{when}, and a correlation "
            f"needs at least {FEWEST_OBSERVATIONS}. Use more rows or a wider window."
        )
    is_constant = np.ptp(observations, axis=0) <= 1e-11 * np.abs(observations).max(axis=0)
    if is_constant.any():
        raise InputError(
            f"The series {assets[int(is_constant.argmax())]!r} is constant{when}, so it has no "
            "correlation with anything. Leave it out with data.assets."
        )
