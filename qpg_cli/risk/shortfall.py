"""Value at risk and expected shortfall. Both are losses, so a bad day is a positive number.

Among n outcomes at level c, VaR is the ⌈n(1 − c)⌉-th largest loss, and expected shortfall is the
mean of the n(1 − c) largest, in which the last may count in part.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from qpg_cli.optics import Floats

LEVELS = (0.95, 0.975, 0.99)


class TailRisk(NamedTuple):
    """The first axis is the level."""

    var: Floats
    es: Floats


def outcomes(rows: Floats, are_log_returns: bool) -> Floats:
    """What a holder gains: simple returns, which add up across assets as log returns do not."""
    return np.expm1(rows) if are_log_returns else rows


def tail_sizes(count: int | np.ndarray, levels: Sequence[float] = LEVELS) -> Floats:
    """n(1 − c), without the rounding error that would make 5 rows into 6."""
    return np.round(count * (1 - np.array(levels)), 6)


def tail_risk(gains: Floats, levels: Sequence[float] = LEVELS) -> TailRisk:
    """Of each column, or of one series, over the outcomes that are not NaN.

    >>> tail_risk(np.arange(-10.0, 90), [0.975])
    TailRisk(var=array([8.]), es=array([9.2]))
    """
    if not len(gains):
        return TailRisk(*np.full((2, len(levels), *gains.shape[1:]), np.nan))
    if np.isnan(gains.sum()) and np.isnan(gains).any():
        columns = gains.reshape(len(gains), -1).T
        each = np.stack([tail_risk(own[~np.isnan(own)], levels) for own in columns], axis=-1)
        return TailRisk(*each.reshape(2, len(levels), *gains.shape[1:]))
    sizes = tail_sizes(len(gains), levels)
    ranks = np.arange(np.ceil(sizes.max()), dtype=int)
    worst = np.array(gains.T, order="C")
    worst.partition(ranks[-1])
    losses = -np.sort(worst[..., : len(ranks)]).T
    shares = np.clip(sizes[:, None] - ranks, 0, 1) / sizes[:, None]
    return TailRisk(losses[np.ceil(sizes).astype(int) - 1], shares @ losses)
