"""From series as they were read to a dataset: one calendar, and flaws taken out.

`present` has shape (rows, N) and says where each asset has a value.
"""

from collections import Counter
from dataclasses import replace
from datetime import date

import numpy as np

from qpg_cli.datasets.dataset import Dataset, Reading
from qpg_cli.datasets.flaws import Flaw, run_lengths, slips, stale_cells, steps
from qpg_cli.datasets.panel import Panel
from qpg_cli.datasets.plausibility import check_kind, spacing_notes
from qpg_cli.datasets.settings import DataConfig
from qpg_cli.datasets.spacing import DAY, longest_period, weekdays
from qpg_cli.errors import InputError

_LONG_WEEKEND = 4  # rows
_LONGEST_HOLIDAY = 14  # days
_MOST_UNCOVERED, _MOST_HOLIDAYS = 0.05, 0.12
_CLOSED = "most assets have no value"
_LEAST_FLAW = 1.35  # an asset that never moves by this factor has no slip or split to look for


def aligned(panel: Panel, settings: DataConfig, source: str) -> Dataset:
    """The trading days in the window, oldest first, with NaN for each asset's own holes."""
    dates, values, dropped = panel.dates, panel.values, Counter(panel.dropped)
    if dates is None and (settings.start or settings.end):
        raise InputError(f"{source} has no column of dates. Remove data.start and data.end.")
    if dates is not None and not (inside := settings.covers(dates)).all():
        if not inside.any():
            raise InputError(
                f"{source} has no values in the window: it runs from {dates[0]} to {dates[-1]}. "
                "Change data.start and data.end."
            )
        dropped["outside the window"] = int((~inside).sum())
        dates, values = dates[inside], values[inside]
    reading = Reading(source, ", ".join(panel.fields) or None, dict(dropped), panel.notes)
    dataset = _on_trading_days(Dataset(panel.assets, dates, values, settings.kind, reading))
    check_kind(dataset, settings)
    if dataset.kind == "prices":
        dataset = _with_splits_settled(_cleaned(dataset), panel.adjusted, settings.splits)
        dataset = _cleaned(dataset) if settings.splits == "adjust" else dataset
        dataset = dataset.noting(notes=dataset.reading.notes + spacing_notes(dataset.dates))
    if dataset.dates is not None and (settings.start or settings.end):
        _check_window(dataset.dates, settings, source)
    return dataset


def _cleaned(dataset: Dataset) -> Dataset:
    """Until nothing changes, so that the table which a run stores reads back as it is."""
    while (cleaner := _on_trading_days(_without_false_prices(dataset))) is not dataset:
        dataset = cleaner
    return dataset


def _on_trading_days(dataset: Dataset) -> Dataset:
    present, dates, reading = ~np.isnan(dataset.values), dataset.dates, dataset.reading
    if present.all():
        return dataset
    is_closed = _is_closed(present, dates, dataset.kind)
    for index in np.flatnonzero(~present[~is_closed].any(axis=0))[:1]:
        raise InputError(
            f"{reading.source} has no values for {dataset.assets[index]!r} on the dates that are "
            "used. Change the window, date all assets alike, or leave it out with data.assets."
        )
    if not is_closed.any():
        return dataset
    dropped = Counter(reading.dropped) + Counter({_CLOSED: int(is_closed.sum())})
    return dataset.only(~is_closed).noting(dropped=dict(dropped))


def _is_closed(present: np.ndarray, dates: np.ndarray | None, kind: str) -> np.ndarray:
    """Where most assets do not trade, of those that have been listed and not yet delisted."""
    listed = (np.maximum.accumulate(present) & np.maximum.accumulate(present[::-1])[::-1]).sum(1)
    trading = present.sum(axis=1)
    is_closed = (2 * trading < listed) | (trading == 0)
    if dates is None:  # nothing would later show that a return spans a long closure
        is_brief = is_closed & (run_lengths(is_closed) <= _LONG_WEEKEND)
        return is_brief | (listed == 0) if kind == "prices" else trading == 0
    # Where the table starts or ends in a holiday, most assets seem not to be listed.
    is_thin, days = 2 * trading < present.shape[1], weekdays(dates)
    is_thin = np.minimum.accumulate(is_thin) | np.minimum.accumulate(is_thin[::-1])[::-1]
    is_nonstop = present[days == 5].any(axis=0) & present[days == 6].any(axis=0)
    if 0 < 2 * is_nonstop.sum() <= len(is_nonstop):
        # Assets that never close win no tie, and open no weekend before the others list.
        is_alone = ~present[:, ~is_nonstop].any(axis=1)
        is_thin |= is_alone
        is_closed |= is_alone & ~np.isin(days, days[~is_alone])
    is_closed |= is_thin & (run_lengths(is_thin) <= _LONG_WEEKEND)
    # Daily prices that are often absent are holes: no market has so many holidays.
    is_hole = (trading == 0) & (listed > 0) & np.isin(days, days[~is_closed])
    is_hole &= run_lengths(is_hole) < _LONGEST_HOLIDAY
    is_daily = np.sum(np.diff(dates[~is_closed]) == np.timedelta64(1, "D")) > len(dates) / 20
    is_sparse = is_hole.sum() > max(_MOST_HOLIDAYS * len(dates), _LONGEST_HOLIDAY)
    return is_closed & ~(is_hole & is_daily & is_sparse & (kind == "prices"))


def _without_false_prices(dataset: Dataset) -> Dataset:
    prices, flaws = dataset.values, list(dataset.reading.flaws)
    is_false = stale_cells(prices)
    for column in np.flatnonzero(is_false.any(axis=0)).tolist():
        rows = np.flatnonzero(is_false[:, column])
        flaws.append(Flaw("stale", dataset.assets[column], dataset.label(rows[0]), len(rows)))
    for column in () if is_false.any() else _restless(prices):
        for row, factor in slips(prices[:, column]):
            is_false[row, column] = True
            flaws.append(Flaw("slip", dataset.assets[column], dataset.label(row), float(factor)))
    if not is_false.any():
        return dataset
    return replace(dataset, values=np.where(is_false, np.nan, prices)).noting(flaws=tuple(flaws))


def _restless(prices: np.ndarray) -> list[int]:
    """A column at a time, which stays in the cache."""
    with np.errstate(over="ignore"):
        ratios = (column[1:] / column[:-1] for column in prices.T)
        extremes = np.array([(each.max(initial=1), 1 / each.min(initial=1)) for each in ratios])
    return np.flatnonzero(~(extremes < _LEAST_FLAW).all(axis=1)).tolist()


def _with_splits_settled(dataset: Dataset, adjusted: frozenset[str], choice: str | None) -> Dataset:
    prices, flaws = dataset.values.copy() if choice == "adjust" else dataset.values, []
    for column in _restless(prices):
        asset, returns = dataset.assets[column], np.diff(np.log(prices[:, column]))
        returns[dataset.is_gap] = np.nan
        for row, kind, ratio in steps(returns):
            size = float(np.exp(returns[row]))
            if kind == "split" and (asset in adjusted or choice == "keep"):
                kind = "kept_split"
            elif kind == "split" and choice:
                prices[: row + 1, column] *= (size := float(ratio))
            if kind != "split_lookalike" or asset not in adjusted:
                flaws.append(Flaw(kind, asset, dataset.label(row + 1), size))
    if choice is None and (splits := [str(flaw) for flaw in flaws if flaw.kind == "split"]):
        raise InputError(
            f"{dataset.reading.source} has steps that may be unadjusted splits: {'; '.join(splits)}"
            ". Set data.splits to adjust if they are, or to keep if they are real returns."
        )
    return replace(dataset, values=prices).noting(flaws=(*dataset.reading.flaws, *flaws))


def _check_window(dates: np.ndarray, settings: DataConfig, source: str) -> None:
    """Stretches longer than any holiday may leave only a small share of the window bare."""
    days = np.unique(dates.astype("datetime64[D]"))
    start = np.datetime64(settings.start or days[0])
    end = np.datetime64(min(settings.end, date.today()) if settings.end else days[-1])
    marks = np.concatenate([[start], days, [max(end, days[-1])]])
    lengths = np.diff(marks).astype(np.int64)
    period = longest_period(days) / DAY if len(days) > 1 else 0
    bare, step = lengths[lengths > max(_LONGEST_HOLIDAY, period)].sum(), int(lengths.argmax())
    if bare > _MOST_UNCOVERED * lengths.sum():
        fixes = {0: f"data.start to {days[0]} or later"}
        fixes[len(days)] = f"data.end to {days[-1]} or earlier"
        raise InputError(
            f"{source} has no rows between {marks[step]} and {marks[step + 1]}, so "
            f"{bare / lengths.sum():.0%} of the window has no data. Set "
            f"{fixes.get(step, 'data.start and data.end to one side of the gap')}."
        )
