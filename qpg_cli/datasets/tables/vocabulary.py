"""The words that headers use, and what each means."""

import re
import unicodedata
from enum import IntEnum
from functools import lru_cache


class Field(IntEnum):
    """Of the prices that a table offers, the lowest-numbered is read."""

    ADJUSTED = 0
    CLOSE = 1
    LAST = 2
    PRICE = 3
    VALUE = 4
    RETURN = 5
    RANGE = 6
    OTHER = 7


_FIELD_WORDS = {
    Field.ADJUSTED: """adjclose adjustedclose closeadj closeadjusted adjusted adj adjclosing
        adjustedclosing""",
    Field.CLOSE: """close closing closelast schluss schlusskurs cloture cierre chiusura fechamento
        slot slotkoers zamkniecie""",
    Field.LAST: "last pxlast lasttrade settle settlement dernier ultimo zuletzt letzter",
    Field.PRICE: "price prc px nav kurs preis cours prix precio prezzo preco koers",
    Field.VALUE: "value obsvalue wert valeur valor",
    Field.RETURN: "return returns ret simplereturn dailyreturn pctchange changepercent",
    Field.RANGE: """open high low opening pxopen pxhigh pxlow adjopen adjhigh adjlow erster hoch
        tief eroffnung ouverture ouv plushaut plusbas apertura abertura maximo minimo maxima
        minima massimo otwarcie najwyzszy najnizszy""",
    Field.OTHER: """volume vol adjvolume pxvolume volumen stuecke stucke umsatz wolumen turnover
        sharestraded totalvolume tradingvolume dividend dividends dividendamount stocksplits
        splits splitcoefficient capitalgains change chg openint openinterest vwap prevclose
        previousclose marketcap logreturn logreturns trades bid ask""",
}
_FIELDS = {word: field for field, words in _FIELD_WORDS.items() for word in words.split()}

DATE_WORDS = {
    *("date", "dates", "datetime", "timestamp", "time", "day", "datum", "data", "fecha", "日期"),
    *("tradedate", "tradingdate", "pricedate", "observationdate", "timeperiod", "period", "日付"),
    *("month", "year", "week", "opentime", "dt", "ds", "unix"),
}
TICKER_WORDS = (
    *("ticker", "symbol", "tickers", "symbols", "tic", "asset", "instrument", "security", "stock"),
    *("ric", "code", "isin", "permno", "secid", "name", "company", "series", "variable", "id"),
)
INDEX_WORDS = frozenset(("", "index", "row", "no", "nr", "sno", "id", "obs", "n"))

_ASIDE = re.compile(r"\(.*\)|\[.*\]|^\d\. |[ _](usd|eur|gbp)$")
_SEPARATOR = re.compile(r"[ _.:|/,-]+")


@lru_cache(2**14)
def word(name: str) -> str:
    """A header without its case, accents, punctuation and asides.

    >>> word(" Adj. Close* (USD)"), word("<DATE>")
    ('adjclose', 'date')
    """
    name = _ASIDE.sub("", unicodedata.normalize("NFKD", name).casefold())
    return "".join(filter(str.isalnum, name))


def field_of(name: str) -> Field | None:
    key = word(name)
    if key == "change" and "%" in name:
        return Field.RETURN
    return _FIELDS.get(key, _FIELDS.get(key.removesuffix("price")))


def could_be_ticker(name: str) -> bool:
    """OPEN, LOW and VOL are shares as well as fields."""
    return name.isupper() and name.isalpha() and len(name) <= 4


def ticker_and_field(name: str) -> tuple[str, str] | None:
    """The two halves of a header that has both.

    >>> ticker_and_field("BRK.B_Adj Close"), ticker_and_field("('Close', 'LOW')")
    (('BRK.B', 'Adj Close'), ('LOW', 'Close'))
    """
    if name.startswith("('"):
        name = name.strip("()").replace("'", "")
    splits = []
    for separator in _SEPARATOR.finditer(name[:200] if field_of(name) is None else ""):
        left, right = name[: separator.start()], name[separator.end() :]
        splits += [(left, right), (right, left)] if left and right else []
    splits = [split for split in splits if field_of(split[1]) not in (None, Field.VALUE)]
    return max(
        splits, key=lambda split: (not could_be_ticker(split[1]), len(split[1])), default=None
    )
