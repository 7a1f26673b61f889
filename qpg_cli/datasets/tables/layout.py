"""Which columns hold which assets, and which field of each is read."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from qpg_cli.datasets.panel import listing
from qpg_cli.datasets.settings import DataConfig
from qpg_cli.datasets.tables.headers import Header
from qpg_cli.datasets.tables.security import MOST_FIELDS, close_of, is_one_security
from qpg_cli.datasets.tables.timeline import Timeline
from qpg_cli.datasets.tables.vocabulary import (
    Field,
    could_be_ticker,
    field_of,
    ticker_and_field,
    word,
)
from qpg_cli.errors import InputError

_PRICES = (Field.ADJUSTED, Field.CLOSE, Field.LAST, Field.PRICE, Field.VALUE)
_ASSET_AND_FIELD = re.compile(r"(.*[^ _.(])[ _.(]+([^ _.()]+)\)?")


@dataclass(frozen=True)
class Offer:
    """A column. `asset` is empty if the header names only a field, and `field` if only an asset."""

    column: int
    asset: str
    field: str = ""


def offers(
    header: Header, columns: list[int], timeline: Timeline, settings: DataConfig
) -> list[Offer]:
    names, source = header.names, timeline.grid.source
    if header.tickers:
        return [Offer(column, header.tickers[column], names[column]) for column in columns]
    wide = [Offer(column, names[column]) for column in columns]
    present = [names[column] for column in columns]
    if settings.assets and not settings.column and set(settings.assets) <= set(present):
        return wide
    alone = [Offer(column, "", names[column]) for column in columns]
    if _is_one_assets_fields(present, settings):
        return alone
    split = [Offer(at, *halves) for at, halves in zip(columns, _halves(present), strict=True)]
    if _has_joined_names(split, settings.kind):
        # Beside a security's high and low, a column without a field is one of its indicators.
        has_range = any(field_of(offer.field) is Field.RANGE for offer in split)
        return [o for o in split if o.field or not has_range or o.asset in (settings.assets or ())]
    if settings.kind == "values":
        return wide
    if settings.kind == "prices" and (crossed := _crossed(wide, timeline, settings.column)):
        return crossed
    is_chosen = settings.assets and matching(present, settings.assets)
    if settings.kind == "prices" and 1 < len(columns) <= MOST_FIELDS and not is_chosen:
        if is_one := is_one_security(timeline.history(columns), present):
            return alone
        if is_one is None:
            raise InputError(
                f"{source}: some of {listing(present)} look like a security's high and low. Set "
                "data.column to its closing price, or data.assets to the columns of assets."
            )
    assets = [offer for offer in wide if not _is_sure_field(offer.asset, Field.OTHER)]
    fields = [offer.asset for offer in assets if _is_sure_field(offer.asset, *_PRICES, Field.RANGE)]
    are_tickers = len(assets) > 2 * len(fields) and set(fields) <= {"open", "low"}
    if fields and not settings.assets and not are_tickers:
        raise InputError(
            f"{source} has the field {fields[0]!r} among {listing(present)}, so the prices cannot "
            "be chosen. Set data.column to one field, or data.assets to the columns of assets."
        )
    return assets


def _halves(names: list[str]) -> list[tuple[str, str]]:
    """Each header's asset and field. Once ACME_Close names an asset, ACME_TRI is its field too."""
    known = {name: halves for name in names if (halves := ticker_and_field(name))}
    for asset, field in list(known.values()) if len(known) < len(names) else ():
        for name in names:
            if name.startswith((f"{asset} ", f"{asset}_")) and field_of(field) in _PRICES:
                known.setdefault(name, (asset, name[len(asset) + 1 :]))
    return [known.get(name, (name, "")) for name in names]


def _crossed(wide: list[Offer], timeline: Timeline, column: str | None) -> list[Offer]:
    """Headers such as AAA(RI), if all assets have the same fields, and one's move as fields do."""
    halves = [_ASSET_AND_FIELD.fullmatch(offer.asset[:200]) for offer in wide]
    split = [Offer(o.column, *h.groups()) for o, h in zip(wide, halves, strict=True) if h]
    assets, fields = {offer.asset: 0 for offer in split}, {offer.field for offer in split}
    is_grid = len(assets) * len(fields) == len(split) == len(wide)
    for asset in assets if is_grid and len(assets) > 1 and 1 < len(fields) <= MOST_FIELDS else ():
        own = [offer for offer in split if offer.asset == asset]
        values, names = timeline.history([o.column for o in own]), [o.field for o in own]
        if column in fields or is_one_security(values, names):
            return split
    return []


def _has_joined_names(split: list[Offer], kind: str) -> bool:
    """Whether headers such as AAPL_Close name an asset twice, or all have a field."""
    fields = {word(offer.field) for offer in split}
    if kind != "prices" and not any(field_of(field) in _PRICES[:2] for field in fields):
        return False
    is_repeated = len({offer.asset for offer in split}) < len({(o.asset, o.field) for o in split})
    return is_repeated or (kind == "prices" and "" not in fields)


def _is_sure_field(name: str, *kinds: Field) -> bool:
    return field_of(name) in kinds and not could_be_ticker(name)


def _is_one_assets_fields(names: Sequence[str], settings: DataConfig) -> bool:
    if settings.column:
        return any(word(name) == word(settings.column) for name in names)
    fields = [field_of(name) for name in names]
    ranges = fields.count(Field.RANGE)
    has_price = any(_is_sure_field(name, *_PRICES, Field.RETURN) for name in names)
    if settings.kind == "values":
        return has_price and (ranges >= 2 or len(names) == 1)
    if None not in fields:
        return ranges >= 3 or Field.RETURN in fields or not all(map(could_be_ticker, names))
    has_close = any(_is_sure_field(name, *_PRICES[:-1]) for name in names)
    has_more = has_close and (Field.OTHER in fields or Field.RETURN in fields)
    return (ranges >= 3 and len(names) < 20) or (has_price and ranges >= 2) or has_more


def chosen(
    offered: list[Offer], timeline: Timeline, rows: np.ndarray, settings: DataConfig
) -> Offer:
    """The one column to read, of those that an asset has in its `rows`."""
    grid = timeline.grid
    asset, fields = offered[0].asset, [offer.field for offer in offered]
    if "" in fields and not (settings.column and any(fields)):
        best = [offer for offer in offered if not offer.field]
    elif settings.column:
        best = [offer for offer in offered if offer.field == settings.column] or [
            offer for offer in offered if word(offer.field) == word(settings.column)
        ]
    else:
        wanted = (Field.RETURN, Field.VALUE) if settings.kind == "returns" else _PRICES
        usable = [offer for offer in offered if field_of(offer.field) in wanted]
        usable = [offer for offer in usable if grid.is_filled(offer.column).any()] or usable
        first = min((field_of(offer.field) or 0 for offer in usable), default=None)
        best = [offer for offer in usable if field_of(offer.field) == first]
        if not best and settings.kind == "prices" and len(offered) <= MOST_FIELDS:
            close = close_of(timeline.history([offer.column for offer in offered], rows), fields)
            best = [] if close is None or field_of(fields[close]) is not None else [offered[close]]
    if not best:
        lacking = repr(settings.column) if settings.column else f"that is plainly {settings.kind}"
        raise InputError(
            f"{grid.source} has no field {lacking}{f' for {asset!r}' if asset else ''}. Set "
            f"data.column to one of {listing(fields, 12)}, or change data.kind."
        )
    if len(best) > 1:
        raise InputError(
            f"{grid.source}: columns {best[0].column + 1} and {best[1].column + 1} both hold "
            f"{asset or best[0].field!r}. Keep one{', or set data.column' if any(fields) else ''}."
        )
    return best[0]


def _folded(name: str) -> str:
    return unicodedata.normalize("NFKC", name).strip().casefold()


def matching(available: Sequence[str], wanted: Sequence[str] | None) -> dict[str, str]:
    """The available names that are wanted, each with the user's spelling of it."""
    if wanted is None:
        return {name: name for name in available}
    exact, folded = set(available), {_folded(name): name for name in reversed(available)}
    found = {name if name in exact else folded.get(_folded(name)): name for name in wanted}
    return {name: spelling for name, spelling in found.items() if name is not None}
