"""Excel workbooks."""

import warnings
import zipfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import openpyxl

from qpg_cli.datasets.panel import listing
from qpg_cli.datasets.tables.body_start import NoTableError
from qpg_cli.datasets.tables.grid import Grid, grid_from_rows
from qpg_cli.datasets.tables.limits import check_bytes
from qpg_cli.errors import InputError

_FEWEST_ROWS = 4
_LAST_ROW = 2**20


def read_workbook(path: Path, sheet: str | None) -> Grid:
    """The sheet that was asked for, or the one visible sheet that holds a table."""
    try:
        with zipfile.ZipFile(path) as archive:
            check_bytes(sum(member.file_size for member in archive.infolist()), path.name)
        with path.open("rb") as file, warnings.catch_warnings(action="ignore"):
            book = openpyxl.load_workbook(file, read_only=True, data_only=True, keep_links=False)
            return _table(_chosen(book.worksheets, sheet, path.name), path.name)
    except (InputError, MemoryError):
        raise
    except Exception as error:  # openpyxl lets through whatever a damaged part raises
        raise InputError(
            f"{path.name} is not an xlsx workbook, or it is damaged ({error!s:.80}). Save it "
            "again as xlsx or CSV; unpack a zip archive first."
        ) from None


def _chosen(sheets: list[Any], name: str | None, source: str) -> list[Any]:
    if name is None:
        return [sheet for sheet in sheets if sheet.sheet_state == "visible"]
    named = [sheet for sheet in sheets if sheet.title.strip().casefold() == name.casefold()]
    if not named:
        titles = listing([sheet.title for sheet in sheets])
        raise InputError(f"{source} has no sheet {name!r}. Set data.sheet to one of {titles}.")
    return named[:1]


def _table(sheets: list[Any], source: str) -> Grid:
    if len(sheets) == 1:
        return grid_from_rows(_rows(sheets[0]), source, is_delimited=False)
    tables = []
    for sheet in sheets:
        try:
            grid = grid_from_rows(_rows(sheet), f"{source}, sheet {sheet.title!r}", False)
        except NoTableError:
            continue
        tables.append(
            (sheet.title, replace(grid, notes=(f"Read the sheet {sheet.title!r}.", *grid.notes)))
        )
    if not tables:
        raise InputError(f"{source} has no sheet with rows of numbers. Save the table again.")
    tables = [table for table in tables if len(table[1].rows) >= _FEWEST_ROWS] or tables
    if len(tables) > 1:
        titles = listing([title for title, _ in tables])
        raise InputError(
            f"{source} has tables on several sheets. Set data.sheet to one of {titles}."
        )
    return tables[0][1]


def _rows(sheet: Any) -> Iterator[list[str]]:
    sheet.reset_dimensions()  # some programs record them wrongly
    for row in sheet.iter_rows(max_row=_LAST_ROW):
        texts = [_text(cell) for cell in row]
        while texts and not texts[-1]:
            texts.pop()
        yield texts


def _text(cell: Any) -> str:
    value = cell.value
    if value is None:
        return ""
    if isinstance(value, float):
        # With an exponent, the point cannot be taken for a thousands mark.
        return str(int(value)) if value.is_integer() and abs(value) < 1e15 else f"{value:.16e}"
    if isinstance(value, int) and set(cell.number_format) == {"0"}:
        return str(value).zfill(len(cell.number_format))  # the ticker 0700
    return str(value)
