"""The sets of rows that a run is scored on."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from qpg_cli.datasets.dataset import Dataset, Reading, check_observations
from qpg_cli.datasets.moments import estimate_moments
from qpg_cli.errors import InputError
from qpg_cli.optics import Floats


@dataclass(frozen=True, eq=False)
class RowSet:
    """`key` is training, held_out or on. A correlation matrix has no `rows`, and a few rows have
    no `correlation`. Samples and measured shots are not a series in time.
    """

    key: str
    title: str
    rows: Floats | None
    dates: np.ndarray | None
    correlation: Floats | None
    reading: Reading = field(default_factory=Reading)
    is_series: bool = True

    def summary(self) -> dict[str, Any]:
        count = {} if self.rows is None else {"rows": len(self.rows)}
        if self.dates is None:
            return count
        return count | {"start": str(self.dates[0]), "end": str(self.dates[-1])}

    def description(self) -> str:
        """
        >>> RowSet("on", "new.csv", np.ones((1200, 2)), None, None).description()
        'new.csv (1,200 rows)'
        """
        if self.rows is None:
            return self.title
        span = "" if self.dates is None else f", {self.dates[0]} to {self.dates[-1]}"
        return f"{self.title} ({len(self.rows):,} row{'s' * (len(self.rows) != 1)}{span})"


def own_sets(dataset: Dataset, holdout: float, target: Floats) -> list[RowSet]:
    """The training rows, then the held-out rows if there are any."""
    training, held = dataset.split(holdout)
    dates, cut = dataset.observation_dates, 0 if training is None else len(training)
    early, late = (None, None) if dates is None else (dates[:cut], dates[cut:])
    sets = [RowSet("training", "the training data", training, early, target, dataset.reading)]
    if held is not None:
        correlation = _correlation(held, dataset.assets)
        sets.append(RowSet("held_out", "the held-out data", held, late, correlation))
    return sets


def other_set(dataset: Dataset) -> RowSet:
    rows, source = dataset.observations, dataset.reading.source
    if rows is None:
        return RowSet("on", source, None, None, dataset.target())
    if not len(rows):
        raise InputError(f"{source} has no observation to score. A return needs two prices.")
    correlation = _correlation(rows, dataset.assets)
    return RowSet("on", source, rows, dataset.observation_dates, correlation, dataset.reading)


def rows_in_common(training: RowSet, other: RowSet) -> int:
    """How many of the other rows fall on training dates or, with no dates, are training rows."""
    if training.rows is None or other.rows is None:
        return 0
    if training.dates is not None and other.dates is not None:
        return int(np.isin(other.dates, training.dates).sum())
    seen = {row.tobytes() for row in training.rows}
    return sum(row.tobytes() in seen for row in other.rows)


def _correlation(rows: Floats, assets: tuple[str, ...]) -> Floats | None:
    try:
        check_observations(rows, assets)
    except InputError:
        return None
    return estimate_moments(rows).correlation
