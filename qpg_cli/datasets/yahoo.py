"""Adjusted daily closes from Yahoo Finance, through yfinance."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date, timedelta
from pathlib import Path

import pandas as pd
import yfinance
from yfinance.data import YfData
from yfinance.exceptions import (
    YFException,
    YFPricesMissingError,
    YFRateLimitError,
    YFTickerMissingError,
)

from qpg_cli import progress
from qpg_cli.errors import InputError, QpgError

RETRY_DELAYS = (1.0, 2.0, 4.0)
_USE_A_FILE = "or give a price file with --set data.path=FILE"


def download(
    tickers: list[str], start: date, end: date, cache: Path, tries: int | None = None
) -> dict[str, pd.Series]:
    """Each ticker's closes from `start` to `end` inclusive, by its exchange's own dates."""
    yfinance.set_tz_cache_location(str(cache / "yfinance"))
    delays = RETRY_DELAYS if tries is None else RETRY_DELAYS[: tries - 1]
    with _raising_errors():
        return {
            ticker: _closes_with_retries(ticker, start, end, delays)
            for ticker in progress.track(tickers, "Downloading from Yahoo")
        }


@contextmanager
def _raising_errors() -> Iterator[None]:
    """By default yfinance logs a failure and returns an empty table."""
    before = yfinance.config.debug.hide_exceptions
    yfinance.config.debug.hide_exceptions = False
    try:
        yield
    finally:
        yfinance.config.debug.hide_exceptions = before


def _closes_with_retries(
    ticker: str, start: date, end: date, waits: tuple[float, ...]
) -> pd.Series:
    delays = list(waits)
    while True:
        try:
            return _closes(ticker, start, end)
        except YFPricesMissingError:
            raise InputError(
                f"Yahoo has no prices for {ticker!r} from {start} to {end}. It may be delisted or "
                "listed later: change data.assets, data.start or data.end."
            ) from None
        except YFTickerMissingError:
            raise InputError(
                f"Yahoo does not know the ticker {ticker!r}. Check its spelling in data.assets."
            ) from None
        except (YFException, OSError, ValueError, LookupError, TypeError) as error:
            # yfinance memoises replies, error pages included, and would not ask again.
            YfData.cache_get.cache_clear()
            if not delays:
                raise _gave_up(ticker, error, len(waits) + 1) from None
            time.sleep(delays.pop(0))


def _closes(ticker: str, start: date, end: date) -> pd.Series:
    history = yfinance.Ticker(ticker).history(
        start=str(start), end=str(end + timedelta(days=1)), auto_adjust=True, actions=False
    )
    # Strip the zone without converting, or exchanges in different zones share no date.
    closes = history["Close"].tz_localize(None).dropna()
    return closes.groupby(closes.index.normalize()).last().loc[str(start) : str(end)]


def _gave_up(ticker: str, error: Exception, count: int) -> QpgError:
    tries = f"after {count} tries" if count > 1 else "at the first try"
    if isinstance(error, YFRateLimitError):
        return QpgError(
            f"Yahoo's rate limit refused {ticker!r} {tries}. Wait some minutes, {_USE_A_FILE}."
        )
    if isinstance(error, OSError) and not isinstance(error, ValueError):
        return QpgError(
            f"No connection to Yahoo for {ticker!r} {tries}. Check the network, {_USE_A_FILE}."
        )
    return QpgError(
        f"Yahoo sent an error page instead of prices for {ticker!r} {tries}. "
        f"Try again later, {_USE_A_FILE}."
    )
