"""Which column dates the rows, and which rows are data."""

import re
from dataclasses import dataclass

import numpy as np
import pyarrow.compute as pc

from qpg_cli.datasets.settings import DataConfig
from qpg_cli.datasets.tables.cells import NUMERIC, Holds, holds
from qpg_cli.datasets.tables.clocks import edge_numbers, is_clock, numbered_dates, with_time_of_day
from qpg_cli.datasets.tables.dates import Stamps, written_stamps
from qpg_cli.datasets.tables.grid import Grid
from qpg_cli.datasets.tables.numbers import read_numbers
from qpg_cli.datasets.tables.vocabulary import word
from qpg_cli.errors import InputError
from qpg_cli.optics import Floats

_SUMMARY = re.compile(r"(grand |sub)?(totals?|sum|summe|mean|average|avg|count)\b", re.IGNORECASE)
_TIME_OF_DAY = re.compile(r"\d\d?:\d\d[\d:.]* ?[A-Za-z ]*([+-][\d:]+)?")


@dataclass(frozen=True)
class Timeline:
    """The rows of data, their dates if they have any, and the columns that hold no asset.

    A row whose date is damaged has its neighbour's, and `faults` has its refusal by its number.
    """

    grid: Grid
    stamps: Stamps | None
    columns: list[int]
    faults: dict[int, str]

    def check(self, is_chosen: np.ndarray) -> None:
        for number in np.intersect1d(list(self.faults), self.grid.rows[is_chosen])[:1]:
            raise InputError(self.faults[int(number)])
        self.grid.check_fit(is_chosen)

    def history(self, columns: list[int], is_chosen: np.ndarray | bool = True) -> Floats:
        """Whatever numbers the columns have in the chosen rows, oldest first."""
        rows = np.flatnonzero(np.broadcast_to(is_chosen, len(self.grid.rows)))
        rows = rows if self.stamps is None else rows[self.stamps.local[rows].argsort()]
        return read_numbers(self.grid, columns)[rows]


def read_timeline(grid: Grid, names: list[str], settings: DataConfig) -> Timeline:
    order, faults = settings.date_order, {}
    found = _written(grid, names, order)
    numbers = edge_numbers(grid, names, settings, bool(found))
    used, stamps = found or numbered_dates(grid, numbers, names, order) or ([], None)
    if stamps is None:
        grid = without_footer(grid)
        rows = np.arange(len(grid.rows))
    else:
        used, stamps = with_time_of_day(stamps, numbers, used)
        is_dated = ~np.isnat(stamps.local)
        faults = _damaged_dates(grid, is_dated, used[0], names[used[0]])
        is_data = is_dated | np.isin(grid.rows, list(faults))
        grid = grid.without(~is_data, "no date (a footer, a total or a remark)")
        rows = np.flatnonzero(is_dated)[(np.cumsum(is_dated) - 1).clip(0)][is_data]
        offsets = None if stamps.offsets is None else stamps.offsets[rows]
        stamps = Stamps(stamps.local[rows], offsets)
    for at, column in numbers.items():
        name, is_last = names[at] if grid.head else "X", len(set(used)) + 1 == len(names)
        if not is_last and is_clock(column[rows], name, at == 0, stamps):
            used = [*used, at]
    return Timeline(grid, stamps, used, faults)


def mostly(grid: Grid, column: int, *kinds: Holds) -> bool:
    sample = grid.sample(column)
    return 2 * sum(holds(cell) in kinds for cell in sample) > len(sample)


def _written(grid: Grid, names: list[str], order: str | None) -> tuple[list[int], Stamps] | None:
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
    for other in sorted(texts, key=lambda at: word(names[at]) != "time"):
        if ":" not in grid.cell(0, column) and _TIME_OF_DAY.fullmatch(grid.cell(0, other)):
            text = pc.utf8_trim_whitespace(pc.binary_join_element_wise(text, grid.text(other), " "))
            dated.append(other)
            break
    return [column, *dated], written_stamps(text, grid, column, names[column], order)


def _has_numbers(line: list[str]) -> bool:
    return any(holds(cell) in NUMERIC for cell in line)


def _is_summary(line: list[str]) -> bool:
    return bool(_SUMMARY.match(next(filter(None, line), "")))


def without_footer(grid: Grid) -> Grid:
    end = len(grid.rows)
    while end > 1 and (not _has_numbers(line := grid.line(end - 1)) or _is_summary(line)):
        end -= 1
    return grid.without(np.arange(len(grid.rows)) >= end, "below the table")


def _damaged_dates(grid: Grid, is_dated: np.ndarray, column: int, name: str) -> dict[int, str]:
    """Rows without a date may be remarks, totals or the header again, but never data."""
    end, faults = len(is_dated) - int(is_dated[::-1].argmax()) if is_dated.any() else 0, {}
    for row in np.flatnonzero(~is_dated[: end + 1]).tolist():
        line = grid.line(row)
        is_footer = 0 < end == row and not (line[column][:1].isdigit() and _has_numbers(line))
        is_remark = sum(map(bool, line)) == 1 and not _has_numbers(line)
        is_header = any(line == [cell.strip() for cell in above] for above in grid.head)
        if not end or not (is_footer or is_remark or is_header or _is_summary(line)):
            faults[int(grid.rows[row])] = (
                f"{grid.place(row, column, name)}: {line[column]!r:.60} is not a date, "
                "or has day and month in another order than the column or data.date_order. "
                "Correct it, or remove the row."
            )
    if not end:
        raise InputError(faults[grid.rows[0]])
    return faults
