"""Homodyne samples, a block at a time."""

import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from qpg_cli.optics import Floats

BLOCK_VALUES = 2**21
# For sources that pay for tables again in every block.
LARGE_BLOCK_VALUES = 2**24
_MOST_BLOCK_ROWS = 2**19


@dataclass(frozen=True, eq=False)
class Sampler:
    """Rows are `sources(shots, rng)` times `mixing`, plus normal `noise` and then `offset`.

    `affordable_shots` is about as many as take a few seconds, where that is fewer than is usual.
    """

    sources: Callable[[int, np.random.Generator], Floats]
    mixing: Floats
    noise: Floats | float = 0.0
    offset: Floats | float = 0.0
    block_values: int = BLOCK_VALUES
    affordable_shots: int = sys.maxsize

    @classmethod
    def normal(cls, covariance: Floats) -> "Sampler":
        return cls(
            lambda shots, rng: rng.standard_normal((shots, len(covariance))),
            np.asarray(np.linalg.cholesky(covariance).T, float),
        )

    def mapped(self, gain: Floats, offset: Floats) -> "Sampler":
        """Of gain·x + offset, at no extra cost a row."""
        mixing, noise = self.mixing * gain, self.noise * gain
        return replace(self, mixing=mixing, noise=noise, offset=self.offset * gain + offset)

    def blocks(self, shots: int, rng: np.random.Generator) -> Iterator[Floats]:
        """Arrays of shape (rows, N), `shots` rows in all, in bounded memory."""
        for start in range(0, shots, self._block_rows):
            rows = min(shots - start, self._block_rows)
            yield self._fill(np.empty((rows, self.mixing.shape[1])), rng)

    def draw(self, shots: int, rng: np.random.Generator) -> Floats:
        """The same rows as `blocks`, in one array."""
        samples = np.empty((shots, self.mixing.shape[1]))
        for start in range(0, shots, self._block_rows):
            self._fill(samples[start : start + self._block_rows], rng)
        return samples

    @property
    def _block_rows(self) -> int:
        return min(self.block_values // self.mixing.shape[1], _MOST_BLOCK_ROWS)

    def _fill(self, out: Floats, rng: np.random.Generator) -> Floats:
        np.matmul(self.sources(len(out), rng), self.mixing, out=out)
        if np.any(self.noise):
            out += rng.standard_normal(out.shape) * self.noise
        if np.any(self.offset):
            out += self.offset
        return out
