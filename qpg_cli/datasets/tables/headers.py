"""The name of each column, from one header row or several."""

import re
from dataclasses import dataclass

from qpg_cli.datasets.tables.cells import CURRENCY, Holds, holds
from qpg_cli.datasets.tables.grid import Grid
from qpg_cli.datasets.tables.vocabulary import (
    DATE_WORDS,
    TICKER_WORDS,
    Field,
    could_be_ticker,
    field_of,
    word,
)
from qpg_cli.errors import InputError
from qpg_cli.files.tables import from_text

_UNIT = re.compile(rf"[(\[]?(?:{CURRENCY}|%|-|)[)\]]?")
_UNNAMED = re.compile(r"^Unnamed: \d+(_level_\d)?$")
_COPY_NUMBER = re.compile(r"\.\d+$")


@dataclass(frozen=True)
class Header:
    """With a row of tickers, as yfinance writes, `names` are the fields."""

    names: list[str]
    tickers: list[str] | None = None


def read_header(grid: Grid) -> Header:
    rows = [_names(row) for row in grid.head[-4:]]
    if not rows:
        return Header([""] * len(grid.columns))
    header = _two_levels(rows) or Header(max(reversed(rows), key=_fitness))
    names = list(header.names)
    for row in rows[rows.index(header.names) if header.tickers is None else 0 :]:
        if word(row[0]) in DATE_WORDS:
            names[0] = row[0]
    if len(names) > 3 and all(holds(name) is Holds.DATE for name in names[-3:]):
        raise InputError(
            f"{grid.source} has dates across its header. Transpose it, to a row for each date."
        )
    return Header(names, header.tickers)


def _names(row: list[str]) -> list[str]:
    """pandas saves an empty name as "Unnamed: 3", and a second Close as "Close.1"."""
    names = [_UNNAMED.sub("", from_text(cell.strip())) for cell in row]
    fields = {name for name in names if field_of(name) is not None and not could_be_ticker(name)}
    bases = (_COPY_NUMBER.sub("", name) for name in names)
    return [base if base in fields else name for name, base in zip(names, bases, strict=True)]


def _fitness(row: list[str]) -> tuple[int, bool]:
    """The names tell the most columns apart, unlike a row of groups or units."""
    names = {name for name in row[1:] or row if not _UNIT.fullmatch(name) or name.isalpha()}
    return len(names) + (word(row[0]) in DATE_WORDS), word(row[0]) in DATE_WORDS


def _two_levels(rows: list[list[str]]) -> Header | None:
    rows = [row for row in rows if any(row[1:])]
    if len(rows) < 2:
        return None
    fields = max(rows, key=lambda row: (word(row[0]) not in TICKER_WORDS, _share_of_fields(row)))
    if _share_of_fields(fields) < 0.5:
        return None
    at = rows.index(fields)
    spread = _spread(fields)
    is_single = len(set(spread[1:])) == len(spread[1:])
    for row in rows[at + 1 : at + 2] + rows[max(at - 1, 0) : at]:
        tickers = _spread(row)
        is_labelled = word(row[0]) in TICKER_WORDS
        is_remark = word(row[0]) not in {"", *DATE_WORDS} or _UNIT.fullmatch(row[1])
        if is_single and not is_labelled and (is_remark or len(set(row[1:])) > 1):
            continue
        is_distinct = len(set(zip(tickers[1:], spread[1:], strict=True))) == len(row) - 1
        if is_labelled or is_distinct or not (is_single or all(fields[1:] + row[1:])):
            return Header(spread, tickers)
    return None


def _share_of_fields(row: list[str]) -> float:
    fields = [field_of(name) for name in row[1:] if name]
    return sum(field not in (None, Field.VALUE) for field in fields) / len(fields)


def _spread(row: list[str]) -> list[str]:
    """A merged cell holds its text only in its first column."""
    spread = row[:2]
    for name in row[2:]:
        spread.append(name or spread[-1])
    return spread
