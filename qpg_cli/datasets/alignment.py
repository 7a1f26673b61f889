"""Put assets on one calendar before any return is taken."""

import numpy as np
import pandas as pd

from qpg_cli.config.data import DataConfig
from qpg_cli.datasets.dataset import Dataset, Reading
from qpg_cli.errors import InputError

# Longer than any run of weekends and holidays.
_WINDOW_SLACK = pd.Timedelta(days=14)


def aligned(frame: pd.DataFrame, settings: DataConfig, source: str) -> Dataset:
    """The rows in the window on which every asset has a value, oldest first."""
    dropped = {}
    is_dated = isinstance(frame.index, pd.DatetimeIndex)
    if is_dated:
        window = frame.sort_index().loc[
            settings.start and str(settings.start) : settings.end and str(settings.end)
        ]
        dropped["outside the window"] = len(frame) - len(window)
        frame = window
        _check_coverage(frame, settings, source)
    complete = frame.dropna()
    dropped["not every asset has a value"] = len(frame) - len(complete)
    _check_range(complete, settings.kind, source)
    return Dataset(
        tuple(complete.columns),
        complete.index.to_numpy("datetime64[D]") if is_dated else None,
        complete.to_numpy(float),
        settings.kind,
        Reading(source, None, {reason: count for reason, count in dropped.items() if count}),
    )


def _check_coverage(frame: pd.DataFrame, settings: DataConfig, source: str) -> None:
    for asset, series in frame.items():
        dates = series.dropna().index
        if dates.empty:
            raise InputError(f"{source} has no values for {asset!r} in the window. Change it.")
        starts_late = settings.start and dates[0] - pd.Timestamp(settings.start) > _WINDOW_SLACK
        ends_early = settings.end and pd.Timestamp(settings.end) - dates[-1] > _WINDOW_SLACK
        if starts_late or ends_early:
            raise InputError(
                f"{source} has {asset!r} only from {dates[0]:%Y-%m-%d} to {dates[-1]:%Y-%m-%d}. "
                "Narrow data.start and data.end to that, or leave the asset out."
            )


def _check_range(frame: pd.DataFrame, kind: str, source: str) -> None:
    values = frame.to_numpy(float)
    lowest = {"prices": 0, "returns": -1}.get(kind, -np.inf)
    for row, column in np.argwhere((values <= lowest) | np.isinf(values))[:1]:
        rule = "Prices must be positive" if kind == "prices" else "Simple returns must exceed -1"
        raise InputError(
            f"{source}: {frame.columns[column]!r} is {values[row, column]:g} at "
            f"{str(frame.index[row])[:10]}. {rule}. Correct it, or set data.kind to what the "
            "table holds: prices, returns or values."
        )
