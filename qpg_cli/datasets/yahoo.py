"""Adjusted daily closes from Yahoo Finance, through yfinance."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date, timedelta
from pathlib import Path
from typing import Any

import pandas as pd
import yfinance
from yfinance.data import YfData
from yfinance.exceptions import (
    YFException,
    YFPricesMissingError,
    YFRateLimitError,
    YFTickerMissingError,
)

from qpg_cli.errors import InputError, QpgError

RETRY_DELAYS = (1.0, 2.0, 4.0)
_ANSWERS = (200, 400, 404, 422)  # any other status says nothing about the ticker


def download(ticker: str, start: date, end: date, cache: Path, tries: int | None) -> pd.Series:
    """Its closes from `start` to `end` inclusive, by its exchange's own dates."""
    yfinance.set_tz_cache_location(str(cache / "yfinance"))
    delays = list(RETRY_DELAYS if tries is None else RETRY_DELAYS[: tries - 1])
    count = len(delays) + 1
    while True:
        # yfinance memoises replies, error pages included, and would not ask again.
        YfData.cache_get.cache_clear()
        try:
            with _raising_errors():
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
            if not delays:
                raise _gave_up(ticker, error, count) from None
            time.sleep(delays.pop(0))


@contextmanager
def _raising_errors() -> Iterator[None]:
    """yfinance logs a failure by default, and takes any error in JSON for a missing ticker."""
    client, before = YfData(), yfinance.config.debug.hide_exceptions

    def get(url: str, *arguments: Any, **options: Any) -> Any:
        reply = YfData.get(client, url, *arguments, **options)
        if "/chart/" in url and reply.status_code not in _ANSWERS:
            raise YFException(f"status {reply.status_code}")
        return reply

    client.get, yfinance.config.debug.hide_exceptions = get, False
    try:
        yield
    finally:
        del client.get
        yfinance.config.debug.hide_exceptions = before


def _closes(ticker: str, start: date, end: date) -> pd.Series:
    history = yfinance.Ticker(ticker).history(
        start=str(start), end=str(end + timedelta(days=1)), auto_adjust=True, actions=False
    )
    # Strip the zone without converting, or exchanges in different zones share no date.
    closes = history["Close"].tz_localize(None).dropna()
    return closes.groupby(closes.index.normalize()).last().loc[str(start) : str(end)]


def _gave_up(ticker: str, error: Exception, count: int) -> QpgError:
    tries = f"after {count} tries" if count > 1 else "at the first try"
    fault, fix = "Yahoo sent an error page instead of prices for", "Try again later"
    if isinstance(error, YFRateLimitError):
        fault, fix = "Yahoo's rate limit refused", "Wait some minutes (finished tickers are kept)"
    elif isinstance(error, OSError) and not isinstance(error, ValueError):
        fault, fix = "No connection to Yahoo for", "Check the network"
    return QpgError(
        f"{fault} {ticker!r} {tries}. {fix}, or give a price file with --set data.path=FILE."
    )
