"""Intervals for the data's own figures, by a circular block bootstrap.

A resample is held as the number of times that it takes each row, so no column is sorted twice.
arch has this bootstrap, but importing it takes longer than all the resampling.
"""

from collections.abc import Iterator

import numpy as np

from qpg_cli.evaluation.persistence import block_length
from qpg_cli.evaluation.statistics import (
    ScoringSetup,
    Statistics,
    observed_mean,
    risk_statistics,
    shape_statistics,
)
from qpg_cli.optics import Floats
from qpg_cli.risk.shortfall import LEVELS, TailRisk, tail_sizes

FEWEST_ROWS = 20
_COVERAGE = (0.025, 0.975)
_RESAMPLES = (200, 1000)
_WORK = 5 * 10**8
# Drawing a resample takes as long as measuring this many columns on it.
_COUNTING_COST = 20
# The block length follows the mean over this many columns at most.
_MOST_JUDGED = 50
_BLOCK_VALUES = 2**22


def resampled_counts(
    rows: int, block: int, resamples: int, rng: np.random.Generator
) -> Iterator[np.ndarray]:
    """Arrays of shape (some resamples, rows)."""
    step = max(1, _BLOCK_VALUES // rows)
    for done in range(0, resamples, step):
        starts = rng.integers(rows, size=(min(step, resamples - done), -(-rows // block), 1))
        taken = (starts + np.arange(block)).reshape(len(starts), -1)[:, :rows] % rows
        yield np.array([np.bincount(resample, minlength=rows) for resample in taken])


def counted_tail_risk(gains: Floats, order: np.ndarray, counts: np.ndarray) -> TailRisk:
    """`tail_risk` of each resample, shape (levels, resamples, columns). `order` sorts `gains`."""
    by_row = np.array(counts.T, np.int32, order="C")
    var, es = np.full((2, len(LEVELS), len(counts), gains.shape[1]), np.nan)
    for column, ranked in enumerate(order.T):
        missing = np.flatnonzero(np.isnan(gains[:, column]))
        if not (observed := len(gains) - len(missing)):
            continue
        sizes = tail_sizes(len(gains) - by_row[missing].sum(axis=0)[:, None]).T.clip(1e-9)
        depth = min(int(1.5 * sizes.max()) + 10, observed)
        while depth < observed and (by_row[ranked[:depth]].sum(axis=0) < sizes[0]).any():
            depth = min(depth + depth // 2, observed)
        losses, taken = -gains[ranked[:depth], column], by_row[ranked[:depth]]
        seen = taken.cumsum(axis=0, dtype=np.int32)
        for level, size in enumerate(sizes):
            is_whole = seen < size
            whole = taken * is_whole
            var[level, :, column] = last = losses.take(is_whole.sum(axis=0), mode="clip")
            es[level, :, column] = (losses @ whole + last * (size - whole.sum(axis=0))) / size
    return TailRisk(var, es)


def intervals(
    rows: Floats, scoring: ScoringSetup, series: dict[str, Floats], rng: np.random.Generator
) -> tuple[Statistics, dict[str, int]]:
    """95% intervals, shape (2, …), for `sample_figures` and for the mean of each of `series`.

    The second result says how they were made.
    """
    affordable = _WORK // (len(rows) * (rows.shape[1] + _COUNTING_COST))
    block, resamples = (
        block_length(rows[:, :: -(-rows.shape[1] // _MOST_JUDGED)]),
        int(np.clip(affordable, *_RESAMPLES)),
    )
    gains, series = scoring.gains(rows), series | scoring.joint_events(rows)
    order = np.argsort(gains, axis=0)
    found = []
    for counts in resampled_counts(len(rows), block, resamples, rng):
        shares = counts / len(rows)
        found.append(
            risk_statistics(counted_tail_risk(gains, order, counts))
            | shape_statistics(rows, shares)
            | {
                name: observed_mean(by_row[:, None], shares=shares)
                for name, by_row in series.items()
            }
        )
    bounds = {
        name: np.quantile(np.concatenate([part[name] for part in found]), _COVERAGE, axis=0)
        for name in found[0]
    }
    return bounds, {"resamples": resamples, "block_rows": block}
