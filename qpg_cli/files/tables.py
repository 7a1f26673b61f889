"""Numeric tables that qpg writes, at full precision and with users' names kept as text."""

import csv
import io
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.csv

from qpg_cli.files.atomic import write_bytes, write_text

_FORMULA = re.compile(r"'*[\s]*[=+\-@]|'*[\t\r]")
_NEEDS_NO_QUOTES = re.compile(r"\w[\w:.-]*")


def as_text(name: str) -> str:
    """A leading apostrophe keeps a spreadsheet from running a name as a formula.

    >>> as_text("=1+1"), from_text(as_text("=1+1")), as_text("AAPL")
    ("'=1+1", '=1+1', 'AAPL')
    """
    return f"'{name}" if _FORMULA.match(name) else name


def from_text(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell


def csv_line(cells: Iterable[Any]) -> str:
    line = io.StringIO()
    csv.writer(line).writerow(as_text(cell) if isinstance(cell, str) else cell for cell in cells)
    return line.getvalue().removesuffix("\r\n") + "\n"


def write_rows(path: Path, header: Sequence[str], rows: Iterable[Iterable[Any]]) -> None:
    """A small CSV of text and numbers. None is an empty cell."""
    write_text(path, "".join(map(csv_line, [header, *rows])))


def arrow_columns(values: np.ndarray) -> list[pa.Array]:
    # pa.array would import pandas, which takes longer than most commands.
    return [
        pa.Array.from_buffers(pa.float64(), len(values), [None, pa.py_buffer(column)])
        for column in np.ascontiguousarray(values.T, np.float64)
    ]


def csv_body(values: np.ndarray) -> pa.Buffer:
    """Rows of numbers, each in the shortest form that reads back exactly."""
    sink = pa.BufferOutputStream()
    table = pa.Table.from_arrays(arrow_columns(values), names=[""] * values.shape[1])
    pyarrow.csv.write_csv(table, sink, pyarrow.csv.WriteOptions(include_header=False))
    return sink.getvalue()


def write_table(
    path: Path, header: Sequence[str], labels: Iterable[Any], values: np.ndarray
) -> None:
    """A header, then for each row its label and its numbers. NaN is an empty cell."""
    lines = csv_body(values).to_pybytes().replace(b"nan", b"").splitlines(keepends=True)
    rows = (_label(label) + line for label, line in zip(labels, lines, strict=True))
    write_bytes(path, b"".join([csv_line(header).encode(), *rows]))


def _label(label: Any) -> bytes:
    text = str(label)
    return (text if _NEEDS_NO_QUOTES.fullmatch(text) else csv_line([label])[:-1]).encode() + b","


def write_matrix(path: Path, assets: Sequence[str], matrix: np.ndarray) -> None:
    write_table(path, ["asset", *assets], assets, matrix)


def read_table(path: Path, has_holes: bool = False) -> tuple[list[str], list[str], np.ndarray]:
    """The header, labels and numbers of a file from `write_table`. Nothing else is tolerated."""
    with path.open(encoding="utf-8", newline="") as file:
        header, *rows = csv.reader(file)
    values = np.array([[cell or "nan" for cell in row[1:]] for row in rows], float)
    is_allowed = ~np.isinf(values) if has_holes else np.isfinite(values)
    if values.shape != (len(rows), len(header) - 1) or not is_allowed.all():
        raise ValueError("it is not a full table of numbers")
    return [from_text(cell) for cell in header], [from_text(row[0]) for row in rows], values
