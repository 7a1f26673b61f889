"""Which column dates the rows, and which rows are data."""

import re
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from qpg_cli.datasets.settings import DataConfig
from qpg_cli.datasets.tables.cells import NUMERIC, Holds, holds
from qpg_cli.datasets.tables.dates import Stamps, numbered_stamps, written_stamps
from qpg_cli.datasets.tables.grid import Grid
from qpg_cli.datasets.tables.vocabulary import DATE_WORDS, INDEX_WORDS, word
from qpg_cli.errors import InputError

_SUMMARY = re.compile(r"(grand |sub)?(totals?|sum|summe|mean|average|avg|count)\b", re.IGNORECASE)


@dataclass(frozen=True)
class Timeline:
    """The rows of data, their dates if they have any, and the columns that hold no asset."""

    grid: Grid
    stamps: Stamps | None
    columns: frozenset[int]


def read_timeline(grid: Grid, names: list[str], settings: DataConfig) -> Timeline:
    used, stamps = _written(grid, names, settings) or _numbered(grid, names, settings) or ([], None)
    if stamps is None:
        grid = without_footer(grid)
    else:
        is_data = ~np.isnat(stamps.local)
        grid = _dated_rows(grid, is_data, used[0], names)
        offsets = None if stamps.offsets is None else stamps.offsets[is_data]
        stamps = Stamps(stamps.local[is_data], offsets)
    check_fit(grid)
    if _is_index(grid, names[0], stamps is not None, settings):
        used = [*used, 0]
    return Timeline(grid, stamps, frozenset(used))


def mostly(grid: Grid, column: int, *kinds: Holds) -> bool:
    sample = grid.sample(column)
    return 2 * sum(holds(cell) in kinds for cell in sample) > len(sample)


def _written(grid: Grid, names: list[str], settings: DataConfig) -> tuple[list[int], Stamps] | None:
    texts = [column for column in range(len(names)) if grid.is_text(column)]
    dated = [column for column in texts if mostly(grid, column, Holds.DATE)]
    if not dated:
        return None
    column = min(dated, key=lambda at: (len(set(grid.sample(at))) < 2, word(names[at]) != "date"))
    text = grid.text(column)
    for other in dated:
        is_twin = word(names[other]).rstrip("0123456789") == word(names[column])
        is_between = column + 1 < other < len(names) - 1 and len(dated) * 2 == len(names)
        if (is_twin or is_between) and not grid.text(other).equals(text):
            raise InputError(
                f"{grid.source}: columns {column + 1} and {other + 1} hold different dates. "
                "Keep one column of dates, or save a file for each asset in a folder."
            )
    for other in texts:
        if other not in dated and word(names[other]) == "time" and ":" in grid.cell(0, other):
            text = pc.utf8_trim_whitespace(pc.binary_join_element_wise(text, grid.text(other), " "))
            dated.append(other)
    stamps = written_stamps(text, grid, column, names[column], settings.date_order)
    return [column, *dated], stamps


def _numbered(
    grid: Grid, names: list[str], settings: DataConfig
) -> tuple[list[int], Stamps] | None:
    words = [
        "asset" if column and name in (settings.assets or ()) else word(name)
        for column, name in enumerate(names)
    ]
    if "year" in words and "month" in words:
        used = [words.index(part) for part in ("year", "month", "day") if part in words]
        digits = sum(_floats(grid, at) * 100**power for power, at in enumerate(reversed(used)))
        if not np.isnan(digits).all() and (
            stamps := numbered_stamps(np.array(digits), False, False)
        ):
            return used, stamps
    for column in [at for at, key in enumerate(words) if key in DATE_WORDS] or [0]:
        numbers, is_named = _floats(grid, column), words[column] in DATE_WORDS
        known = numbers[~np.isnan(numbers)]
        if is_named and 2 * len(known) <= len(numbers) and words[column] not in ("time", "day"):
            raise InputError(
                f"{grid.place(0, column, names[column])}: {grid.cell(0, column)!r:.60} is not a "
                "date that qpg knows. Write the dates as YYYY-MM-DD."
            )
        is_meant = is_named and len(known) and (column == 0 or not (known % 1).any())
        if is_meant or _runs_like_dates(known, words[column]):
            stamps = numbered_stamps(numbers, is_named, words[column] in ("year", "date", "period"))
            if stamps:
                return [column], stamps
    return None


def _runs_like_dates(numbers: np.ndarray, name: str) -> bool:
    """Under a name that says nothing of dates, only a long and unbroken order will do."""
    steps = np.diff(numbers)
    if len(steps) < (10 if name else 2) or name == "row":
        return False
    is_count = (steps == 1).all() and numbers[0] < 1e5
    return not is_count and bool(abs(np.sign(steps).mean()) >= (1 if name else 0.9))


def _floats(grid: Grid, column: int) -> np.ndarray:
    text = grid.text(column)
    is_plain = pc.match_substring_regex(text, r"^\d{1,20}(\.\d+)?(e[-+]?\d\d?)?$")
    return np.asarray(pc.if_else(is_plain, text, "nan").cast(pa.float64()))


def _is_index(grid: Grid, name: str, is_dated: bool, settings: DataConfig) -> bool:
    """Whether the first column only counts the rows."""
    numbers, key = _floats(grid, 0), word(name)
    if len(grid.columns) == 1 or np.isnan(numbers).any():
        return False
    steps = np.diff(numbers)
    if key in DATE_WORDS and not is_dated:
        return bool((steps > 0).all())
    if (numbers % 1).any():
        return False
    if key in INDEX_WORDS and grid.head:
        return not name or len(np.unique(numbers)) == len(numbers)
    return name not in (settings.assets or ()) and numbers[0] <= 1 and bool((steps == 1).all())


def _has_numbers(line: list[str]) -> bool:
    return any(holds(cell) in NUMERIC for cell in line)


def _is_summary(line: list[str]) -> bool:
    return bool(_SUMMARY.match(next(filter(None, line), "")))


def without_footer(grid: Grid) -> Grid:
    end = len(grid.rows)
    while end > 1 and (not _has_numbers(line := grid.line(end - 1)) or _is_summary(line)):
        end -= 1
    return grid.without(np.arange(len(grid.rows)) >= end, "below the table")


def _dated_rows(grid: Grid, is_dated: np.ndarray, column: int, names: list[str]) -> Grid:
    """Rows without a date may be remarks, totals or the header again, but never data."""
    end = len(is_dated) - int(is_dated[::-1].argmax()) if is_dated.any() else 0
    for row in np.flatnonzero(~is_dated[: end + 1]).tolist():
        line = grid.line(row)
        is_footer = 0 < end == row and not (line[column][:1].isdigit() and _has_numbers(line))
        is_remark = sum(map(bool, line)) == 1 and not _has_numbers(line)
        is_header = any(line == [cell.strip() for cell in above] for above in grid.head)
        if not end or not (is_footer or is_remark or is_header or _is_summary(line)):
            raise InputError(
                f"{grid.place(row, column, names[column])}: {line[column]!r:.60} is not a date, "
                "or has day and month in another order than the column or data.date_order. "
                "Correct it, or remove the row."
            )
    return grid.without(~is_dated, "no date (a footer, a total or a remark)")


def check_fit(grid: Grid) -> None:
    for row in np.flatnonzero(grid.misfit)[:1]:
        if grid.misfit[row] > 0:
            fault = "more cells than the header. Put quotes around numbers that hold the separator"
        else:
            fault = "fewer cells than the header, so it may be cut off. Complete or remove the row"
        raise InputError(f"{grid.source}, row {grid.rows[row]} has {fault}.")
