"""From one table's cells to the series of its assets."""

from collections import Counter
from collections.abc import Iterator
from itertools import compress
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from qpg_cli.datasets.panel import Panel, listing
from qpg_cli.datasets.plausibility import check_not_a_matrix, check_range
from qpg_cli.datasets.settings import DataConfig
from qpg_cli.datasets.tables.grid import Grid
from qpg_cli.datasets.tables.layout import Offer, chosen, matching
from qpg_cli.datasets.tables.limits import check_cells
from qpg_cli.datasets.tables.numbers import Checks, read_numbers
from qpg_cli.datasets.tables.pivot import calendar, without_repeats
from qpg_cli.datasets.tables.roles import Table
from qpg_cli.datasets.tables.security import own_returns, total_return
from qpg_cli.datasets.tables.vocabulary import Field, field_of
from qpg_cli.errors import InputError
from qpg_cli.optics import Floats

_MAY_BE_RETURNS = (None, Field.RETURN, Field.VALUE)


def read_series(table: Table, settings: DataConfig) -> Panel | None:
    """The assets that the settings ask for; None if the table has none of them."""
    if not (wanted := matching(list(table.choices), settings.assets)):
        return None
    timeline, grid, is_long = table.timeline, table.timeline.grid, table.tickers is not None
    owners = _owners(grid, table.tickers, list(wanted))
    groups = [table.choices[asset] for asset in wanted][: 1 if is_long else None]
    picked = [chosen(group, timeline, owners == 0, settings) for group in groups]
    columns = [offer.column for offer in picked]
    if settings.column and not any(offer.field for offer in picked) and not is_long:
        raise InputError(
            f"{grid.source} has no field {settings.column!r}: its columns are "
            f"{listing(table.names)}. Change or remove data.column."
        )

    def place(row: int, index: int) -> str:
        return grid.place(row, columns[index], table.names[columns[index]])

    dates, notes, inside = None, grid.notes + table.notes, np.ones(len(owners), bool)
    if timeline.stamps is not None:
        dates, remarks = calendar(timeline.stamps, owners, grid.is_filled(columns[0]), grid.source)
        notes, inside = notes + remarks, settings.covers(dates)
    for row in np.flatnonzero(inside & (owners < 0) & (not settings.assets))[:1]:
        raise InputError(f"{grid.source}, row {grid.rows[row]} has no ticker. Add it.")
    # From here on, nothing outside the selection can fail the table.
    inside &= owners >= 0
    timeline.check(inside)
    values = read_numbers(grid, columns, Checks(table.names, settings, inside))
    values[~inside] = np.nan
    if settings.kind == "prices" and columns[-1] == len(table.names) - 1:
        _check_last_number(grid, values[owners == owners[-1], -1], place(-1, -1))
    slots = np.arange(len(owners))
    if dates is None:
        check_not_a_matrix(values, grid.source)
    else:
        dates, slots = np.unique(dates, return_inverse=True)
    rows, values = without_repeats(owners * len(slots) + slots, values, place, grid.rows)
    dropped = grid.dropped + Counter(repeated=int(inside.sum() - inside[rows].sum()))
    ends = np.searchsorted(owners[rows], np.arange(len(wanted) + 1))
    parts = list(map(slice, ends, ends[1:])) if is_long else [slice(None)]
    fields: list[tuple[str, bool]] = []
    for offer, group, series in zip(picked, groups, values.T, strict=True):
        is_open = settings.kind == "prices" and not settings.column
        fields += _with_own_returns(series, parts, offer, group * is_open, grid, rows)
    check_range(values, settings.kind, lambda row, index: place(rows[row], index))
    if is_long:
        check_cells((slots.max() + 1) * len(wanted), grid.source)
        long, values = values[ends[0] :, 0], np.full((slots.max() + 1, len(wanted)), np.nan)
        values[slots[rows[ends[0] :]], owners[rows[ends[0] :]]] = long
    assets, named = tuple(wanted.values()), tuple({name: 0 for name, _ in fields if name})
    adjusted = frozenset(compress(assets, (is_adjusted for _, is_adjusted in fields)))
    return Panel(assets, dates, values, named, dropped, notes, adjusted)


def _with_own_returns(
    series: Floats, parts: list[slice], price: Offer, group: list[Offer], grid: Grid, rows: Any
) -> Iterator[tuple[str, bool]]:
    """Each asset's field, and whether it is adjusted. Own returns replace prices in `series`."""
    is_adjusted = field_of(price.field) is Field.ADJUSTED
    others = [o for o in group if o != price and field_of(o.field) in _MAY_BE_RETURNS]
    if is_adjusted or not others:
        yield from [(price.field, is_adjusted)] * len(parts)
        return
    names = [offer.field for offer in (price, *others)]
    values = np.c_[series, read_numbers(grid, [offer.column for offer in others])[rows]]
    for part in parts:
        if own := own_returns(values[part], 0, names):
            series[part] = np.where(np.isnan(series[part]), np.nan, total_return(own, values[part]))
        yield (names[own.column], own.adds) if own else (price.field, False)


def _owners(grid: Grid, tickers: int | None, assets: list[str]) -> np.ndarray:
    """For each row, the index of its asset, or -1. All are 0 unless the table is long."""
    if tickers is None:
        return np.zeros(len(grid.rows), int)
    known = pc.utf8_lower(pa.array(assets))
    return np.asarray(pc.index_in(pc.utf8_lower(grid.text(tickers)), known).fill_null(-1), int)


def _check_last_number(grid: Grid, prices: Floats, place: str) -> None:
    if grid.ends_mid_line and len(prices) > 1 and 0 < prices[-1] < prices[-2] / 5:
        raise InputError(
            f"{place}: the file seems cut off in the middle of a number, at {prices[-1]:g}. Get "
            "it again, or end the line if the number is right."
        )
