"""What a model with memory answers about the days that follow its last row."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from qpg_cli.optics import Floats
from qpg_cli.optics.circuit import Circuit


class Day(NamedTuple):
    """One day's ordinary circuit, and its affine map."""

    circuit: Circuit
    scale: Floats
    shift: Floats


class Responses(NamedTuple):
    """Volatility on each day after a `shock` of that many deviations, as a ratio to the usual.

    The first two are the market's after its own fall or rise, and `own_fall` is an asset's after a
    fall of its own. Correlations follow a lasting change up to `drift_share` of the way.
    """

    shock: float
    market_fall: Floats
    market_rise: Floats
    own_fall: Floats | None
    drift_share: float
    drift_half_life: float | None


class Memory(ABC):
    """It has followed `rows` rows, the last dated `as_of`. All rows are in data units.

    A day's row is `mean`, plus that day's map times an innovation whose law is fixed.
    """

    as_of: str | None
    rows: int
    long_run_covariance: Floats

    @property
    @abstractmethod
    def mean(self) -> Floats: ...

    @abstractmethod
    def day(self) -> Day: ...

    @abstractmethod
    def after(self, rows: Floats, as_of: str | None) -> "Memory": ...

    @abstractmethod
    def at_rest(self) -> "Memory":
        """As before any row: every average is at its long-run value."""

    @abstractmethod
    def log_density(self, rows: Floats) -> Floats:
        """Of what was observed in each row, given the rows before it."""

    @abstractmethod
    def maps(self, rows: Floats) -> Iterator[Floats]:
        """Each row's map, shape (N, N), from the rows before it."""

    @abstractmethod
    def draw_innovations(self, shots: int, rng: np.random.Generator) -> Floats:
        """Shape (shots, N)."""

    @abstractmethod
    def paths(
        self, count: int, days: int, rng: np.random.Generator, first_day: Floats | None = None
    ) -> Iterator[Floats]:
        """Blocks of shape (paths, days, N), which go on from the rows `first_day` if given."""

    @abstractmethod
    def responses(self) -> Responses: ...

    @abstractmethod
    def stored(self) -> dict[str, Any]: ...
