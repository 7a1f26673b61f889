"""A filter and the sources that it drives: the memory of a `Model`."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from qpg_cli import progress
from qpg_cli.families.driven.circuit import DrivenCircuit
from qpg_cli.families.driven.memory.filter import Filter, History, Innovations, State
from qpg_cli.families.driven.memory.paths import Paths, block_size
from qpg_cli.families.driven.memory.responses import shock_responses
from qpg_cli.families.driven.memory.stored import load_filter, stored_filter
from qpg_cli.families.protocol import stored_numbers
from qpg_cli.optics import Floats
from qpg_cli.optics.memory import Day, Memory, Responses
from qpg_cli.optics.sampler import Sampler


@dataclass(frozen=True, eq=False)
class FeedForward(Memory):
    """The outcomes of the circuit `innovations`, less their mean, are the filter's y."""

    filter: Filter
    innovations: DrivenCircuit
    state: State
    as_of: str | None
    rows: int
    long_run_covariance: Floats

    @property
    def mean(self) -> Floats:
        return self.filter.mean

    def day(self) -> Day:
        """D goes into the affine map, and so does a common gain, which both save squeezing."""
        deviation, mixed = self.filter.day_map(self.state)
        matrix = mixed @ self.innovations.linear_map.matrix
        widths = np.linalg.svd(matrix, compute_uv=False)
        gain = np.sqrt(widths[0] * widths[-1])
        circuit, scale = self.innovations.with_linear_map(matrix / gain), deviation * gain
        return Day(circuit, scale, self.filter.mean - scale * circuit.mean())

    def after(self, rows: Floats, as_of: str | None) -> "FeedForward":
        if not len(rows):
            return self
        state = self.filter.follow(self.state, rows).finish().state
        return replace(self, state=state, as_of=as_of, rows=self.rows + len(rows))

    def at_rest(self) -> "FeedForward":
        return replace(self, state=self.filter.at_rest(), as_of=None, rows=0)

    def log_density(self, rows: Floats) -> Floats:
        history = self.filter.follow(self.state, rows)
        return self.scores(rows, history, history.finish())

    def scores(self, rows: Floats, history: History, found: Innovations) -> Floats:
        """The log densities of rows that the filter has already followed."""
        is_whole = np.isnan(rows).sum(axis=1) == 0
        scores = -found.log_volumes
        if is_whole.any():
            outcomes = found.rows[is_whole] + self.innovations.mean()
            scores[is_whole] += self.innovations.log_density(outcomes)
        if not is_whole.all():
            with progress.task("Scoring incomplete rows", len(rows)) as advance:
                for index, matrix in enumerate(history.maps()):
                    if not is_whole[index]:
                        scores[index] = self._marginal_log_density(rows[index], matrix)
                    advance(1)
        return scores

    def _marginal_log_density(self, row: Floats, matrix: Floats) -> float:
        standard = matrix / self.filter.deviation[:, None]
        circuit = self.innovations.with_linear_map(standard @ self.innovations.linear_map.matrix)
        with progress.shown_by(None):
            score = circuit.log_density(self.filter.standard(row[None]).T + circuit.mean())[0]
        return score - ~np.isnan(row) @ np.log(self.filter.deviation)

    def maps(self, rows: Floats) -> Iterator[Floats]:
        return self.filter.follow(self.state, rows).maps()

    @cached_property
    def _sampler(self) -> Sampler:
        gain = np.ones_like(self.filter.mean)
        return self.innovations.sampler().mapped(gain, -self.innovations.mean())

    def draw_innovations(self, shots: int, rng: np.random.Generator) -> Floats:
        return self._sampler.draw(shots, rng)

    def paths(
        self, count: int, days: int, rng: np.random.Generator, first_day: Floats | None = None
    ) -> Iterator[Floats]:
        filter, size = self.filter, block_size(self.filter, days)
        if first_day is not None:
            deviation, mixed = filter.day_map(self.state)
            unmixing = np.linalg.inv(mixed) / deviation
        for start in range(0, count, size):
            paths = min(size, count - start)
            block = self.draw_innovations(days * paths, rng).reshape(days, paths, -1)
            if first_day is not None:
                block[0] = (first_day[start : start + size] - filter.mean) @ unmixing.T
            walk = Paths(filter, self.state, paths, days)
            for day in block:
                moves = walk.step(np.ascontiguousarray(day.T, np.float32)).moves
                np.multiply(moves.T, filter.deviation, out=day)
            block += filter.mean
            if first_day is not None:
                block[0] = first_day[start : start + size]
            yield block.transpose(1, 0, 2)

    def responses(self) -> Responses:
        return shock_responses(self.filter, self.draw_innovations)

    def stored(self) -> dict[str, Any]:
        when = {"as_of": self.as_of, "rows": self.rows}
        long_run = {"long_run_covariance": self.long_run_covariance}
        return when | long_run | stored_filter(self.filter, self.state)

    @classmethod
    def load(cls, stored: dict[str, Any], circuit: DrivenCircuit, scale: Floats) -> "FeedForward":
        """The sources are those of the day's `circuit`."""
        filter, state = load_filter(stored, circuit.modes)
        deviation, mixed = filter.day_map(state)
        matrix = np.linalg.solve(mixed, (scale / deviation)[:, None] * circuit.linear_map.matrix)
        covariance = stored_numbers(stored, "long_run_covariance").reshape(mixed.shape)
        innovations = circuit.with_linear_map(np.asarray(matrix, float))
        return cls(filter, innovations, state, stored["as_of"], int(stored["rows"]), covariance)
