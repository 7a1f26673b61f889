"""What a report is made of. All text here is plain; whatever shows it does the escaping."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

_NUMBER = re.compile(r"\*?[-+]?[\d,.]+(e[-+]?\d+)?|.*%")

Cell = str | int | float | None


@dataclass(frozen=True)
class Table:
    """With no `columns`, each row is a label and its value."""

    title: str
    columns: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    caption: str = ""

    @property
    def numeric_columns(self) -> list[bool]:
        """Which columns to align on the right: those that hold a number or a percentage."""
        columns = range(len(self.columns))
        return [any(_is_number(row[i]) for row in self.rows) for i in columns] or [False, False]


def _is_number(cell: Cell) -> bool:
    return bool(_NUMBER.fullmatch(cell)) if isinstance(cell, str) else cell is not None


@dataclass(frozen=True)
class Sketch:
    """Lines that keep their layout, for a terminal."""

    title: str
    lines: Sequence[str]
    caption: str = ""


@dataclass(frozen=True)
class Picture:
    """A rendered figure. `name` is its file's stem."""

    name: str
    caption: str
    png: bytes


@dataclass(frozen=True)
class Section:
    title: str
    paragraphs: Sequence[str] = ()
    tables: Sequence[Table] = ()
    pictures: Sequence[Picture] = ()
    is_folded: bool = False


def cell_text(cell: Cell) -> str:
    """
    >>> [cell_text(cell) for cell in (0.24513, 3.7e-10, 12345, 1234.56, None)]
    ['0.245', '3.7e-10', '12,345', '1,235', '–']
    """
    if cell is None:
        return "–"
    if isinstance(cell, str):
        return cell
    if isinstance(cell, int) or 1000 <= abs(cell) < 1e9:
        return f"{cell:,.0f}"
    return f"{cell:.3g}" if cell == 0 or abs(cell) >= 1e-3 else f"{cell:.1e}"


def loss_text(value: float, is_fraction: bool) -> str:
    """
    >>> loss_text(0.01234, True), loss_text(0.00001234, True), loss_text(12.34, False)
    ('1.23%', '0.00123%', '12.3')
    """
    if not is_fraction:
        return cell_text(float(value))
    return f"{value:z.2%}" if value == 0 or abs(value) >= 1e-3 else f"{cell_text(100 * value)}%"


def one_line(text: str, longest: int | None = None) -> str:
    """Users' text with control characters spelled out, cut to a length if one is given.

    >>> print(one_line("a\\nb"), one_line("a long name", 6))
    a\\nb a lon…
    """
    shown = "".join(char if char.isprintable() else repr(char)[1:-1] for char in text)
    return shown if longest is None or len(shown) <= longest else shown[: longest - 1] + "…"
