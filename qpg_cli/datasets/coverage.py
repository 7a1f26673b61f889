"""Refuse assets that cost the others too many rows, or that miss part of the window.

`present` has shape (rows, N) and says where each asset has a value.
"""

from datetime import date

import numpy as np

from qpg_cli.datasets.settings import DataConfig
from qpg_cli.datasets.spacing import DAY, longest_period
from qpg_cli.errors import InputError

_MOST_LOST = 0.5
_MOST_LOST_IN_A_WINDOW = 0.25
_MOST_UNCOVERED = 0.05
_LONGEST_HOLIDAY = 14  # days
_LONGEST_UNDATED_HOLE = 4  # rows
_LEAVE_OUT = "leave the asset out with data.assets"


def check_overlap(
    present: np.ndarray,
    dates: np.ndarray | None,
    assets: tuple[str, ...],
    settings: DataConfig,
    source: str,
) -> None:
    has_window = bool(settings.start or settings.end)
    for index in np.flatnonzero(~present.any(axis=0))[:1]:
        where = " in the window. Change the window" if has_window else ". Add them"
        raise InputError(f"{source} has no values for {assets[index]!r}{where}, or {_LEAVE_OUT}.")
    offered, complete = np.asarray(present.any(axis=1)), np.asarray(present.all(axis=1))
    if complete.all():
        return
    if dates is None:
        kept, total = complete.sum(), offered.sum()
    else:
        kept, total = _days_kept(dates, offered, complete)
    if kept >= total * (1 - (_MOST_LOST_IN_A_WINDOW if has_window else _MOST_LOST)):
        return
    worst = int(present.sum(axis=0).argmin())
    fault = f"{source}: only {kept:,} of {total:,} rows have a value for every asset. "
    if dates is None:
        raise InputError(f"{fault}{assets[worst]!r} has the fewest: {_LEAVE_OUT}.")
    own = dates[present[:, worst]].astype("datetime64[D]")
    if not kept:
        fault += "Weeks, months and times of day must be dated alike for all assets. "
    raise InputError(
        f"{fault}{assets[worst]!r} has the fewest, {len(own):,} from {own[0]} to {own[-1]}. Set "
        f"data.start and data.end to a span that every asset covers, or {_LEAVE_OUT}."
    )


def _days_kept(dates: np.ndarray, offered: np.ndarray, complete: np.ndarray) -> tuple[int, int]:
    """A weekday on which the assets never all trade, such as Sunday, is no loss."""
    days = dates.astype("datetime64[D]").astype(np.int64)
    kept, total = np.unique(days[complete]), np.unique(days[offered])
    # A few rows say nothing about which weekdays are trading days.
    if len(kept) >= 5:
        total = total[np.isin(total % 7, kept % 7)]
    return len(kept), len(total)


def check_window(
    present: np.ndarray,
    dates: np.ndarray,
    assets: tuple[str, ...],
    settings: DataConfig,
    source: str,
) -> None:
    """Stretches longer than any holiday may leave only a small share of the window bare."""
    if not (settings.start or settings.end):
        return
    days = dates.astype("datetime64[D]")
    common = np.unique(days[present.all(axis=1)])
    start = np.datetime64(settings.start or common[0])
    end = np.datetime64(min(settings.end, date.today()) if settings.end else common[-1])
    marks = np.concatenate([[start], common, [max(end, common[-1])]])
    steps = np.diff(marks).astype(np.int64)
    period = longest_period(common) / DAY if len(common) > 1 else 0
    bare = steps[steps > max(_LONGEST_HOLIDAY, period)].sum()
    if bare <= _MOST_UNCOVERED * steps.sum():
        return
    step = int(steps.argmax())
    counts = present[(days > marks[step]) & (days < marks[step + 1])].sum(axis=0)
    worst = int(counts.argmin())
    own = days[present[:, worst]]
    if step == 0:
        fault, fix = f"starts on {own[0]}", f"Set data.start to {common[0]} or later"
    elif step == len(steps) - 1:
        fault, fix = f"ends on {own[-1]}", f"Set data.end to {common[-1]} or earlier"
    else:
        fault = f"has a gap from {marks[step]} to {marks[step + 1]}"
        fix = "Set data.start and data.end to one side of the gap"
    raise InputError(
        f"{source}: {assets[worst]!r} {fault}, so {bare / steps.sum():.0%} of the window from "
        f"{start} to {end} has no data. {fix}{f', or {_LEAVE_OUT}' if counts.any() else ''}."
    )


def check_undated_holes(present: np.ndarray, assets: tuple[str, ...], source: str) -> None:
    """Without dates, nothing would later show that a return spans the hole."""
    kept = np.flatnonzero(present.all(axis=1))
    for step in np.flatnonzero(np.diff(kept) > _LONGEST_UNDATED_HOLE + 1)[:1]:
        hole = present[kept[step] + 1 : kept[step + 1]]
        raise InputError(
            f"{source}: {assets[hole.sum(axis=0).argmin()]!r} has no price for {len(hole)} rows "
            f"after price {kept[step] + 1}, which is too long for one return. Add a column of "
            f"dates, or {_LEAVE_OUT}."
        )
