"""Where each table begins, and where its data does, below any titles and headers."""

from collections import Counter
from collections.abc import Iterable, Iterator
from statistics import median_high

from qpg_cli.datasets.tables.cells import NUMERIC, Holds, holds
from qpg_cli.datasets.tables.vocabulary import DATE_WORDS, TICKER_WORDS, word
from qpg_cli.errors import InputError

_EDGE_COLUMNS = 10
_LABELS = DATE_WORDS | {"row", *TICKER_WORDS}

Kinds = list[Holds]
NumberedRow = tuple[int, list[str]]


class NoTableError(InputError):
    """Nothing here is a row of data."""


def numbered_by_table(rows: Iterable[NumberedRow]) -> Iterator[tuple[int, NumberedRow]]:
    """Another header, below a gap or a title, starts a table. So does a title above old dates."""
    table, header, last, seen = 0, None, None, set[str]()
    words: list[NumberedRow] = []
    for number, row in rows:
        label = row[0].strip()
        if not label[:1].isdigit() and set(map(holds, row)) <= {Holds.TEXT, Holds.NOTHING}:
            words.append((number, row))
            continue
        headers = [cells for _, cells in words if Holds.TEXT in map(holds, cells[1:])]
        if headers and last:
            is_titled, above = words[0][1] is not headers[0], last[1][0].strip()
            is_old = label in seen and _texts(row) == _texts(last[1])
            is_old |= not is_dated(row) and Holds.DATE not in map(holds, row)
            starts_again = is_titled and (
                is_old or (label.isdecimal() and len(label) != len(above))
            )
            if starts_again or (headers[-1] != header and (is_titled or words[0][0] > last[0] + 1)):
                table, seen = table + 1, set()
        yield from ((table, entry) for entry in [*words, (number, row)])
        header, last, words = headers[-1] if headers else header, (number, row), []
        seen.add(label)
    yield from ((table, entry) for entry in words)


def _texts(row: list[str]) -> list[str]:
    return [cell for cell in row if holds(cell) is Holds.TEXT]


def is_dated(row: list[str]) -> bool:
    label = next(filter(None, row), "")
    return holds(label) is Holds.DATE or (label.isdecimal() and len(label) in (6, 8))


def first_data_row(rows: list[list[str]], source: str) -> int:
    """The index of the first row of data, among a table's first rows that are not empty."""
    if not rows:
        raise NoTableError(f"{source} is empty. Save the table again.")
    columns = _telling_columns(rows[len(rows) * 2 // 3])
    kinds = [
        [holds(row[column]) if column < len(row) else Holds.NOTHING for column in columns]
        for row in rows
    ]
    start = _first_dated(kinds)
    if start is None:
        start = _first_numeric(kinds, rows)
    if start is None:
        raise NoTableError(
            f"{source} has no rows of numbers; it starts with {' '.join(rows[0][:5])!r:.60}. "
            "It should be a table with a header, and a row for each date."
        )
    # A first row with a damaged date is still data, and must be refused as such.
    while start > 1 and _is_mostly_fractions(kinds[start - 1]) and not _is_header(rows[start - 1]):
        start -= 1
    return start


def _telling_columns(row: list[str]) -> list[int]:
    """The two edges of a wide table, and its dates wherever they are."""
    everything = range(max(len(row), _EDGE_COLUMNS))
    dated = [column for column, cell in enumerate(row) if holds(cell) is Holds.DATE]
    return sorted({*everything[:_EDGE_COLUMNS], *everything[-3:], *dated[:3]})


def _numbers(row: Kinds) -> int:
    return sum(kind in NUMERIC for kind in row)


def _is_header(row: list[str]) -> bool:
    return word(row[0]) in _LABELS


def _is_mostly_fractions(row: Kinds) -> bool:
    fractions = row.count(Holds.NUMBER)
    return fractions > 0 and fractions >= row.count(Holds.TEXT)


def _first_dated(kinds: list[Kinds]) -> int | None:
    dated = Counter(at for row in kinds for at, kind in enumerate(row) if kind is Holds.DATE)
    if not dated:
        return None
    column, count = dated.most_common(1)[0]
    if 2 * count < sum(map(bool, map(_numbers, kinds))):
        return None
    for index, row in enumerate(kinds):
        is_followed = any(below[column] is Holds.DATE for below in kinds[index + 1 : index + 2])
        if row[column] is Holds.DATE and (_numbers(row) or is_followed):
            return index
    return None


def _first_numeric(kinds: list[Kinds], rows: list[list[str]]) -> int | None:
    counts = [_numbers(row) for row in kinds]
    if not any(counts):
        return None
    usual, has_header = median_high(filter(None, counts)), False
    for index, row in enumerate(kinds):
        below = kinds[min(index + 1, len(kinds) - 1)]
        has_words = any(
            kind is Holds.TEXT and under in NUMERIC for kind, under in zip(row, below, strict=True)
        )
        # Tickers such as 0700, or columns numbered from 0.
        has_codes = Holds.NUMBER in below and len(set(rows[index])) == len(rows[index])
        names_columns = Holds.NUMBER not in row and (has_words or (has_codes and not has_header))
        if names_columns or not counts[index] or (not has_header and _is_header(rows[index])):
            has_header = sum(map(bool, rows[index])) >= usual
        elif has_header or 2 * counts[index] > usual:
            return index
    return None
