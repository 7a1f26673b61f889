"""Put assets on one calendar before any return is taken."""

from collections import Counter
from datetime import date

import numpy as np

from qpg_cli.datasets.coverage import check_overlap, check_undated_holes, check_window
from qpg_cli.datasets.dataset import Dataset, Reading
from qpg_cli.datasets.panel import Panel, listing
from qpg_cli.datasets.settings import DataConfig
from qpg_cli.datasets.spacing import is_long_gap
from qpg_cli.errors import InputError


def aligned(panel: Panel, settings: DataConfig, source: str) -> Dataset:
    """The rows in the window on which every asset has a value, oldest first."""
    assets, dates, values = panel.assets, panel.dates, panel.values
    dropped = Counter(panel.dropped)
    if dates is None and (settings.start or settings.end):
        raise InputError(f"{source} has no column of dates. Remove data.start and data.end.")
    if dates is not None:
        inside = in_window(dates, settings)
        if len(dates) and not inside.any():
            raise InputError(
                f"{source} has no values in the window: it runs from {dates[0]} to {dates[-1]}. "
                "Change data.start and data.end."
            )
        dropped["outside the window"] = int((~inside).sum())
        dates, values = dates[inside], values if inside.all() else values[inside]
    present = ~np.isnan(values)
    check_overlap(present, dates, assets, settings, source)
    complete = present.all(axis=1)
    notes = panel.notes
    if settings.kind == "prices":
        notes += _longer_returns(present, dates)
    if dates is not None:
        check_window(present, dates, assets, settings, source)
        dates = dates[complete]
    elif settings.kind == "prices":
        check_undated_holes(present, assets, source)
    if not complete.all():
        dropped += _reasons(present, assets)
        values = values[complete]
    reading = Reading(source, ", ".join(panel.fields) or None, dict(+dropped), notes)
    return Dataset(assets, dates, values, settings.kind, reading)


def in_window(dates: np.ndarray, settings: DataConfig) -> np.ndarray:
    days = dates.astype("datetime64[D]")
    start, end = np.datetime64(settings.start or date.min), np.datetime64(settings.end or date.max)
    return (days >= start) & (days <= end)


def _longer_returns(present: np.ndarray, dates: np.ndarray | None) -> tuple[str, ...]:
    """A note on the returns that pass over a row on which only some assets have a price."""
    kept, is_priced = np.flatnonzero(present.all(axis=1)), np.asarray(present.any(axis=1))
    if dates is not None:
        # One asset's weekend prices do not make Monday's return a longer one.
        weekdays = dates.astype("datetime64[D]").astype(np.int64) % 7
        is_priced &= np.is_busday(dates.astype("datetime64[D]")) | np.isin(weekdays, weekdays[kept])
    is_longer = np.diff(np.cumsum(is_priced)[kept]) > 1
    if dates is not None:
        is_longer &= ~is_long_gap(dates[kept])
    if not is_longer.any():
        return ()
    ends = kept[is_longer.argmax() :][:2]
    before, after = [f"price {row + 1}" for row in ends] if dates is None else dates[ends]
    return (
        f"Returns that span a dropped row, and so more than one period: {is_longer.sum():,} "
        f"(first from {before} to {after}).",
    )


def _reasons(present: np.ndarray, assets: tuple[str, ...]) -> Counter[str]:
    """The incomplete rows, counted by the assets that are to blame."""
    rows = np.arange(len(present))
    firsts = present.argmax(axis=0)
    lasts = len(present) - 1 - present[::-1].argmax(axis=0)
    is_empty = ~present.any(axis=1)
    is_early, is_late = rows < firsts.max(), rows > lasts.min()
    is_holed = ~(present.all(axis=1) | is_empty | is_early | is_late)
    holes = (~present[is_holed]).sum(axis=0)
    holed = [assets[index] for index in np.argsort(-holes, kind="stable") if holes[index]]
    masks = {
        "no asset has a value": is_empty,
        f"before {assets[firsts.argmax()]!r} starts": is_early & ~is_empty,
        f"after {assets[lasts.argmin()]!r} ends": is_late & ~is_empty,
        f"no value for {listing(holed, 4)}": is_holed,
    }
    return Counter({reason: int(mask.sum()) for reason, mask in masks.items()})
