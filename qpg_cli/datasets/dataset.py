"""Aligned data, and the observations that a circuit is fitted to. Needs no pandas."""

import hashlib
import json
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from qpg_cli.datasets.flaws import FLAW_TITLES, Flaw
from qpg_cli.datasets.moments import Moments, estimate_moments
from qpg_cli.datasets.shrinkage import shrunk_means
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
    flaws: tuple[Flaw, ...] = ()

    @property
    def all_notes(self) -> list[str]:
        return [*self.notes, *self.flaw_notes().values()]

    def flaw_notes(self, most: int = 5) -> dict[str, str]:
        """A sentence for each kind of flaw that was found, naming the first `most`."""
        notes = {}
        for kind, title in FLAW_TITLES.items():
            if found := [str(flaw) for flaw in self.flaws if flaw.kind == kind]:
                rest = f" and {len(found) - most:,} more" if len(found) > most else ""
                notes[kind] = f"{title}: {'; '.join(found[:most])}{rest}."
        return notes


@dataclass(frozen=True, eq=False)
class Dataset:
    """Oldest row first: `values` has shape (rows, N), in the units of `kind`, and NaN in holes."""

    assets: tuple[str, ...]
    dates: np.ndarray | None
    values: Floats
    kind: str
    reading: Reading = field(default_factory=Reading)

    @property
    def rows(self) -> int:
        return len(self.values)

    @cached_property
    def is_gap(self) -> np.ndarray:
        """For each step between rows, whether it is too long to be one period's return."""
        if self.kind != "prices" or self.dates is None:
            return np.zeros(self.rows - 1, bool)
        return is_long_gap(self.dates)

    @cached_property
    def _observed_rows(self) -> np.ndarray:
        """The row on which each observation ends."""
        present = ~np.isnan(self.values)
        if self.kind != "prices":
            return np.flatnonzero(present.any(axis=1))
        return np.flatnonzero((present[1:] & present[:-1]).any(axis=1) & ~self.is_gap) + 1

    @cached_property
    def observations(self) -> Floats | None:
        """Log returns for prices and returns, values as they are, and None for a matrix.

        A missing price makes that asset's returns on both sides NaN. No row is all NaN.
        """
        # One memory order, so that sums round alike wherever the table came from.
        values, rows = np.ascontiguousarray(self.values), self._observed_rows
        if self.kind == "prices":
            return np.diff(np.log(values), axis=0)[rows - 1]
        if self.kind == "returns":
            return np.log1p(values[rows])
        return values[rows] if self.kind == "values" else None

    @property
    def observation_dates(self) -> np.ndarray | None:
        """The date of each observation; for a return, the date on which it ends."""
        return None if self.dates is None else self.dates[self._observed_rows]

    def window(self, start: int, stop: int) -> "Dataset":
        """The rows behind `observations[start:stop]`, which must not be empty."""
        observed = self._observed_rows[start:stop]
        rows = slice(observed[0] - (self.kind == "prices"), observed[-1] + 1)
        labels = set(map(self.label, range(rows.start, rows.stop))) if self.reading.flaws else ()
        flaws = tuple(flaw for flaw in self.reading.flaws if flaw.date in labels)
        return self.only(rows).noting(dropped={}, flaws=flaws)

    def only(self, rows: slice | np.ndarray) -> "Dataset":
        dates = None if self.dates is None else self.dates[rows]
        return replace(self, dates=dates, values=self.values[rows])

    def label(self, row: int | np.integer) -> str:
        return f"row {row + 1}" if self.dates is None else str(self.dates[row])

    def noting(self, **changes: Any) -> "Dataset":
        return replace(self, reading=replace(self.reading, **changes))

    def gaps(self) -> list[tuple[str, str]]:
        """The dates on either side of each long gap whose return is left out."""
        return [(self.label(step), self.label(step + 1)) for step in np.flatnonzero(self.is_gap)]

    def split(
        self, holdout: float, overlap: int = FEWEST_OBSERVATIONS
    ) -> tuple[Floats | None, Floats | None]:
        """The observations to train on, and the last `holdout` of them, if any."""
        rows = self.observations
        if rows is None:
            return None, None
        held = max(1, round(len(rows) * holdout)) if holdout else 0
        training = rows[: len(rows) - held]
        check_observations(training, self.assets, "after data.holdout" if held else "", overlap)
        return training, rows[len(training) :] if held else None

    def moments(self, holdout: float = 0, shrunk: bool = False) -> Moments:
        """Those of the training rows. A matrix stands for values with mean 0 and deviation 1."""
        training, _ = self.split(holdout)
        if training is None:
            correlation = correlation_of((self.values + self.values.T) / 2)
            return Moments(np.zeros(self.rows), np.ones(self.rows), correlation)
        moments = estimate_moments(training, shrunk)
        if not shrunk or self.kind == "values":  # values have no common mean to be drawn towards
            return moments
        return replace(moments, mean=shrunk_means(moments.mean, moments.deviation, len(training)))

    def target(self, holdout: float = 0) -> Floats:
        """The Pearson correlation matrix of the training rows."""
        return self.moments(holdout).correlation

    def fingerprint(self) -> str:
        dates = None if self.dates is None else np.datetime_as_string(self.dates).tolist()
        hashed = hashlib.sha256(json.dumps([self.kind, self.assets, dates]).encode())
        values = np.where(np.isnan(self.values), np.nan, self.values)  # NaN has many bit patterns
        hashed.update(np.ascontiguousarray(values, "<f8").data)
        return hashed.hexdigest()

    def summary(self) -> dict[str, object]:
        """What was read, as it is printed and stored."""
        span = {} if self.dates is None else {"start": self.label(0), "end": self.label(-1)}
        counts = {}
        if self.observations is not None:
            spans = {asset: self._span(column) for column, asset in enumerate(self.assets)}
            counts = {"observations": len(self.observations), "spans": spans}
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
            "notes": self.reading.all_notes,
            "flaws": list(map(asdict, self.reading.flaws)),
        }

    def _span(self, column: int) -> dict[str, object]:
        first, last = np.flatnonzero(~np.isnan(self.values[:, column]))[[0, -1]]
        count = int((~np.isnan(np.asarray(self.observations)[:, column])).sum())
        return {"start": self.label(first), "end": self.label(last), "observations": count}


def check_observations(
    observations: Floats,
    assets: tuple[str, ...],
    when: str = "",
    overlap: int = FEWEST_OBSERVATIONS,
) -> None:
    """Refuse rows that have no correlation matrix. Each pair must share `overlap` of them."""
    when = f" {when}" if when else ""
    if len(observations) < FEWEST_OBSERVATIONS:
        raise InputError(
            f"Too few rows: {len(observations)} observations are left{when}, and a correlation "
            f"needs at least {FEWEST_OBSERVATIONS}. Use more rows or a wider window."
        )
    is_seen = (~np.isnan(observations)).astype(np.float32)
    shared = is_seen.T @ is_seen if not is_seen.all() else np.array([[len(is_seen)]])
    if shared.min() < overlap:
        pair = np.unravel_index(shared.argmin(), shared.shape)
        fault = f"{assets[pair[0]]!r} and {assets[pair[1]]!r} overlap in {shared.min():.0f} rows"
        if (own := shared.diagonal()).min() < FEWEST_OBSERVATIONS:
            fault = f"{assets[own.argmin()]!r} has {own.min():.0f} observations"
        raise InputError(
            f"{fault}{when}, and a correlation needs at least {FEWEST_OBSERVATIONS}. Leave one "
            "out with data.assets, or use other rows, dated alike for all assets."
        )
    highest, lowest = np.nanmax(observations, axis=0), np.nanmin(observations, axis=0)
    is_constant = highest - lowest <= 1e-11 * np.maximum(highest, -lowest)
    if is_constant.any():
        raise InputError(
            f"The series {assets[int(is_constant.argmax())]!r} is constant{when}, so it has no "
            "correlation with anything. Leave it out with data.assets."
        )
