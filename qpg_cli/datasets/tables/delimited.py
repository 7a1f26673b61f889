"""Text with a separator between its cells."""

import csv
import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.csv

from qpg_cli.datasets.settings import DataConfig
from qpg_cli.datasets.tables.body_start import first_data_row
from qpg_cli.datasets.tables.cells import MISSING, Holds, holds
from qpg_cli.datasets.tables.grid import SAMPLE_ROWS, Grid, filled_rows, grid_from_rows, padded
from qpg_cli.datasets.tables.limits import check_cells
from qpg_cli.datasets.tables.vocabulary import DATE_WORDS, TICKER_WORDS, word
from qpg_cli.errors import InputError
from qpg_cli.files.decoding import decoded

_SEPARATORS = "\t;|,"
_LINE = re.compile(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+")
_COMMENTED_HEADER = re.compile(r"(?:#.*\n)*# (\w.*)\n([ \d+-].*)")
_PLAIN = re.compile(r"(-?(0|[1-9]\d*)(\.\d+)?([eE][-+]?\d+)?)?")
_PROVES_POINT = re.compile(r"\.(?!\d{3}$)")
_NULLS = sorted({*MISSING, *map(str.upper, MISSING)})
_LABELS = DATE_WORDS | set(TICKER_WORDS)
_BLOCK_BYTES = 2**23


def read_delimited(content: bytes, source: str, settings: DataConfig) -> Grid:
    text, decimal = decoded(content, source, settings.encoding).rstrip("\x1a"), settings.decimal
    separator = _separator(text, decimal)
    text = _with_header_uncommented(text, separator)
    is_unchanged = text.isascii() and len(text) == len(content)  # then a large copy is saved
    utf8 = content if is_unchanged else text.encode()
    try:
        grid = _read_rectangle(text, utf8, separator, source, decimal) or grid_from_rows(
            _closed_records(text, separator, source), source, is_delimited=True
        )
    except csv.Error as error:
        raise InputError(
            f"{source} cannot be split into cells ({error}). Look for a quote that is not closed."
        ) from None
    return replace(grid, is_comma_separated=separator == ",", ends_mid_line=text[-1].isdigit())


def _with_header_uncommented(text: str, separator: str) -> str:
    """numpy.savetxt writes "# " before the names, and with spaces it would pass for one of them."""
    if match := _COMMENTED_HEADER.match(text):
        names, row = (line.split(separator.strip() or None) for line in match.groups())
        if len(names) == len(row):
            return text[: match.start(1) - 2] + text[match.start(1) :]
    return text


def _lines(text: str) -> Iterator[str]:
    return (match[0] for match in _LINE.finditer(text))


def _records(lines: Iterator[str], separator: str) -> Any:
    if separator == " ":
        lines = (line.strip() for line in lines)
    return csv.reader(lines, delimiter=separator, skipinitialspace=True)


def _closed_records(text: str, separator: str, source: str) -> Iterator[list[str]]:
    """An open quote would swallow the rest of the file into one cell."""
    number, row = 0, [""]
    for row in _records(_lines(text), separator):
        number += 1
        yield row
    if row and len(row[-1].splitlines()) > 1 and text.count('"') % 2:
        raise InputError(
            f"{source}, row {number}, column {len(row)}: a quote is not closed. Close or remove it."
        )


def _separator(text: str, decimal: str | None) -> str:
    """The separator that cuts the first lines into the largest share of numbers and dates."""
    lines = [line[:120] for line in islice(filter(str.strip, _lines(text)), SAMPLE_ROWS)]

    def share(separator: str) -> float:
        rows = [next(_records(iter([line]), separator)) for line in lines if separator in line]
        rows = [row for row in rows if len(row) > 1]
        if 3 * len(rows) <= len(lines):
            return 0
        cells = [cell for row in rows[-20:] for cell in row]
        return (1 + sum(holds(cell) is not Holds.TEXT for cell in cells)) / (1 + len(cells))

    shares = {separator: share(separator) for separator in _SEPARATORS}
    # Decimal commas cut a line into fine numbers too, so any other separator that works wins.
    shares[","] /= 2
    best = max(shares, key=shares.__getitem__)
    is_one_column = decimal == "comma" and best == "," and "," not in lines[0]
    if shares[best] and not is_one_column:
        return best
    return " " if share(" ") > 0.5 else ";" if decimal == "comma" else ","


def _read_rectangle(
    text: str, utf8: bytes, separator: str, source: str, decimal: str | None
) -> Grid | None:
    """The quick way, for rows of one length whose plain numbers stay plain; otherwise None."""
    sample = list(islice(filled_rows(_records(_lines(text), separator)), SAMPLE_ROWS))
    rows = [row for _, row in sample]
    start = first_data_row(rows, source)
    width = len(rows[start])
    is_ragged = any(len(row) != width for row in rows[max(start - 1, 0) :])
    has_spaced_quote = '"' in text and f'{separator} "' in text  # one character is found far sooner
    if is_ragged or separator == " " or decimal == "comma" or has_spaced_quote:
        return None
    head = [padded(row, width) for row in rows[:start]]
    probes = rows[start :: max(1, (len(rows) - start) // 4)]
    types = {
        str(column): _column_type(column, head, probes, separator == "," or decimal == "point")
        for column in range(width)
    }
    first, above = sample[start][0], _records(_lines(text), separator)
    list(islice(above, first - 1))
    reading = pyarrow.csv.ReadOptions(column_names=list(types), skip_rows=above.line_num)
    reading.block_size, reading.use_threads = _BLOCK_BYTES, len(utf8) > _BLOCK_BYTES
    parsing = pyarrow.csv.ParseOptions(delimiter=separator, ignore_empty_lines=False)
    converting = pyarrow.csv.ConvertOptions(column_types=types, null_values=_NULLS)
    try:
        table = pyarrow.csv.read_csv(pa.BufferReader(utf8), reading, parsing, converting)
    except pa.ArrowInvalid:
        return None
    check_cells(table.num_rows * width, source)
    # Arrow lets an open quote run on to the end of the file.
    if any("\n" in str(column[-1]) for column in table.columns if column.type == pa.string()):
        return None
    numbers = np.arange(first, first + table.num_rows)
    grid = Grid(source, head, table.columns, numbers, np.zeros_like(numbers)).without_empty_rows()
    return grid if (np.diff(grid.rows) == 1).all() else None  # a gap may part two tables


def _column_type(
    column: int, head: list[list[str]], probes: list[list[str]], expects_point: bool
) -> pa.DataType:
    cells = [row[column] for row in probes]
    is_label = column == 0 or any(word(row[column]) in _LABELS for row in head[-3:])
    is_label |= len(set(cells)) == 1 and len(cells[0]) > 2 and cells[0].isdecimal()  # a code
    is_plain = not is_label and all(_PLAIN.fullmatch(cell) or cell in _NULLS for cell in cells)
    if is_plain and (expects_point or any(_PROVES_POINT.search(cell[1:]) for cell in cells)):
        return pa.float64()
    return pa.string()
