"""Columns of text as exact floats, whichever mark is the decimal one."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from qpg_cli.datasets.settings import DataConfig
from qpg_cli.datasets.tables.cells import CURRENCY, MISSING, SPACES
from qpg_cli.datasets.tables.grid import Grid, mask
from qpg_cli.errors import InputError
from qpg_cli.optics import Floats

_GROUPERS = f"'’{SPACES}"
_GAP = f"[{SPACES}]*"
# Rewritings that take off currency and per cent signs, and spell every minus alike.
_DRESSINGS = (
    ("^[−–]", "-"),
    (rf"^([-+(]?){_GAP}{CURRENCY}{_GAP}", r"\1"),
    (rf"{_GAP}(?:{CURRENCY}|%)(\)?)$", r"\1"),
    (r"^\((.*)\)$|^−(.*)$", r"-\1\2"),
)
_LETTER_CODE = r"^\.?[A-Z]$|^\.[a-z]$"  # how SAS and Stata say why a value is missing
_SCIENTIFIC = r"^[-+]?\d(\.\d+)?[eE][-+]?\d+$"


def _pattern(decimal: str, thousands: str) -> str:
    grouped = rf"[1-9]\d{{0,2}}([{thousands}{_GROUPERS}]\d{{3}})+"
    indian = rf"[1-9]\d?([{thousands}]\d\d)+[{thousands}]\d{{3}}"
    digits = rf"(({grouped}|{indian}|\d+)([{decimal}]\d*)?|[{decimal}]\d+)"
    return rf"^[-+]?{digits}([eE][-+]?\d+)?$|{_SCIENTIFIC}"


@dataclass(frozen=True)
class _Cells:
    """Text columns end to end. Each mask has shape (columns, rows); a missing cell fits both."""

    bare: pa.Array
    is_percent: np.ndarray
    fits_point: np.ndarray
    fits_comma: np.ndarray

    @classmethod
    def of(cls, columns: Sequence[pa.Array]) -> "_Cells":
        chunks = [chunk for column in columns for chunk in getattr(column, "chunks", [column])]
        text = pc.utf8_trim_whitespace(pa.concat_arrays(chunks))
        text = pc.if_else(pc.is_in(pc.utf8_lower(text), pa.array(MISSING)), None, text)
        is_percent = pc.match_substring(text, "%").fill_null(False)
        if pc.any(pc.match_substring_regex(text, r"[^-\d.,e+]")).as_py():
            text = pc.if_else(pc.match_substring_regex(text, _LETTER_CODE), None, text)
            for pattern, replacement in _DRESSINGS:
                text = pc.replace_substring_regex(text, pattern, replacement, max_replacements=1)
        fits = (
            pc.match_substring_regex(text, _pattern(*marks)).fill_null(True)
            for marks in (".,", ",.")
        )
        return cls(text, *(mask(flags).reshape(len(columns), -1) for flags in (is_percent, *fits)))

    def proven(self) -> tuple[np.ndarray, np.ndarray]:
        """Where a cell can only have a decimal point, and where only a decimal comma."""
        return self.fits_point & ~self.fits_comma, self.fits_comma & ~self.fits_point

    def floats(self, has_comma: np.ndarray, fits: np.ndarray) -> Floats:
        text = self.bare if fits.all() else pc.if_else(pa.array(fits.ravel()), self.bare, None)
        if has_comma.any():
            is_comma = np.repeat(has_comma, self.is_percent.shape[1])
            is_comma &= ~mask(pc.match_substring_regex(text, _SCIENTIFIC).fill_null(False))
            swapped = pc.replace_substring(pc.replace_substring(text, ".", ""), ",", ".")
            text = pc.if_else(pa.array(is_comma), swapped, text)
        text = pc.replace_substring_regex(text, f"[,{_GROUPERS}]", "")
        values = text.cast(pa.float64()).to_numpy(zero_copy_only=False)
        return np.asarray(values).reshape(self.is_percent.shape)


@dataclass(frozen=True)
class Checks:
    """`names` covers the whole grid. Only a fault in the chosen `rows` is refused."""

    names: Sequence[str]
    settings: DataConfig
    rows: np.ndarray | bool = True


def read_numbers(grid: Grid, columns: Sequence[int], checks: Checks | None = None) -> Floats:
    """Shape (rows, columns), and NaN where a value is missing or, unless checked, is no number."""
    checks = checks or Checks([], DataConfig(), False)
    values = np.empty((len(columns), len(grid.rows)))
    written = [index for index, column in enumerate(columns) if grid.is_text(column)]
    for index, column in enumerate(columns):
        if not grid.is_text(column):
            values[index] = grid.columns[column].to_numpy(zero_copy_only=False)
            if checks.settings.percent:
                values[index] /= 100
    if written:
        values[written] = _parsed(grid, [columns[index] for index in written], checks)
    return values.T


def _parsed(grid: Grid, columns: list[int], checks: Checks) -> Floats:
    cells, settings = _Cells.of([grid.columns[column] for column in columns]), checks.settings
    has_comma, is_ambiguous = _decimal_commas(grid, cells, settings.decimal)
    fits = np.where(has_comma[:, None], cells.fits_comma, cells.fits_point)
    faults = {
        "is not a number. Correct it, empty the cell, or leave the column out with data.assets": (
            ~cells.fits_point & ~cells.fits_comma
        ),
        "is a percentage, not a price. Set data.kind to returns": (
            cells.is_percent & (settings.kind == "prices")
        ),
        "could have a decimal mark or a thousands mark, and nothing in the table tells which. "
        "Set data.decimal to point or comma": is_ambiguous,
        "has another decimal mark than data.decimal or the rest of its column. Correct it": ~fits,
    }
    for fault, is_wrong in faults.items():
        if (is_wrong := is_wrong & checks.rows).any():
            row, index = divmod(int(is_wrong.T.argmax()), len(columns))
            place = grid.place(row, columns[index], checks.names[columns[index]])
            raise InputError(f"{place}: {grid.cell(row, columns[index])!r:.60} {fault}.")
    return cells.floats(has_comma, fits) / np.where(
        cells.is_percent | bool(settings.percent), 100, 1
    )


def _decimal_commas(
    grid: Grid, cells: _Cells, decimal: str | None
) -> tuple[np.ndarray, np.ndarray]:
    """Which columns have decimal commas, and the cells that could be read either way."""
    no_cells = np.zeros_like(cells.is_percent)
    if decimal:
        return np.full(len(no_cells), decimal == "comma"), no_cells
    points, commas = (proof.sum(axis=1) for proof in cells.proven())
    is_open = (points == 0) & (commas == 0)
    if not is_open.any():
        return commas > points, no_cells
    mark = _mark_of_table(grid, points.any(), commas.any())
    has_comma = np.where(is_open, mark == "comma", commas > points)
    # Whoever separates cells by commas writes decimal points.
    doubtful = r",\d{3}$" if grid.is_comma_separated else r"[.,]\d{3}$"
    is_marked = mask(pc.match_substring_regex(cells.bare, doubtful).fill_null(False))
    return has_comma, no_cells if mark else is_marked.reshape(no_cells.shape) & is_open[:, None]


def _mark_of_table(grid: Grid, has_point: bool, has_comma: bool) -> str | None:
    """The decimal mark that all of the table's telling numbers have, if they agree."""
    tops = [column[:200] for column in grid.columns]
    texts = [top for top in tops if top.type == pa.string()]
    points, commas = _Cells.of(texts).proven()
    has_point |= bool(points.any()) or any(
        (top.to_numpy(zero_copy_only=False) % 1 > 0).any()
        for top in tops
        if top.type != pa.string()
    )
    has_comma |= bool(commas.any())
    return None if has_point == has_comma else "point" if has_point else "comma"
