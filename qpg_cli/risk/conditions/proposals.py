"""Trials for a conditional sample: each source keeps the exact conditional law among its rows."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain
from typing import NamedTuple

import numpy as np

from qpg_cli.model import Model
from qpg_cli.optics import Floats
from qpg_cli.risk.conditions.event import Event

_BLOCK_VALUES = 2**18
_FEWEST_FIRST_TRIALS = 30_000
# A tilted proposal takes as long as this many plain samples of one output.
_TILTED_COST = 5
# In standard deviations. Further out or narrower, floating point cannot hold the probability.
_FURTHEST = 40
_NARROWEST = 1e-12


class Trials(NamedTuple):
    """The `odds` with which each trial was to be kept, and the `rows` of those that were."""

    odds: Floats
    rows: Floats


@dataclass(frozen=True)
class Proposals:
    """The event's probability is `scale` times the mean odds. A trial costs `cost` values."""

    method: str
    trials: Iterator[Trials]
    cost: int
    scale: float = 1.0
    is_scale_exact: bool = False


def plain_proposals(model: Model, event: Event, rng: np.random.Generator, units: str) -> Proposals:
    """The circuit's own samples, of which those in the event are kept."""
    # A sampler's own blocks can take seconds, and a common event needs far less.
    first = max(_FEWEST_FIRST_TRIALS, _BLOCK_VALUES // len(model.assets))
    later = (model.sample_blocks(shots, rng, units) for shots in (4 * first, 16 * first, 2**62))
    blocks = chain(model.sample_blocks(first, rng, units), chain.from_iterable(later))
    trials = (Trials(1.0 * (holds := event.holds(rows)), rows[holds]) for rows in blocks)
    return Proposals("rejection", trials, len(model.assets))


def gaussian_proposals(
    model: Model, event: Event, rng: np.random.Generator, units: str
) -> Proposals:
    """The bounded outputs from a truncated normal, and the others from their law given those."""
    from qpg_cli.risk.conditions.truncated_normal import TruncatedNormal

    lower, upper = _standard_bounds(model, event, units)
    if not (lower + _NARROWEST < upper).all():
        return Proposals("truncated normal", iter(()), 1, 0.0)
    correlation, columns = model.circuit.correlation(), event.columns
    among = correlation[np.ix_(columns, columns)]
    box, regression = (
        TruncatedNormal(among, lower, upper),
        np.linalg.solve(among, correlation[columns]),
    )
    mixing = np.linalg.cholesky(correlation).T
    # Free samples, less what the bounded outputs explain of them.
    mixing -= mixing[:, columns] @ regression
    gain, shift = _affine_map(model, units)
    count = max(1000, _BLOCK_VALUES // len(correlation))

    def trials() -> Iterator[Trials]:
        while True:
            points, odds = box.propose(count, rng)
            kept = points[rng.random(count) < odds]
            rows = kept @ regression + rng.standard_normal((len(kept), len(mixing))) @ mixing
            rows[:, columns] = kept
            rows = rows * gain + shift
            rows = np.expm1(rows) if units == "simple" else rows
            yield Trials(odds, rows[event.holds(rows)])  # rounding can land on a bound

    cost, scale = _TILTED_COST * len(columns), math.exp(box.log_bound)
    return Proposals("truncated normal", trials(), cost, scale, len(columns) == 1)


def _affine_map(model: Model, units: str) -> tuple[Floats, Floats]:
    """From standard values to `units`, or to log returns for simple ones."""
    unit = model.unit_map(units)
    return unit.gain * model.raw_deviation, unit.gain * model.circuit.mean() + unit.offset


def _standard_bounds(model: Model, event: Event, units: str) -> Floats:
    gain, shift = _affine_map(model, units)
    bounds = np.array([event.lower, event.upper])
    with np.errstate(divide="ignore", over="ignore"):
        if units == "simple":
            bounds = np.log1p(np.maximum(bounds, -1))
        bounds = (bounds - shift[event.columns]) / gain[event.columns]
    return np.where(np.abs(bounds) > _FURTHEST, np.copysign(np.inf, bounds), bounds)
