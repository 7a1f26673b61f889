"""A table's cells, split into the rows above the data and the columns of the data."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain, groupby, islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from qpg_cli.datasets.panel import listing
from qpg_cli.datasets.tables.body_start import (
    NoTableError,
    NumberedRow,
    first_data_row,
    is_dated,
    numbered_by_table,
)
from qpg_cli.datasets.tables.limits import check_cells
from qpg_cli.datasets.tables.vocabulary import DATE_WORDS, word
from qpg_cli.errors import InputError

SAMPLE_ROWS = 80
_BATCH_ROWS = 1000
# Unevenly spread, so that they cannot fall in step with a long table's cycle of tickers.
_SPOTS = np.arange(21) * 0.6180339887 % 1


@dataclass(frozen=True)
class Grid:
    """Each column is text, or floats where the file leaves no doubt about them.

    `rows` numbers the data rows as a spreadsheet would. `misfit` is -1 for a row with fewer cells
    than the header and 1 for a row with more.
    """

    source: str
    head: list[list[str]]
    columns: list[pa.Array]
    rows: np.ndarray
    misfit: np.ndarray
    is_comma_separated: bool = False
    ends_mid_line: bool = False
    dropped: Counter[str] = field(default_factory=Counter)
    notes: tuple[str, ...] = ()

    def is_text(self, column: int) -> bool:
        return bool(pa.types.is_string(self.columns[column].type))

    def text(self, column: int) -> pa.Array:
        return pc.utf8_trim_whitespace(self.columns[column].cast(pa.string()).fill_null(""))

    def cell(self, row: int, column: int) -> str:
        value = self.columns[column][int(row)].as_py()
        return "" if value is None else str(value).strip()

    def line(self, row: int) -> list[str]:
        return [self.cell(row, column) for column in range(len(self.columns))]

    def is_filled(self, column: int) -> np.ndarray:
        cells = self.columns[column]
        return mask(
            pc.not_equal(self.text(column), "") if self.is_text(column) else cells.is_valid()
        )

    def sample(self, column: int) -> list[str]:
        """Some filled cells from all along a column."""
        cells = self.text(column)
        cells = cells.filter(pc.not_equal(cells, ""))
        spots = np.unique((_SPOTS * len(cells)).astype(int))
        return list(cells.take(spots[: len(cells)]).to_pylist())

    def place(self, row: int, column: int, name: str) -> str:
        label = f"{name!r:.60}" if name else column + 1
        return f"{self.source}, row {self.rows[row]}, column {label}"

    def check_fit(self, rows: np.ndarray | bool = True) -> None:
        for row in np.flatnonzero(self.misfit * rows)[:1]:
            fault = "fewer cells than the header, so it may be cut off. Complete or remove the row"
            if self.misfit[row] > 0:
                fault = "more cells than the header. Quote numbers that hold the separator"
            raise InputError(f"{self.source}, row {self.rows[row]} has {fault}.")

    def without(self, unwanted: np.ndarray, reason: str) -> "Grid":
        if not unwanted.any():
            return self
        kept = pa.array(~unwanted)
        return replace(
            self,
            columns=[column.filter(kept) for column in self.columns],
            rows=self.rows[~unwanted],
            misfit=self.misfit[~unwanted],
            dropped=self.dropped + Counter({reason: int(unwanted.sum())}),
        )

    def without_empty_rows(self) -> "Grid":
        is_empty = np.ones(len(self.rows), bool)
        for column in range(len(self.columns)):
            is_empty &= ~self.is_filled(column)
            if not is_empty.any():
                break
        return self.without(is_empty, "empty")


def mask(flags: pa.Array) -> np.ndarray:
    return np.asarray(flags.to_numpy(zero_copy_only=False), bool)


def filled_rows(rows: Iterable[list[str]]) -> Iterator[NumberedRow]:
    return ((number, row) for number, row in enumerate(rows, 1) if any(map(str.strip, row)))


def grid_from_rows(rows: Iterable[list[str]], source: str, is_delimited: bool) -> Grid:
    """Of several tables, the first that is no mere summary; one with dates if there is any."""
    grids, error = [], NoTableError(f"{source} is empty. Save the table again.")
    for _, table in groupby(numbered_by_table(filled_rows(rows)), key=lambda entry: entry[0]):
        try:
            grids.append(_grid((row for _, row in table), source, is_delimited))
        except NoTableError as caught:
            error = caught
    if not grids:
        raise error
    pool = [grid for grid in grids if len(grid.rows) > 2 and is_dated(grid.line(0))] or grids
    most = max(len(grid.rows) for grid in pool)
    first = next(grid for grid in pool if 3 * len(grid.rows) >= most)
    others = [
        f"{next(filter(None, grid.head[0])).strip()} (from row {grid.rows[0]})"
        for grid in grids
        if grid is not first and grid.head and len(grid.rows) > 1
    ]
    note = f"Read the table from row {first.rows[0]}, and left out {listing(others)}."
    return replace(first, notes=(note,)) if others else first


def _grid(numbered: Iterator[NumberedRow], source: str, is_delimited: bool) -> Grid:
    """In delimited text, a row of the wrong length has slipped; in a sheet, it has not."""
    sample = list(islice(numbered, SAMPLE_ROWS))
    start = first_data_row([row for _, row in sample], source)
    head, body = [row for _, row in sample[:start]], [row for _, row in sample[start:]]
    usual = Counter(map(len, body)).most_common(1)[0][0]
    if is_delimited and head and _lacks_name_for_labels(head[-1], body, usual):
        head[-1] = ["", *head[-1]]
    headers = [row for row in head[-3:] if len(row) >= usual] or head[-1:] or body[:1]
    length, named = max(map(len, headers)), max(map(_filled_width, headers))
    width = max(length, usual)
    numbers: list[int] = []
    misfit: list[int] = []
    batches = []
    remaining = chain(sample[start:], numbered)
    while batch := list(islice(remaining, _BATCH_ROWS)):
        check_cells((len(numbers) + len(batch)) * width, source)
        cells: list[str] = []
        for number, row in batch:
            numbers.append(number)
            is_long = len(row) > length and _filled_width(row) > named
            misfit.append(is_long - (len(row) < min(named, usual)) if is_delimited else 0)
            cells += padded(row, width)
        batches.append(pa.array(cells, pa.string()))
    table = pa.concat_arrays(batches)
    return Grid(
        source,
        [padded(row, width) for row in head],
        [table.take(np.arange(column, len(table), width)) for column in range(width)],
        np.array(numbers),
        np.array(misfit),
        dropped=+Counter({"empty": numbers[-1] - numbers[0] + 1 - len(numbers)}),
    )


def _lacks_name_for_labels(header: list[str], body: list[list[str]], usual: int) -> bool:
    """R writes no header cell above its row names."""
    labels = [row[0].strip() for row in body]
    are_row_names = labels == [str(row + 1) for row in range(len(body))] or not any(
        label.lstrip("-").replace(".", "").isdecimal() for label in labels
    )
    is_one_short = len(header) == usual - 1 and _filled_width(body[0]) == usual
    return is_one_short and are_row_names and word(header[0]) not in DATE_WORDS | {""}


def _filled_width(row: Sequence[str]) -> int:
    return next((width for width in range(len(row), 0, -1) if row[width - 1].strip()), 0)


def padded(row: list[str], width: int) -> list[str]:
    return row if len(row) == width else row[:width] + [""] * (width - len(row))
