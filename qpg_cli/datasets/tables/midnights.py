"""Daily rows dated at an exchange's midnight, and saved as the evening before in UTC.

A close at 22:00 and a midnight at 22:00 look alike. The week tells them apart: a market's
midnights fall on Sunday evenings, and not on Friday evenings.
"""

import numpy as np

from qpg_cli.datasets.tables.dates import Stamps

_FRIDAY, _SUNDAY = 1, 3  # 1970-01-01 was a Thursday
_QUARTERS_A_DAY = 96
_NEW_ZEALAND_MIDNIGHT, _NOON, _EVENING = 11 * 4, 12 * 4, 18 * 4  # in quarter hours


def trading_days(stamps: Stamps, owners: np.ndarray, source: str) -> tuple[np.ndarray, list[str]]:
    """Each row's day, and notes. `owners` says whose row it is, as each may have its own zone."""
    days = stamps.local.astype("datetime64[D]")
    quarters, rest = np.divmod(stamps.local - days, np.timedelta64(15, "m"))
    is_utc = stamps.offsets is not None and stamps.offsets == 0
    is_late = (rest == 0) & (quarters >= np.where(is_utc, _NEW_ZEALAND_MIDNIGHT, _EVENING))
    if not is_late.any():
        return days, []
    weekdays = days.astype(np.int64) % 7
    # Each time of day is judged apart: a wide table's rows may come from several exchanges.
    clocks = (owners + 1) * _QUARTERS_A_DAY + quarters
    fridays, sundays = (np.bincount(clocks, weekdays == day)[clocks] for day in (_FRIDAY, _SUNDAY))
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
    return days + is_eve.astype(int), notes
