"""Yahoo's prices kept on disk, one file for each ticker and window."""

import os
from datetime import UTC, date, datetime, timedelta
from pathlib import Path
from urllib.parse import quote

import pandas as pd
from platformdirs import user_cache_path

from qpg_cli.datasets.alignment import aligned
from qpg_cli.datasets.dataset import Dataset
from qpg_cli.datasets.panel import Panel
from qpg_cli.datasets.plausibility import check_range
from qpg_cli.datasets.settings import DataConfig
from qpg_cli.errors import InputError, QpgError
from qpg_cli.files.tables import read_table, write_table


def cache_directory() -> Path:
    return Path(os.environ.get("QPG_CACHE_DIR") or user_cache_path("qpg"))


def yahoo_dataset(settings: DataConfig, refresh: bool = False, tries: int | None = None) -> Dataset:
    """Downloads what the cache lacks, and caches it only once the whole request has passed."""
    assets, start, end = _request(settings)
    files = {
        asset: cache_directory() / "prices" / f"{quote(asset.upper(), safe='')}_{start}_{end}.csv"
        for asset in assets
    }
    cached = {} if refresh else {asset: _read(file) for asset, file in files.items()}
    missing = [asset for asset in assets if cached.get(asset) is None]
    downloaded = {}
    if missing and tries == 0:
        raise QpgError(f"The prices of {missing[0]!r} are not cached. Fetch them while online.")
    if missing:
        from qpg_cli.datasets.yahoo import download  # late: yfinance is slow to import

        downloaded = download(missing, start, end, cache_directory(), tries)
    frame = pd.DataFrame(cached | downloaded, columns=list(assets)).sort_index()
    source = "Yahoo" if missing else "Yahoo (cached)"
    dates, closes = frame.index.to_numpy("datetime64[D]"), frame.to_numpy(float)
    check_range(closes, "prices", lambda row, column: f"Yahoo, {assets[column]!r} on {dates[row]}")
    dataset = aligned(
        Panel(assets, dates, closes), settings.model_copy(update={"end": end}), source
    )
    for asset, series in downloaded.items():
        labels = series.index.strftime("%Y-%m-%d")
        write_table(files[asset], ["Date", "Close"], labels, series.to_numpy()[:, None])
    return dataset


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
