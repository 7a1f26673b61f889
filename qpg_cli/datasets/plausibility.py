"""Numbers that are not what `data.kind` says they are."""

from collections.abc import Callable

import numpy as np

from qpg_cli.datasets.dataset import Dataset
from qpg_cli.datasets.settings import DataConfig
from qpg_cli.datasets.spacing import DAY, longest_period
from qpg_cli.errors import InputError
from qpg_cli.optics import Floats

_ENOUGH_ROWS = 20
_MISSING_CODES = {"returns": (-0.9999,), "values": (-99.99, -999, -9999)}
_LARGEST_USUAL_RETURN = 0.15
_WIDEST = 1e120  # squares, and sums of them, must stay far inside the range of a float
_PERCENT = "If the returns are in per cent, set data.percent to true"


def check_range(values: Floats, kind: str, place: Callable[[int, int], str]) -> None:
    """`place` says where a row and column of `values` are in the source."""
    lowest = {"prices": 0, "returns": -1}.get(kind, -np.inf)
    is_wrong = (values <= lowest) | (values == np.inf)
    if not is_wrong.any():
        _check_no_missing_code(values, kind, place)
        _check_magnitude(values, kind, place)
        return
    row, column = divmod(int(is_wrong.argmax()), values.shape[1])
    value = values[row, column]
    if np.isinf(value):
        rule = "is not a finite number. Correct it, or empty the cell"
    elif kind == "returns":
        rule = f"is a loss of everything or more. {_PERCENT}; if not, correct it or data.kind"
    elif np.diff(values[~np.isnan(values[:, column]), column] < 0).sum() > max(len(values) / 10, 2):
        rule = (
            "is not a price; these look like returns. Set data.kind to returns for simple "
            "returns, or to values for log returns and anything else"
        )
    else:
        rule = (
            "is not a positive price. Empty such cells, leave them out with data.start, data.end "
            "or data.assets, or set data.kind to values if the table holds no prices"
        )
    raise InputError(f"{place(row, column)}: {value:g} {rule}.")


def _check_no_missing_code(values: Floats, kind: str, place: Callable[[int, int], str]) -> None:
    for code in _MISSING_CODES.get(kind, ()):
        is_code = np.abs(values - code) < 1e-9
        is_alone = ~((values < code / 2) & ~is_code).any(axis=0)
        for row, column in np.argwhere(is_code & is_alone)[:1]:
            raise InputError(
                f"{place(row, column)}: {code:{'.2%' if kind == 'returns' else 'g'}} looks like a "
                "code for a missing value. Empty such cells."
            )


def _check_magnitude(values: Floats, kind: str, place: Callable[[int, int], str]) -> None:
    if not values.size:
        return
    low, high = np.fmin.reduce(values), np.fmax.reduce(values)
    sizes = np.fmax(high, -low)
    least = low if kind == "prices" else sizes
    for column in np.flatnonzero((sizes > _WIDEST) | ((least > 0) & (least < 1 / _WIDEST)))[:1]:
        extreme = sizes[column] if sizes[column] > _WIDEST else least[column]
        row = int((np.abs(values[:, column]) == extreme).argmax())
        raise InputError(
            f"{place(row, column)}: {values[row, column]:g} is outside the sizes that qpg can "
            f"work with, {1 / _WIDEST:g} to {_WIDEST:g}. Correct or empty the cell, or rescale "
            "the series."
        )


def check_not_a_matrix(values: Floats, source: str) -> None:
    if len(values) == values.shape[1] > 1 and np.allclose(values, values.T, 1e-6, 0):
        raise InputError(
            f"{source} is a symmetric matrix, not rows of data. If it holds correlations, set "
            "data.kind to correlation."
        )


def check_kind(dataset: Dataset, settings: DataConfig) -> None:
    if dataset.kind == "prices":
        _check_not_gross_returns(dataset)
        if settings.decimal is None:
            _check_no_thousands_point(dataset)
    elif dataset.kind == "returns" and settings.percent is None:
        _check_size_of_returns(dataset)


def spacing_notes(dates: np.ndarray | None) -> tuple[str, ...]:
    if dates is None:
        return ("With no dates, the first row is taken as the oldest.",)
    if dates.dtype != "datetime64[D]" or len(dates) < _ENOUGH_ROWS:
        return ()
    steps = np.diff(dates).astype(int)
    stretches = np.lib.stride_tricks.sliding_window_view(steps, 5)
    is_slow = stretches.min(axis=1) > 4 * np.quantile(steps, 0.1)
    if not (is_slow & (stretches.max(axis=1) <= longest_period(dates) / DAY)).any():
        return ()
    return (
        f"Rows are much further apart after {dates[is_slow.argmax()]} than elsewhere, so the "
        "returns are of unlike periods: choose one part with data.start or data.end.",
    )


def _check_no_thousands_point(dataset: Dataset) -> None:
    """998 followed by 1.004 is the one sign that a point marks thousands in a comma file."""
    values = dataset.values
    for column in np.flatnonzero((values < 2).any(axis=0) & (values > 500).any(axis=0)):
        prices = values[~np.isnan(values[:, column]), column]
        is_jump = np.abs(np.diff(np.log(prices))) > np.log(500)
        if is_jump.any() and prices.max() < 1000 and (prices[prices > 500] % 1 == 0).all():
            before, after = prices[is_jump.argmax() :][:2]
            raise InputError(
                f"{dataset.reading.source}: {dataset.assets[column]!r} goes from {before:g} to "
                f"{after:g}. Set data.decimal to comma if the point marks thousands, or to point."
            )


def _check_not_gross_returns(dataset: Dataset) -> None:
    """Prices wander. Returns with 1 added stay around 1, and forget the row before."""
    if (dataset.values > 10).any():
        return
    values = dataset.values[~np.isnan(dataset.values).any(axis=1)]
    if len(values) < _ENOUGH_ROWS:
        return
    spread = values.std(axis=0)
    is_around_one = (np.abs(values.mean(axis=0) - 1) < spread / 2) & (spread > 0.002)
    if (is_around_one & (np.diff(values, axis=0).std(axis=0) > 1.15 * spread)).all():
        raise InputError(
            f"{dataset.reading.source}: {dataset.assets[0]!r} looks like returns with 1 added, "
            "not prices. Subtract 1 and set data.kind to returns, or set data.kind to values."
        )


def _check_size_of_returns(dataset: Dataset) -> None:
    sizes = np.nanmedian(np.abs(dataset.values), axis=0)
    column = int(sizes.argmax())
    # Returns over a quarter or a year are rightly larger.
    is_slow = dataset.dates is not None and longest_period(dataset.dates) > 70 * DAY
    if sizes[column] <= (1 if is_slow else _LARGEST_USUAL_RETURN):
        return
    fault = f"{dataset.reading.source}: {dataset.assets[column]!r} is typically {sizes[column]:.3g}"
    if not (dataset.values[:, column] <= 0).any():
        raise InputError(
            f"{fault} and always positive, like a price. Set data.kind to prices or values; or, "
            "if these are returns, set data.percent to true or false."
        )
    raise InputError(
        f"{fault} in size, which is a return of {sizes[column]:.0%}. {_PERCENT}; if not, to false."
    )
