"""From a stream of weighted trials to equally weighted rows, in bounded memory.

This is priority sampling (Duffield, Lund and Thorup, J. ACM 54, 2007). A trial's priority is its
weight over a uniform number, and the highest are kept. That is rejection sampling, with the best
priority that was dropped for a bound. Only a trial heavier than that bound can be repeated.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from qpg_cli.optics import Floats

# Arrays of this size stay in the cache.
BATCH_VALUES = 2**16


class Batch(NamedTuple):
    """The mean weight is the event's chance. `drafts` gives a row for each trial asked for."""

    log_weights: Floats
    drafts: Callable[[np.ndarray], Floats]


class Reservoir:
    def __init__(self, rows: int, rng: np.random.Generator) -> None:
        self._rng, self._drafts = rng, np.empty((0, 0))
        self._log_weights, self._priorities = np.full((2, rows), -np.inf)
        self._log_bound = -math.inf

    def add(self, batch: Batch) -> None:
        rows = len(self._priorities)
        offered = batch.log_weights + self._rng.standard_exponential(len(batch.log_weights))
        every = np.append(self._priorities, offered)
        self._log_bound = max(self._log_bound, np.partition(every, -rows - 1)[-rows - 1])
        if len(kept := np.flatnonzero(offered > self._log_bound)):
            slots = np.flatnonzero(self._priorities <= self._log_bound)[: len(kept)]
            drafts = batch.drafts(kept)
            if not self._drafts.size:
                self._drafts = np.empty((rows, drafts.shape[1]))
            self._drafts[slots] = drafts
            self._log_weights[slots], self._priorities[slots] = (
                batch.log_weights[kept],
                offered[kept],
            )

    def copies(self) -> np.ndarray:
        """How often to use each trial, by systematic resampling. All 0 if none has any weight."""
        logs = np.maximum(self._log_weights, self._log_bound)
        if logs.max() == -np.inf:
            return np.zeros(len(logs), int)
        totals = np.exp(logs - logs.max()).cumsum()
        edges = np.floor(totals / totals[-1] * len(logs) + self._rng.random())
        return np.diff(edges.clip(0, len(logs)).astype(int), prepend=0)

    def drafts(self, copies: np.ndarray) -> Floats:
        """Shuffled, so that any part of them is a sample too."""
        return self._drafts[self._rng.permutation(np.arange(len(copies)).repeat(copies))]


def effective_size(log_weights: Floats) -> float:
    """Kish's (Σw)²/Σw²: how many equally weighted trials would be as precise."""
    if (top := log_weights.max()) == -np.inf:
        return 0.0
    weights = np.exp(log_weights - top)
    return float(weights.sum() ** 2 / (weights @ weights))


def log_mean(log_weights: Floats) -> float:
    if (top := log_weights.max()) == -np.inf:
        return -math.inf
    return float(top + np.log(np.exp(log_weights - top).mean()))
