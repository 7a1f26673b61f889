"""What each column of a table is for: dates, tickers, remarks or values."""

import re
from dataclasses import dataclass, replace

import numpy as np
import pyarrow.compute as pc

from qpg_cli.datasets.panel import listing
from qpg_cli.datasets.settings import DataConfig
from qpg_cli.datasets.tables.cells import NUMERIC, Holds, holds
from qpg_cli.datasets.tables.grid import Grid
from qpg_cli.datasets.tables.headers import read_header
from qpg_cli.datasets.tables.layout import Offer, offers
from qpg_cli.datasets.tables.timeline import Timeline, mostly, read_timeline
from qpg_cli.datasets.tables.vocabulary import DATE_WORDS, TICKER_WORDS, Field, field_of, word
from qpg_cli.errors import InputError

_STARTS_LIKE_A_NUMBER = re.compile(r"\W*\d")
_PERIODS = ("year", "quarter", "month", "week", "day", "weekday", "dayofweek")
_REMARKS = ("note", "notes", "comment", "comments", "remark", "remarks")
_LABEL_COLUMNS = 4  # a table's labels come first
_SHORTEST_CODE = 3  # digits; hours and minutes tell rows apart too
_TELLING = {Holds.TEXT, Holds.NUMBER}
_Choices = dict[str, list[Offer]]


@dataclass(frozen=True)
class Table:
    """A table whose columns are known, and whose numbers are read once the assets are chosen.

    `choices` has the columns that each asset could be read from. `tickers` is the column of
    tickers in a long table.
    """

    timeline: Timeline
    names: list[str]
    choices: _Choices
    tickers: int | None
    notes: tuple[str, ...]

    @property
    def source(self) -> str:
        return self.timeline.grid.source

    def called(self, name: str) -> "Table":
        """A table of one asset, with that asset renamed."""
        if self.tickers is not None or len(self.choices) > 1:
            return self
        return replace(self, choices={name: next(iter(self.choices.values()))})


def open_table(grid: Grid, default_name: str, settings: DataConfig) -> Table:
    header = read_header(grid)
    timeline = read_timeline(grid, header.names, settings)
    grid, names, source = timeline.grid, header.names, grid.source
    tickers = None if header.tickers else _ticker_column(timeline, names)
    rest = [at for at in range(len(names)) if at not in timeline.columns and at != tickers]
    columns = [at for at in rest if _holds_values(timeline, at, names[at], settings)]
    if not columns:
        raise InputError(f"{source} has no column of numbers. Check its separators and header.")
    is_unnamed = not grid.head and timeline.stamps is not None and len(columns) > 1
    is_unnamed &= settings.kind != "values"
    for count, at in enumerate(columns, 1):
        if len(columns) == 1 or not grid.head:
            label = f"column {at + 1}" if is_unnamed else f"X{count}"
            names[at] = names[at] or (label if len(columns) > 1 else default_name)
    if tickers is not None:
        return Table(timeline, names, _long_choices(grid, tickers, names, columns), tickers, ())
    choices: _Choices = {}
    for offer in offers(header, columns, timeline, settings):
        if is_unnamed and offer.asset:
            raise InputError(
                f"{source} has no header, so its columns could be assets or the fields of one "
                "asset. Add a first row that names them, or set data.column, as to 'column 2'."
            )
        if not (offer.asset or offer.field or settings.assets):
            raise InputError(f"{source}: column {offer.column + 1} has no name. Add one.")
        choices.setdefault(offer.asset or default_name, []).append(offer)
        rest.remove(offer.column)
    unread = [names[at] for at in rest if names[at]]
    notes = (f"Columns left out: {listing(unread)}.",) if unread else ()
    return Table(timeline, names, choices, None, notes)


def _long_choices(grid: Grid, at: int, names: list[str], columns: list[int]) -> _Choices:
    fields = [Offer(column, "", names[column]) for column in columns]
    if len(fields) == 1 and field_of(fields[0].field) not in (Field.RANGE, Field.OTHER):
        fields = [Offer(columns[0], "")]
    first = {ticker.lower(): ticker for ticker in reversed(pc.unique(grid.text(at)).to_pylist())}
    return {first[ticker]: fields for ticker in sorted(first) if ticker}


def _ticker_column(timeline: Timeline, names: list[str]) -> int | None:
    """The column that says whose value each row holds, if the table is a long one."""
    grid, stamps = timeline.grid, timeline.stamps
    texts = [at for at in range(len(names)) if grid.is_text(at) and at not in timeline.columns]
    named = [at for key in TICKER_WORDS for at in texts if word(names[at]) == key]
    named = [at for at in named if not mostly(grid, at, Holds.NUMBER)]
    named = [at for at in named if 2 * len(pc.unique(grid.text(at))) <= len(grid.rows)]
    if stamps is None:
        for column in named[:1]:
            if mostly(grid, column, Holds.TEXT) and len(pc.unique(grid.text(column))) > 1:
                raise InputError(
                    f"{grid.source} has tickers in column {names[column]!r}, but no dates to line "
                    "them up by. Add a column of dates."
                )
        return None
    if len(np.unique(stamps.local)) > 0.8 * len(grid.rows):
        has_fields = any(field_of(name) is not None for name in names)
        return named[0] if named and has_fields else None
    others = [at for at in texts if set(map(holds, grid.sample(at))) & _TELLING == {Holds.TEXT}]
    codes = [at for at in range(len(names))[:_LABEL_COLUMNS] if _is_code(grid, at, stamps.local)]
    codes = [at for at in codes if word(names[at]) not in DATE_WORDS]
    varied = [at for at in named + others + codes if len(pc.unique(grid.text(at))) > 1]
    return next(iter(varied + named), None)


def _is_code(grid: Grid, column: int, dates: np.ndarray) -> bool:
    """Whether a few whole numbers, such as 600519, tell the rows of each date apart."""
    if not mostly(grid, column, Holds.INTEGER) or len(grid.cell(0, column)) < _SHORTEST_CODE:
        return False
    cells = grid.text(column).to_pylist()
    pairs = set(zip(cells, dates.tolist(), strict=True))
    return 4 * len(set(cells)) <= len(pairs) > 0.99 * len(cells)


def _holds_values(timeline: Timeline, column: int, name: str, settings: DataConfig) -> bool:
    """A damaged column of numbers counts, so that it is refused and not passed over."""
    grid, is_period = timeline.grid, word(name) in _PERIODS and timeline.stamps is not None
    if name in (settings.assets or ()) or name == settings.column:
        return True
    if word(name) in _REMARKS or is_period:
        return mostly(grid, column, *((Holds.NUMBER,) if is_period else NUMERIC))
    if name and not grid.is_text(column):
        return True
    cells = [cell for cell in grid.sample(column) if holds(cell) is not Holds.NOTHING]
    is_numeric = any(holds(cell) in NUMERIC or _STARTS_LIKE_A_NUMBER.match(cell) for cell in cells)
    return is_numeric or bool(name and not cells)
