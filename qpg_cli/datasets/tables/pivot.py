"""From rows in any order, repeats included, to one row for each date."""

from collections.abc import Callable

import numpy as np

from qpg_cli.datasets.spacing import weekdays
from qpg_cli.datasets.tables.dates import Stamps
from qpg_cli.errors import InputError
from qpg_cli.optics import Floats

_STAMPS_A_DAY = 1.5
_FRIDAY, _SUNDAY = 4, 6
_QUARTERS_A_DAY = 96
_NEW_ZEALAND_MIDNIGHT, _NOON, _EVENING = 11 * 4, 12 * 4, 18 * 4  # in quarter hours
_Dates = tuple[np.ndarray, tuple[str, ...]]


def calendar(stamps: Stamps, owners: np.ndarray, is_filled: np.ndarray, source: str) -> _Dates:
    """Days, and notes on them; or times, in UTC if they have offsets, for intraday data."""
    own = np.unique(stamps.local[is_filled & (owners == 0)])
    if len(own) < _STAMPS_A_DAY * max(len(np.unique(own.astype("datetime64[D]"))), 1):
        return _trading_days(stamps, owners, source)
    times = stamps.local if stamps.offsets is None else stamps.local - stamps.offsets
    seconds = times.astype("datetime64[s]")
    return seconds if (seconds == times).all() else times, ()


def _trading_days(stamps: Stamps, owners: np.ndarray, source: str) -> _Dates:
    """Each row's day, and notes. `owners` says whose row it is, as each may have its own zone.

    An exchange's midnight may be saved as the evening before in UTC, and look like a close at
    22:00. The week tells them apart: midnights fall on Sunday evenings, and not on Friday evenings.
    """
    days = stamps.local.astype("datetime64[D]")
    quarters, rest = np.divmod(stamps.local - days, np.timedelta64(15, "m"))
    is_utc = stamps.offsets is not None and stamps.offsets == 0
    is_late = (rest == 0) & (quarters >= np.where(is_utc, _NEW_ZEALAND_MIDNIGHT, _EVENING))
    if not is_late.any():
        return days, ()
    # Each time of day is judged apart: a wide table's rows may come from several exchanges.
    clocks = (owners + 1) * _QUARTERS_A_DAY + quarters
    fridays, sundays = (
        np.bincount(clocks, weekdays(days) == day)[clocks] for day in (_FRIDAY, _SUNDAY)
    )
    is_eve = is_late & (4 * fridays <= sundays)
    # Riyadh trades from Sunday to Thursday, and closes at noon.
    is_eve &= np.isin(owners, owners[is_eve & (sundays > 0) & (quarters != _NOON)])
    is_doubtful = is_late & is_utc & ~is_eve & (sundays > 0)
    notes = [
        f"{source}: times such as {stamps.local[rows][0].astype('datetime64[m]')} {remark}."
        for rows, remark in (
            (is_eve, "are midnight further east, and count as the next day"),
            (is_doubtful, "keep their day. If they are a local midnight, write local dates"),
        )
        if rows.any()
    ]
    return days + is_eve.astype(int), tuple(notes)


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
