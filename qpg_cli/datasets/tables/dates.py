"""A column of dates, in the one reading that fits all of it."""

import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, datetime
from zoneinfo import ZoneInfo

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from qpg_cli.datasets.date_spellings import ANY_ORDER, ORDERS, readings
from qpg_cli.datasets.tables.cells import DAY_AND_TIME
from qpg_cli.datasets.tables.grid import Grid
from qpg_cli.errors import InputError

_TIME = re.compile(r"(\d\d?):(\d\d)(?::(\d\d(?:\.\d+)?))?\s?([ap]m)?", re.IGNORECASE)
_OFFSET = re.compile(r"([+-])(\d\d):?(\d\d)?")
# Their abbreviations are known. CST, IST and AST each name several zones, so they are not.
_MARKETS = "UTC America/New_York America/Denver America/Los_Angeles Europe/London Europe/Berlin "
_MARKETS += "Europe/Athens Europe/Moscow Asia/Hong_Kong Asia/Tokyo Asia/Seoul Australia/Sydney"
_EPOCH = date(1970, 1, 1).toordinal()
_NO_DATE = np.iinfo(np.int64).min


@dataclass(frozen=True)
class Stamps:
    """Times as they are written, NaT where there is none, and how far each is ahead of UTC."""

    local: np.ndarray
    offsets: np.ndarray | None = None


def written_stamps(text: pa.Array, grid: Grid, column: int, name: str, order: str | None) -> Stamps:
    with suppress(pa.ArrowInvalid):  # the quick way, for a column of nothing but YYYY-MM-DD
        return Stamps(text.cast(pa.date32()).to_numpy(False).astype("datetime64[us]"))
    parts = pc.extract_regex(text, "(?s)" + DAY_AND_TIME)
    (days, day_of), (times, time_of), (zones, zone_of) = (
        _distinct(pc.struct_field(parts, part)) for part in ("day", "time", "zone")
    )
    found = [readings(day) for day in days]

    def place(index: int) -> str:
        return f"{grid.place(int((day_of == index).argmax()), column, name)}: {days[index]!r}"

    local = _days(found, order or _order(found, place))[day_of]
    if not order:
        _check_not_half_converted(found, local, place)
    local = local + np.array([_time(time) for time in times], "timedelta64[us]")[time_of]
    offsets = [_offset(zone) for zone in zones]
    if not any(zones) or None in offsets:
        return Stamps(local)
    return Stamps(local, np.array(offsets, "timedelta64[m]")[zone_of])


def numbered_stamps(numbers: np.ndarray, is_named: bool, is_years: bool) -> Stamps | None:
    """Dates such as 20240131, 202401 and 2024, spreadsheet serials, or Unix times."""
    known = numbers[~np.isnan(numbers)]
    usual = float(np.median(known))
    is_whole = (known % 1 == 0).all()
    for scale, fill, is_allowed in ((1e4, 0, True), (100, 1, True), (1, 101, is_years)):
        if is_whole and is_allowed and 1800 * scale < usual < 2200 * scale:
            digits = np.nan_to_num(numbers * (1e4 / scale) + fill).clip(0, 1e9).astype(int)
            found = [readings(f"{n // 10000:04}-{n // 100 % 100}-{n % 100}") for n in digits]
            days = _days(found, ANY_ORDER)
            if 2 * (~np.isnat(days)).sum() > len(known):
                return Stamps(days)
    if 10_000 < usual < 70_000 and (is_named or is_whole):
        return _after("1899-12-30", np.round(numbers * 86_400) * 1e6)
    for per_second in (1, 1e3, 1e6, 1e9):
        if (1e8 if is_named else 6e8) < usual / per_second < (4e9 if is_named else 2.2e9):
            utc = _after("1970-01-01", numbers * (1e6 / per_second)).local
            return Stamps(utc, np.zeros(len(utc), "timedelta64[m]"))
    return None


def _after(epoch: str, microseconds: np.ndarray) -> Stamps:
    is_sane = (microseconds > 0) & (microseconds < 1e16)
    elapsed = np.where(is_sane, microseconds, np.nan).astype("timedelta64[us]")
    return Stamps(np.datetime64(epoch) + elapsed)


def _distinct(text: pa.Array) -> tuple[list[str], np.ndarray]:
    distinct = pc.unique(text)
    return distinct.to_pylist(), pc.index_in(text, distinct).to_numpy()


def _days(found: list[dict[str, date]], order: str) -> np.ndarray:
    days = (options.get(ANY_ORDER) or options.get(order) for options in found)
    counts = [day.toordinal() - _EPOCH if day else _NO_DATE for day in days]
    return np.array(counts, np.int64).view("datetime64[D]").astype("datetime64[us]")


def _order(found: list[dict[str, date]], place: Callable[[int], str]) -> str:
    open_ones = [options for options in found if options and ANY_ORDER not in options]
    if not open_ones:
        return ANY_ORDER
    fits = {order: sum(order in options for options in open_ones) for order in ORDERS}
    orders = [order for order in ORDERS if fits[order] == max(fits.values())]
    if len(orders) > 1 and "year-first" in orders:
        # With years of two digits, a wrong order leaps across decades from row to row.
        paths = {order: _path(_days(open_ones, order)) for order in orders}
        year_first = paths.pop("year-first")
        if year_first >= 3 * min(paths.values()):
            orders.remove("year-first")
        elif 31 < year_first <= min(paths.values()) / 3:
            orders = ["year-first"]
    for index, options in enumerate(found):
        meanings = {options[order]: order for order in orders if order in options}
        if len(meanings) > 1:
            raise InputError(
                f"{place(index)} could be {' or '.join(map(str, meanings))}, and no date in the "
                f"column tells which. Set data.date_order to {' or '.join(meanings.values())}."
            )
    return orders[0]


def _path(days: np.ndarray) -> float:
    return float(np.abs(np.diff(days[~np.isnat(days)])).sum() / np.timedelta64(1, "D"))


def _check_not_half_converted(
    found: list[dict[str, date]], days: np.ndarray, place: Callable[[int], str]
) -> None:
    """A spreadsheet in another locale swaps day and month where it can, and leaves the rest."""
    is_plain = [ANY_ORDER in options for options in found]
    is_open = [bool(options) and ANY_ORDER not in options for options in found]
    if not (any(is_plain) and any(is_open)):
        return
    days = days[~np.isnat(days)]
    if not ((days[1:] >= days[:-1]).all() or (days[1:] <= days[:-1]).all()):
        raise InputError(
            f"{place(is_open.index(True))} is spelled unlike other dates, and the rows are out of "
            "order: a spreadsheet may have swapped days and months. Use the original file, or "
            "set data.date_order if the dates are right."
        )


def _time(text: str) -> int:
    """Microseconds after midnight."""
    if not text:
        return 0
    match = _TIME.fullmatch(text)
    if not match or int(match[1]) > 24 or int(match[2]) > 59:
        return _NO_DATE
    hour = int(match[1])
    if match[4]:
        hour = hour % 12 + 12 * (match[4].lower() == "pm")
    return round((3600 * hour + 60 * int(match[2]) + float(match[3] or 0)) * 1e6)


def _offset(zone: str) -> int | None:
    if match := _OFFSET.search(zone):
        return int(f"{match[1]}1") * (60 * int(match[2]) + int(match[3] or 0))
    if zone in ("", "Z"):
        return 0
    seasons = (
        datetime(2020, month, 1, tzinfo=ZoneInfo(key))
        for key in _MARKETS.split()
        for month in (1, 7)
    )
    return next((_offset(f"{time:%z}") for time in seasons if time.tzname() == zone), None)
