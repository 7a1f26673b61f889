"""Columns of numbers that tell the time: as the dates, beside them, or in place of them."""

import re
from itertools import pairwise

import numpy as np
import pyarrow as pa

from qpg_cli.datasets.settings import DataConfig
from qpg_cli.datasets.spacing import weekdays
from qpg_cli.datasets.tables.dates import Stamps, numbered_stamps, written_stamps
from qpg_cli.datasets.tables.grid import Grid
from qpg_cli.datasets.tables.numbers import read_numbers
from qpg_cli.datasets.tables.vocabulary import DATE_WORDS, INDEX_WORDS, word
from qpg_cli.errors import InputError
from qpg_cli.optics import Floats

_EDGE = 8  # columns at either side of a table, where clocks are
_FEWEST_ROWS = 6
_WHOLE_OR_YEAR = re.compile(r"\d+(\.[05])?|\d{4}\.\d+")  # a Julian day starts at noon
Columns = dict[int, Floats]
Found = tuple[list[int], Stamps] | None  # the columns that make up the dates, and the dates


def edge_numbers(grid: Grid, names: list[str], settings: DataConfig, is_dated: bool) -> Columns:
    """The columns that could be clocks. Beside written dates, those hold whole numbers or years."""
    columns = []
    for at, name in enumerate(names):
        is_near = min(at, len(names) - 1 - at) < _EDGE or word(name) in DATE_WORDS
        is_label = at == 0 and word(name) in DATE_WORDS | INDEX_WORDS
        is_free = is_near and (is_label or name not in (settings.assets or ()))
        if is_free and (not is_dated or _WHOLE_OR_YEAR.fullmatch(grid.cell(0, at))):
            columns.append(at)
    return dict(zip(columns, read_numbers(grid, columns).T, strict=True))


def numbered_dates(grid: Grid, numbers: Columns, names: list[str], order: str | None) -> Found:
    whole = [at for at, column in numbers.items() if _is_whole(column)]
    words = {at: word(names[at]) for at in numbers}
    named = [at for part in ("year", "month", "day") for at in whole if words[at] == part]
    triples = zip(whole, whole[1:], whole[2:], strict=False)
    for parts in (named, *triples, *pairwise(whole)):
        is_named = parts is named and [words[at] for at in named[:2]] == ["year", "month"]
        if parts and (is_named or _turns_like_a_calendar([numbers[at] for at in parts])):
            rows = np.nan_to_num([numbers[at] for at in parts]).astype(int).T.tolist()
            is_quarter = len(parts) == 2 and not is_named and np.nanmax(numbers[parts[1]]) == 4
            form = "{}-Q{}" if is_quarter else "-".join(["{:02}"] * len(parts))
            text = pa.array([form.format(*row) for row in rows])
            stamps = written_stamps(text, grid, parts[0], names[parts[0]], order)
            return list(parts), stamps
    for first, second in pairwise(whole):
        year, day = np.nan_to_num([numbers[first], numbers[second]]).astype(int)
        is_ordinal = year.min() > 1800 and day.max() > 53  # a day of the year, and not a week
        if is_ordinal and _turns_like_a_calendar([year, (day + 30) // 31, (day + 30) % 31 + 1]):
            days = (year - 1970).astype("datetime64[Y]") + (day - 1).astype("timedelta64[D]")
            return [first, second], Stamps(days.astype("datetime64[us]"))
    for at in sorted(numbers, key=lambda at: words[at] not in DATE_WORDS):
        known, is_named = numbers[at][np.isfinite(numbers[at])], words[at] in DATE_WORDS
        if is_named and 2 * len(known) <= len(grid.rows) and words[at] not in ("time", "day"):
            raise InputError(
                f"{grid.place(0, at, names[at])}: {grid.cell(0, at)!r:.60} is not a date that "
                "qpg knows. Write the dates as YYYY-MM-DD."
            )
        is_meant = is_named and len(known) and (at == 0 or at in whole)
        is_unix = len(known) > 2 and known.min() > 6e8 and np.median(np.diff(known)) % 60 == 0
        is_meant = is_meant or ((at == 0 or is_unix) and _runs_like_dates(known, words[at]))
        # Under any name, and in any order, a column of nothing but days such as 20240131.
        is_plain = len(known) >= _FEWEST_ROWS and 1.8e7 < known.min() < known.max() < 2.2e7
        if is_meant or is_plain:
            days = numbered_stamps(numbers[at], is_named, words[at] in ("year", "date", "period"))
            if days and (is_meant or (~np.isnat(days.local)).sum() == len(known)):
                return [at], days
    return None


def _is_whole(column: Floats) -> bool:
    known = column[np.isfinite(column)]
    return 2 * len(known) > len(column) and not (known % 1).any() and np.abs(known).max() < 2**63


def _turns_like_a_calendar(parts: list[Floats]) -> bool:
    """Whether columns are a year, a month and perhaps a day: in range, in order, and slow."""
    table = np.array(parts)[:, np.isfinite(parts).all(axis=0)]
    if len(parts) < 2 or table.shape[1] < _FEWEST_ROWS or table.min() < 0:
        return False
    for order in ((0, 1, 2), (2, 1, 0), (2, 0, 1)) if len(parts) == 3 else ((0, 1, 1),):
        year, month, day = table[list(order)]
        is_year = ((year > 1800) & (year < 2200)).all() or (len(parts) == 3 and year.max() < 100)
        steps = np.diff(372 * year + 31 * month + day)
        if is_year and min(month.min(), day.min()) > 0 and month.max() <= 12 and day.max() <= 31:
            is_slow = steps.any() and np.median(np.abs(steps)) < 100
            if is_slow and abs(np.sign(steps[steps != 0]).mean()) >= 0.9:
                return True
    return False


def _runs_like_dates(numbers: Floats, name: str) -> bool:
    """Under a name that says nothing of dates, only an unbroken order will do."""
    steps = np.diff(numbers)
    if len(steps) < (10 if name and numbers.max(initial=0) < 1e5 else 2) or name == "row":
        return False
    is_count = (steps == 1).all() and numbers[0] < 1e5
    return not is_count and bool(abs(np.sign(steps).mean()) >= (1 if name else 0.9))


def with_time_of_day(stamps: Stamps, numbers: Columns, used: list[int]) -> tuple[list[int], Stamps]:
    """Columns of hours and minutes, where they follow the dates and count up within each."""
    if (minutes := _packed_minutes(numbers.get(max(used) + 1), stamps.local)) is not None:
        return [*used, max(used) + 1], Stamps(stamps.local + minutes, stamps.offsets)
    for unit, most in (("h", 24), ("m", 59)):
        count, is_same = numbers.get(max(used) + 1), np.diff(stamps.local) == np.timedelta64(0)
        if count is None or not _is_whole(count) or np.nanmax(np.abs(count)) > most:
            break
        steps = np.diff(count)[is_same]
        counts_up = 2 * is_same.sum() > len(is_same) and (steps > 0).any() != (steps < 0).any()
        if not counts_up and (len(set(used)) < 3 or np.ptp(count) > 0):
            break
        local = stamps.local + count.astype(f"timedelta64[{unit}]")
        used, stamps = [*used, max(used) + 1], Stamps(local, stamps.offsets)
    return used, stamps


def _packed_minutes(column: Floats | None, dates: np.ndarray) -> np.ndarray | None:
    """Times such as 930 or 093000, if they tick evenly through an hour or more of each date."""
    if column is None or not _is_whole(column) or 2 * len(np.unique(dates)) > len(dates):
        return None
    hours, rest = np.divmod(column / (100 if np.nanmax(column) > 2400 else 1), 100)
    ticks = np.unique((60 * hours + rest)[np.isfinite(column)])
    is_time = _is_whole(rest) and np.nanmax(rest) < 60 and ticks[0] >= 0 and ticks[-1] <= 24 * 60
    if not is_time or len(ticks) < 4 or np.ptp(ticks) < 60:
        return None
    is_even = np.mean(np.diff(ticks) == np.diff(ticks).min()) > 0.6
    return (60 * hours + rest).astype("timedelta64[m]") if is_even else None


def is_clock(numbers: Floats, name: str, is_first: bool, stamps: Stamps | None) -> bool:
    """Whether a column counts the rows, repeats a part of their dates, or ticks evenly."""
    if not np.isfinite(numbers).all():
        return False
    steps, is_whole = np.diff(numbers), _is_whole(numbers)
    is_index = is_whole and word(name) in INDEX_WORDS and (not name or steps.all())
    if is_first and (is_index or (not stamps and word(name) in DATE_WORDS and (steps > 0).all())):
        return True
    is_count = is_whole and numbers[0] <= 1 and bool((steps == 1).all())
    if len(numbers) < _FEWEST_ROWS or is_count:
        return is_count and (is_first or len(numbers) >= _FEWEST_ROWS)
    if stamps is not None:
        return _repeats_the_dates(numbers, stamps.local)
    steps = steps * np.sign(np.median(steps) or steps.sum())
    if (np.abs(steps - np.median(steps)) < np.median(steps) / 3).all():
        return True
    # Hours, or days of the year: they count up by one, and start again from the bottom.
    falls, top = np.flatnonzero(np.diff(numbers) < 0), numbers.max()
    is_cycle = (numbers[falls] >= 0.85 * top).all() and (numbers[falls + 1] <= 1 + top / 10).all()
    is_counter = steps.any() and _is_whole(steps) and np.mean(steps[steps != 0] == 1) > 0.6
    return bool(is_counter and is_cycle and numbers.min() >= 0 and (top > 3 or not len(falls)))


def _repeats_the_dates(numbers: Floats, dates: np.ndarray) -> bool:
    years, months, days, hours, minutes = (dates.astype(f"datetime64[{unit}]") for unit in "YMDhm")
    year, month = years.astype(int) + 1970, (months - years).astype(int)
    spans = (days - months, days - years, hours - days, minutes - hours)
    parts = [year, year % 100, month, month // 3, *(span.astype(int) for span in spans)]
    weekday = [(weekdays(dates) + shift) % 7 for shift in (0, 1)]  # from Monday, or Sunday
    parts += [*weekday, *(((days - years).astype(int) + 7 - day) // 7 for day in weekday)]
    thursdays = days + 3 - weekday[0]  # an ISO week is in the year of its Thursday
    parts.append((thursdays - thursdays.astype("datetime64[Y]")).astype(int) // 7)
    if any((numbers == part).all() or (numbers == part + 1).all() for part in parts):
        return True
    # Counts from any epoch, and periods written as 202403 or 20241.
    counts = (days.astype(int), months.astype(int), 100 * year + month, 10 * year + month // 3)
    offsets = [(numbers - count)[0] for count in counts if np.ptp(numbers - count) == 0]
    if offsets and (np.ptp(numbers) or 1 in offsets):
        return True
    if (np.abs(numbers - year - (days - years).astype(int) / 365.25) < 0.1).all():
        return True
    again = numbered_stamps(numbers, True, False)
    return again is not None and bool((np.abs(again.local - dates) <= np.timedelta64(1, "D")).all())
