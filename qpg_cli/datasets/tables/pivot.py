"""From rows in any order, repeats included, to one row for each date."""

from collections.abc import Callable

import numpy as np

from qpg_cli.datasets.tables.dates import Stamps
from qpg_cli.errors import InputError
from qpg_cli.optics import Floats

_STAMPS_A_DAY = 1.5


def calendar(stamps: Stamps, rows: np.ndarray) -> np.ndarray:
    """Days as they are written; or times, in UTC if they have offsets, for intraday data.

    `rows` picks out the rows of one asset, which show how often it has a value.
    """
    days = stamps.local.astype("datetime64[D]")
    count = len(np.unique(stamps.local[rows]))
    if not count or count < _STAMPS_A_DAY * len(np.unique(days[rows])):
        return days
    times = stamps.local if stamps.offsets is None else stamps.local - stamps.offsets
    seconds = times.astype("datetime64[s]")
    return seconds if (seconds == times).all() else times


def without_repeats(
    keys: np.ndarray, values: Floats, place: Callable[[int, int], str], rows: np.ndarray
) -> tuple[np.ndarray, Floats]:
    """The first row of each key in sorted order, and its values. Repeats must agree."""
    if (keys[1:] > keys[:-1]).all():
        return np.arange(len(keys)), values
    order = np.argsort(keys, kind="stable")
    keys, values = keys[order], values[order]
    starts = np.flatnonzero(np.concatenate([[True], keys[1:] != keys[:-1]]))
    if len(starts) == len(keys):
        return order, values
    highest = np.fmax.reduceat(values, starts)
    for group, column in np.argwhere(highest > np.fmin.reduceat(values, starts))[:1]:
        members = np.flatnonzero(keys == keys[starts[group]])
        found = values[members, column]
        first, second = sorted(members[[np.nanargmin(found), np.nanargmax(found)]])
        raise InputError(
            f"{place(order[second], column)}: {values[second, column]} conflicts with "
            f"{values[first, column]} in row {rows[order[first]]}, for the same date. Keep one."
        )
    return order[starts], highest
