"""From one table's cells to the series of its assets."""

from collections import Counter
from dataclasses import dataclass, replace
from itertools import cycle

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from qpg_cli.datasets.panel import Panel, listing
from qpg_cli.datasets.plausibility import check_no_price_range, check_not_a_matrix, check_range
from qpg_cli.datasets.settings import DataConfig
from qpg_cli.datasets.tables.grid import Grid
from qpg_cli.datasets.tables.headers import read_header
from qpg_cli.datasets.tables.layout import Offer, by_asset, chosen, matching, offers
from qpg_cli.datasets.tables.limits import check_cells
from qpg_cli.datasets.tables.midnights import trading_days
from qpg_cli.datasets.tables.numbers import read_numbers
from qpg_cli.datasets.tables.pivot import calendar, without_repeats
from qpg_cli.datasets.tables.roles import holds_values, ticker_column
from qpg_cli.datasets.tables.timeline import Timeline, read_timeline
from qpg_cli.datasets.tables.vocabulary import Field, field_of
from qpg_cli.errors import InputError
from qpg_cli.optics import Floats


@dataclass(frozen=True)
class Table:
    """A table whose columns are known, and whose numbers are read once the assets are chosen.

    `choices` has the columns that each asset could be read from. `tickers` is the column of
    tickers in a long table.
    """

    timeline: Timeline
    names: list[str]
    choices: dict[str, list[Offer]]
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
    grid, names = timeline.grid, header.names
    tickers = None if header.tickers else ticker_column(timeline, names)
    rest = [at for at in range(len(names)) if at not in timeline.columns and at != tickers]
    columns = [at for at in rest if holds_values(timeline, at, names[at], settings)]
    if not columns:
        raise InputError(
            f"{grid.source} has no column of numbers. Check its separators and header."
        )
    if not grid.head:
        if timeline.stamps is not None and len(columns) > 1:
            raise InputError(
                f"{grid.source} has no header, so its columns could be assets or the fields of "
                "one asset. Add a first row that names them."
            )
        for count, column in enumerate(columns, 1):
            names[column] = f"X{count}" if len(columns) > 1 else default_name
    if tickers is not None:
        choices = _long_choices(grid, tickers, names, columns)
    else:
        if len(columns) == 1 and not names[columns[0]]:
            names[columns[0]] = default_name
        offered = offers(header, columns, settings, grid.source)
        columns = [offer.column for offer in offered]
        choices = {asset or default_name: group for asset, group in by_asset(offered).items()}
        for offer in offered:
            if not offer.asset and not offer.field and not settings.assets:
                raise InputError(f"{grid.source}: column {offer.column + 1} has no name. Add one.")
    unread = [names[at] for at in sorted(set(rest) - set(columns)) if names[at]]
    notes = (f"Columns left out: {listing(unread)}.",) if unread else ()
    return Table(timeline, names, choices, tickers, grid.notes + notes)


def _long_choices(
    grid: Grid, tickers: int, names: list[str], columns: list[int]
) -> dict[str, list[Offer]]:
    for row in np.flatnonzero(~grid.is_filled(tickers))[:1]:
        raise InputError(f"{grid.place(row, tickers, names[tickers])} has no ticker. Add it.")
    fields = [Offer(column, "", names[column]) for column in columns]
    if len(fields) == 1 and field_of(fields[0].field) not in (Field.RANGE, Field.OTHER):
        fields = [Offer(columns[0], "")]
    spellings = reversed(pc.unique(grid.text(tickers)).to_pylist())
    first = {ticker.lower(): ticker for ticker in spellings}
    return {first[ticker]: fields for ticker in sorted(first)}


def read_series(table: Table, settings: DataConfig) -> Panel | None:
    """The assets that the settings ask for; None if the table has none of them."""
    wanted = matching(list(table.choices), settings.assets)
    if not wanted:
        return None
    grid, stamps = table.timeline.grid, table.timeline.stamps
    assets = list(wanted) if table.tickers is None else list(wanted)[:1]
    picked = [chosen(table.choices[asset], grid, settings) for asset in assets]
    columns, fields = [offer.column for offer in picked], [offer.field for offer in picked]
    if settings.column and not any(fields) and table.tickers is None:
        raise InputError(
            f"{grid.source} has no field {settings.column!r}: its columns are "
            f"{listing(table.names)}. Change or remove data.column."
        )
    values = read_numbers(grid, columns, table.names, settings)
    owners = _owners(grid, table.tickers, list(wanted))
    if table.tickers is not None:
        values[owners < 0] = np.nan
    elif settings.kind == "prices" and not settings.assets and not any(fields):
        check_no_price_range(values, list(wanted), grid.source)

    def place(row: int, index: int) -> str:
        return grid.place(row, columns[index], table.names[columns[index]])

    if settings.kind == "prices" and columns[-1] == len(table.names) - 1:
        _check_last_number(grid, values[:, -1], owners, place(-1, -1))
    dates, dropped, notes = None, Counter(grid.dropped), table.notes
    if stamps is None:
        check_not_a_matrix(values, grid.source)
        check_range(values, settings.kind, place)
    else:
        dates = calendar(stamps, (owners == 0) & ~np.isnan(values[:, 0]))
        if dates.dtype == "datetime64[D]":
            dates, remarks = trading_days(stamps, owners, grid.source)
            notes += tuple(remarks)
        inside = settings.covers(dates)[:, None]
        check_range(
            values if inside.all() else np.where(inside, values, np.nan), settings.kind, place
        )
        dates, slots = np.unique(dates, return_inverse=True)
        keys = slots * (len(wanted) + 1) + owners
        kept, values = without_repeats(keys, values, place, grid.rows)
        dropped["repeated"] = int((owners >= 0).sum() - (owners[kept] >= 0).sum())
        if table.tickers is not None:
            check_cells(len(dates) * len(wanted), grid.source)
            values = _widened(values[:, 0], slots[kept], owners[kept], len(wanted))
    named = tuple(dict.fromkeys(filter(None, fields)))
    adjusted = frozenset(
        a for a, f in zip(wanted.values(), cycle(fields)) if field_of(f) is Field.ADJUSTED
    )
    return Panel(tuple(wanted.values()), dates, values, named, +dropped, notes, adjusted)


def _owners(grid: Grid, tickers: int | None, assets: list[str]) -> np.ndarray:
    """For each row, the index of its asset, or -1. All are 0 unless the table is long."""
    if tickers is None:
        return np.zeros(len(grid.rows), int)
    known = pc.utf8_lower(pa.array(assets))
    return np.asarray(pc.index_in(pc.utf8_lower(grid.text(tickers)), known).fill_null(-1), int)


def _widened(values: Floats, slots: np.ndarray, owners: np.ndarray, assets: int) -> Floats:
    wide, is_wanted = np.full((slots.max() + 1, assets), np.nan), owners >= 0
    wide[slots[is_wanted], owners[is_wanted]] = values[is_wanted]
    return wide


def _check_last_number(grid: Grid, prices: Floats, owners: np.ndarray, place: str) -> None:
    prices = prices[owners == owners[-1]]
    if grid.ends_mid_line and len(prices) > 1 and prices[-1] < prices[-2] / 5:
        raise InputError(
            f"{place}: the file seems cut off in the middle of a number, at {prices[-1]:g}. Get "
            "it again, or end the line if the number is right."
        )
