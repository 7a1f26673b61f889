"""Yahoo's prices kept on disk, one file for each ticker and window."""

import os
from datetime import UTC, date, datetime, timedelta
from pathlib import Path
from urllib.parse import quote

import numpy as np
import pandas as pd
from platformdirs import user_cache_path

from qpg_cli import progress
from qpg_cli.datasets.alignment import aligned
from qpg_cli.datasets.dataset import Dataset
from qpg_cli.datasets.panel import Panel, listing
from qpg_cli.datasets.settings import DataConfig
from qpg_cli.errors import InputError, QpgError
from qpg_cli.files.tables import read_table, write_table

_FEWEST_DAYS = 7  # for a window to be worth suggesting


def cache_directory() -> Path:
    return Path(os.environ.get("QPG_CACHE_DIR") or user_cache_path("qpg"))


def yahoo_dataset(settings: DataConfig, refresh: bool = False, tries: int | None = None) -> Dataset:
    """Downloads what the cache lacks. Each ticker is kept as it arrives, and all are needed."""
    assets, start, end = _request(settings)
    folder, ending = cache_directory() / "prices", f"_{start}_{end}.csv"
    files = {asset: folder / (quote(asset.upper(), safe="") + ending) for asset in assets}
    closes = {asset: None if refresh else _read(file) for asset, file in files.items()}
    missing = [asset for asset in assets if closes[asset] is None]
    for asset in progress.track(missing, "Downloading from Yahoo"):
        if tries == 0:
            raise QpgError(f"The prices of {asset!r} are not cached. Fetch them while online.")
        from qpg_cli.datasets.yahoo import download  # late: yfinance is slow to import

        closes[asset] = series = download(asset, start, end, cache_directory(), tries)
        labels = series.index.strftime("%Y-%m-%d")
        write_table(files[asset], ["Date", "Close"], labels, series.to_numpy()[:, None])
    frame = pd.DataFrame(closes).sort_index()
    dates = frame.index.to_numpy("datetime64[D]")
    panel = Panel(assets, dates, frame.to_numpy(float), adjusted=frozenset(assets))
    _check_positive(frame)
    source = "Yahoo" if missing else "Yahoo (cached)"
    return aligned(panel, settings.model_copy(update={"end": end}), source)


def _check_positive(closes: pd.DataFrame) -> None:
    """Yahoo's adjustment for large dividends can take a whole stretch of prices below zero."""
    is_wrong = closes <= 0
    if not (rows := np.flatnonzero(is_wrong.any(axis=1))).size:
        return
    days, fix = closes.index.date, "No window avoids this, so "
    if len(days) - rows[-1] > max(rows[0], _FEWEST_DAYS):
        fix = f"Set data.start to {days[rows[-1] + 1]} or later, or "
    elif rows[0] > _FEWEST_DAYS:
        fix = f"Set data.end to {days[rows[0] - 1]} or earlier, or "
    raise InputError(
        f"Yahoo's adjusted closes of {listing(list(closes.columns[is_wrong.any()]))} are zero or "
        f"negative between {days[rows[0]]} and {days[rows[-1]]}, so they have no returns there. "
        f"{fix}take them out of data.assets."
    )


def _request(settings: DataConfig) -> tuple[tuple[str, ...], date, date]:
    if not settings.assets or not settings.start:
        raise InputError(
            "The config names no data. Give data.path for a file, or data.assets and data.start "
            "for Yahoo."
        )
    if settings.kind != "prices" or settings.column:
        raise InputError(
            "Yahoo gives adjusted closes. Remove data.kind and data.column, or give data.path."
        )
    tickers = [asset.upper() for asset in settings.assets]
    for ticker in tickers:
        if tickers.count(ticker) > 1:
            raise InputError(f"data.assets names the ticker {ticker!r} twice. Keep one.")
    # Today's bar is still changing, so it is neither used nor cached.
    yesterday = datetime.now(UTC).date() - timedelta(days=1)
    if settings.start >= yesterday:
        raise InputError(f"data.start is {settings.start}. It must be before {yesterday}.")
    return settings.assets, settings.start, min(settings.end or yesterday, yesterday)


def _read(file: Path) -> pd.Series | None:
    try:
        _, labels, values = read_table(file)
        return pd.Series(values[:, 0], pd.to_datetime(labels, format="%Y-%m-%d"))
    except (OSError, ValueError):
        return None  # absent or damaged: download it again
