"""The days that one written date can mean. Times of day are split off beforehand."""

import re
import unicodedata
from datetime import date
from functools import cache
from itertools import product
from typing import Any

ORDERS = ("day-first", "month-first", "year-first")
ANY_ORDER = "any"

_LANGUAGES = "en de de_AT fr es it pt nl sv da nb pl tr id ro ru uk"
_FILLER = re.compile(r"^(mon|tue|wed|thu|fri|sat|sun)[a-z]*\W+|(?<=\d)(st|nd|rd|th)\b|\b(of|de)\b")
_THREE_NUMBERS = re.compile(r"(\d{1,4}) ?([-/.]) ?(\d{1,2}) ?\2 ?(\d{1,4})\.?")
_CJK = re.compile(r"(\d{4}) ?年 ?(\d{1,2}) ?月 ?(?:(\d{1,2}) ?日)?")
_YEAR_MONTH = re.compile(r"(\d{4})[-/m](\d\d?)|(\d\d?)[-/](\d{4})")
_QUARTER = re.compile(r"(\d{4})[- ]?q([1-4])|q([1-4])[- ]?(\d{4})")
_WORDED = re.compile(r"(?:(\d{1,4})\W*)?([^\W\d]{3,12})\W*(?:(\d{1,2})\W+)?(\d{1,4})")

Parts = tuple[int, int, int]


def readings(text: str) -> dict[str, date]:
    """Each day that the text can mean, by the order that gives it; empty if it is no date.

    >>> readings("31 Jan 2024"), readings("31/01/2024")
    ({'any': datetime.date(2024, 1, 31)}, {'day-first': datetime.date(2024, 1, 31)})
    >>> list(readings("01/02/2024"))
    ['day-first', 'month-first']
    """
    found = {}
    for order, (year, month, day) in _candidates(text).items():
        try:
            found[order] = date(year, month, day)
        except ValueError:
            continue
    return found


def has_date_shape(text: str) -> bool:
    """Whether the text is written like a date, even if there is no such day."""
    return bool(_candidates(text))


def _candidates(text: str) -> dict[str, Parts]:
    text = _FILLER.sub("", _unaccented(text).strip()).strip()
    if match := _THREE_NUMBERS.fullmatch(text):
        return _by_order(match[1], match[3], match[4])
    parts = _period(text) or _worded(text)
    return {ANY_ORDER: parts} if parts else {}


def _by_order(first: str, middle: str, last: str) -> dict[str, Parts]:
    if len(first) == 4 and len(last) <= 2:
        return {ANY_ORDER: (int(first), int(middle), int(last))}
    if len(first) > 2 or len(last) not in (2, 4):
        return {}
    orders = {
        "day-first": (_year(last), int(middle), int(first)),
        "month-first": (_year(last), int(first), int(middle)),
    }
    if len(first) == len(last) == 2:
        orders["year-first"] = (_year(first), int(middle), int(last))
    return orders


def _period(text: str) -> Parts | None:
    """A month or a quarter stands for its first day."""
    if match := _CJK.fullmatch(text):
        return int(match[1]), int(match[2]), int(match[3] or 1)
    if match := _YEAR_MONTH.fullmatch(text):
        return int(match[1] or match[4]), int(match[2] or match[3]), 1
    if match := _QUARTER.fullmatch(text):
        return int(match[1] or match[4]), 3 * int(match[2] or match[3]) - 2, 1
    return None


def _worded(text: str) -> Parts | None:
    match = _WORDED.fullmatch(text)
    month = match and (_months("en").get(match[2]) or _months(_LANGUAGES).get(match[2]))
    if not match or not month or (match[1] and match[3]):
        return None
    year, day = match[4], match[1] or match[3] or "1"
    if len(day) == 4:
        year, day = day, year
    if len(year) not in (2, 4):
        return None
    return _year(year), month, int(day)


@cache
def _months(languages: str) -> dict[str, int]:
    """Month names, in full or cut short; 0 for one that could mean two months."""
    from babel.dates import get_month_names  # late: most dates have no words

    months = {"mrz": 3}  # Excel's own, in German
    forms: Any = product(("wide", "abbreviated"), ("format", "stand-alone"), languages.split())
    for number, name in (month for form in forms for month in get_month_names(*form).items()):
        for short in (_unaccented(name).rstrip(".")[:length] for length in range(3, 13)):
            months[short] = number if months.get(short, number) == number else 0
    return months


def _unaccented(text: str) -> str:
    letters = unicodedata.normalize("NFKD", text.lower())
    return "".join(letter for letter in letters if not unicodedata.combining(letter))


def _year(digits: str) -> int:
    """Two digits mean the latest such year that is at most five years ahead."""
    if len(digits) == 4:
        return int(digits)
    latest = date.today().year + 5
    return latest - (latest - int(digits)) % 100
