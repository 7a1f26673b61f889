"""A trained model: a circuit, the affine map of Eq. 8, and the names of its outputs."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from qpg_cli.datasets.moments import Moments
from qpg_cli.errors import InputError, did_you_mean
from qpg_cli.optics import Floats
from qpg_cli.optics.circuit import Circuit
from qpg_cli.optics.memory import Memory
from qpg_cli.optics.sampler import BLOCK_VALUES

UNITS = ("data", "simple", "standard", "raw")


class UnitMap(NamedTuple):
    """Homodyne outcomes x become gain·x + offset, and then exp(·) − 1 if it `is_simple`."""

    gain: Floats
    offset: Floats
    is_simple: bool

    def finished(self, linear: Floats) -> Floats:
        """In place, from gain·x + offset."""
        return np.expm1(linear, out=linear) if self.is_simple else linear


@dataclass(frozen=True, eq=False)
class Model:
    """Samples in data units are `scale`·x + `shift`, for homodyne outcomes x.

    `kind` is the `data.kind` that it was fitted to. Prices and returns are modelled as log returns.
    With a `memory`, the circuit and the affine map are those of the day after its last row.
    """

    assets: tuple[str, ...]
    kind: str
    circuit: Circuit
    scale: Floats
    shift: Floats
    memory: Memory | None = None

    @classmethod
    def remembering(cls, memory: Memory, assets: tuple[str, ...], kind: str) -> "Model":
        return cls(assets, kind, *memory.day(), memory)

    @classmethod
    def matching(
        cls, circuit: Circuit, assets: tuple[str, ...], kind: str, moments: Moments
    ) -> "Model":
        """Eq. 8, from the circuit's exact moments and the data's."""
        scale = moments.deviation / np.sqrt(circuit.covariance().diagonal())
        return cls(assets, kind, circuit, scale, moments.mean - scale * circuit.mean())

    def after(self, rows: Any, as_of: str | None = None) -> "Model":
        """The model of the day after these further rows, the last of which is dated `as_of`."""
        if self.memory is None:
            return self
        memory = self.memory.after(self.in_order(rows), as_of)
        return self.remembering(memory, self.assets, self.kind)

    def following(self, history: Floats, as_of: str | None = None) -> "Model":
        """The model of the day after `history`, which starts where the training rows did."""
        if self.memory is None:
            return self
        if len(history) < self.memory.rows:
            return self.at_rest().after(history, as_of)
        return self.after(history[self.memory.rows :], as_of)

    def at_rest(self) -> "Model":
        """The model before any row, from which to score or follow a series from its start."""
        if self.memory is None:
            return self
        return self.remembering(self.memory.at_rest(), self.assets, self.kind)

    def one_day(self) -> "Model":
        """The same day's model without the memory, so that every row is scored as that day's."""
        return replace(self, memory=None)

    @property
    def day(self) -> str | None:
        """Which day the circuit is for, such as "the day after 2020-03-13". None for any day."""
        if self.memory is None:
            return None
        if not self.memory.rows:
            return "a day of long-run volatility"
        return f"the day after {self.memory.as_of or f'observation {self.memory.rows:,}'}"

    @property
    def is_of_returns(self) -> bool:
        return self.kind in ("prices", "returns")

    @cached_property
    def raw_deviation(self) -> Floats:
        """Each output's standard deviation before the affine map."""
        return np.sqrt(self.circuit.covariance().diagonal())

    @property
    def mean(self) -> Floats:
        """Of each output, in data units."""
        return self.scale * self.circuit.mean() + self.shift

    def unit_map(self, units: str) -> UnitMap:
        if units not in UNITS:
            raise InputError(f"Units must be one of {', '.join(UNITS)}; got {units!r}.")
        if units == "simple" and not self.is_of_returns:
            raise InputError(
                f"Units 'simple' need prices or returns, but this run has data.kind: {self.kind}. "
                "Use data, standard or raw."
            )
        if units == "raw":
            return UnitMap(np.ones_like(self.scale), np.zeros_like(self.shift), False)
        if units == "standard":
            return UnitMap(1 / self.raw_deviation, -self.circuit.mean() / self.raw_deviation, False)
        return UnitMap(self.scale, self.shift, units == "simple")

    def log_density(self, rows: Any) -> Floats:
        """The exact log density of each row, in data units. Raises NoExactForm if there is none.

        A DataFrame's columns are matched by name. A NaN is a value that was not observed.
        With memory, the rows are a series that follows its last row, each given those before.
        """
        rows = self.in_order(rows)
        if self.memory:
            return self.memory.log_density(rows)
        outcomes = (rows - self.shift) / self.scale
        return self.circuit.log_density(outcomes) - ~np.isnan(rows) @ np.log(self.scale)

    def in_order(self, rows: Any) -> Floats:
        """Rows as an array with a column an asset. A Series, or a flat array, is one row."""
        if hasattr(rows, "keys"):
            rows = rows[self._labels_in_order(list(rows.keys()))]
        try:
            if hasattr(rows, "iloc"):  # pandas' own NA is no float
                rows = rows.astype(float)
            table = np.atleast_2d(np.asarray(rows, float))
        except (TypeError, ValueError):
            raise InputError("The rows must be a table of numbers, a column an asset.") from None
        if table.ndim != 2 or table.shape[1] != len(self.assets):
            raise InputError(
                f"The rows have shape {np.shape(rows)}, and the model has {len(self.assets)} "
                f"assets. Give an array of shape (rows, {len(self.assets)}), or a DataFrame."
            )
        if np.isinf(table).any():
            raise InputError("The rows hold an infinite value. Use NaN for one that is missing.")
        return table

    def _labels_in_order(self, labels: list[Any]) -> list[Any]:
        by_name = {str(label): label for label in labels}
        for asset in self.assets:
            if asset not in by_name:
                raise InputError(
                    f"The rows have no column {asset!r}, which is one of the model's assets."
                    + (did_you_mean(asset, by_name.keys() - self.assets) or " Add it.")
                )
        return [by_name[asset] for asset in self.assets]

    def sample(self, shots: int, rng: np.random.Generator, units: str = "data") -> Floats:
        """Samples of shape (shots, N). Raises NoSampler if there is no efficient way."""
        unit = self.unit_map(units)
        return unit.finished(self.circuit.sampler().mapped(unit.gain, unit.offset).draw(shots, rng))

    def sample_blocks(
        self, shots: int, rng: np.random.Generator, units: str = "data"
    ) -> Iterator[Floats]:
        """The same rows as `sample`, a block at a time."""
        unit = self.unit_map(units)
        blocks = self.circuit.sampler().mapped(unit.gain, unit.offset).blocks(shots, rng)
        return map(unit.finished, blocks)

    def path_blocks(
        self, count: int, days: int, rng: np.random.Generator, first_day: Floats | None = None
    ) -> Iterator[Floats]:
        """Paths in data units, in blocks of shape (paths, days, N). Each feeds on its own rows.

        `first_day`, shape (count, N), fixes where they start. Without memory, days are independent.
        """
        if self.memory and days > 1:
            yield from self.memory.paths(count, days, rng, first_day)
            return
        size = max(1, BLOCK_VALUES // (days * len(self.assets)))
        sampler = self.circuit.sampler().mapped(self.scale, self.shift)
        for start in range(0, count, size):
            paths = min(size, count - start)
            block = sampler.draw(paths * days, rng).reshape(paths, days, -1)
            if first_day is not None:
                block[:, 0] = first_day[start : start + size]
            yield block
