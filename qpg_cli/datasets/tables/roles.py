"""Columns that hold tickers, remarks or parts of the date, and not values."""

import re

import numpy as np
import pyarrow.compute as pc

from qpg_cli.datasets.settings import DataConfig
from qpg_cli.datasets.tables.cells import NUMERIC, Holds, holds
from qpg_cli.datasets.tables.timeline import Timeline, mostly
from qpg_cli.datasets.tables.vocabulary import (
    CALENDAR_WORDS,
    REMARK_WORDS,
    TICKER_WORDS,
    field_of,
    word,
)
from qpg_cli.errors import InputError

_STARTS_LIKE_A_NUMBER = re.compile(r"\W*\d")


def ticker_column(timeline: Timeline, names: list[str]) -> int | None:
    """The column that says whose value each row holds, if the table is a long one."""
    grid, stamps = timeline.grid, timeline.stamps
    texts = [at for at in range(len(names)) if grid.is_text(at) and at not in timeline.columns]
    named = sorted(
        (
            at
            for at in texts
            if word(names[at]) in TICKER_WORDS and not mostly(grid, at, Holds.NUMBER)
        ),
        key=lambda at: TICKER_WORDS.index(word(names[at])),
    )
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
    others = [at for at in texts if _has_labels(grid.sample(at))]
    varied = [at for at in named + others if len(pc.unique(grid.text(at))) > 1]
    return next(iter(varied + named), None)


def _has_labels(cells: list[str]) -> bool:
    kinds = set(map(holds, cells))
    return Holds.TEXT in kinds and Holds.NUMBER not in kinds


def holds_values(timeline: Timeline, column: int, name: str, settings: DataConfig) -> bool:
    """A damaged column of numbers counts, so that it is refused and not passed over."""
    grid = timeline.grid
    if name in (settings.assets or ()) or name == settings.column:
        return True
    is_special = not name or word(name) in CALENDAR_WORDS | REMARK_WORDS
    if not grid.is_text(column) and not is_special:
        return True
    cells = [cell for cell in grid.sample(column) if holds(cell) is not Holds.NOTHING]
    if not cells:
        return not is_special or bool(name and word(name) in CALENDAR_WORDS)
    if word(name) in REMARK_WORDS:
        return mostly(grid, column, *NUMERIC)
    if word(name) in CALENDAR_WORDS and timeline.stamps is not None:
        return mostly(grid, column, Holds.NUMBER)
    return any(holds(cell) in NUMERIC or _STARTS_LIKE_A_NUMBER.match(cell) for cell in cells)
