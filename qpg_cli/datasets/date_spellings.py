"""The days that one written date can mean. Times of day are split off beforehand."""

import re
import unicodedata
from datetime import date

ORDERS = ("day-first", "month-first", "year-first")
ANY_ORDER = "any"

# English, German, French, Spanish, Italian, Portuguese and Dutch, in full or cut short.
_MONTHS = (
    "january januar janvier enero gennaio janeiro januari",
    "february februar fevrier febrero febbraio fevereiro februari",
    "march marz mrz mars marzo marco maart mrt",
    "april avril abril aprile",
    "may mai mayo maggio maio mei",
    "june juni juin junio giugno junho",
    "july juli juillet julio luglio julho",
    "august aout agosto augustus",
    "september septembre septiembre settembre setembro",
    "october oktober octobre octubre ottobre outubro",
    "november novembre noviembre novembro",
    "december dezember decembre diciembre dicembre dezembro",
)
_MONTH_NUMBERS = {
    name[:length]: number
    for number, names in enumerate(_MONTHS, 1)
    for name in names.split()
    for length in range(3, len(name) + 1)
    if name[:length] != "jui"
}
_FILLER = re.compile(r"^(mon|tue|wed|thu|fri|sat|sun)[a-z]*\W+|(?<=\d)(st|nd|rd|th)\b|\b(of|de)\b")
_THREE_NUMBERS = re.compile(r"(\d{1,4}) ?([-/.]) ?(\d{1,2}) ?\2 ?(\d{1,4})\.?")
_CJK = re.compile(r"(\d{4}) ?年 ?(\d{1,2}) ?月 ?(?:(\d{1,2}) ?日)?")
_YEAR_MONTH = re.compile(r"(\d{4})[-/m](\d\d?)|(\d\d?)[-/](\d{4})")
_QUARTER = re.compile(r"(\d{4})[- ]?q([1-4])|q([1-4])[- ]?(\d{4})")
_WORDED = re.compile(r"(?:(\d{1,4})\W*)?([a-z]{3,10})\W*(?:(\d{1,2})\W+)?(\d{1,4})")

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
    text = unicodedata.normalize("NFKD", text).strip().lower()
    if match := _THREE_NUMBERS.fullmatch(text):
        return _by_order(match[1], match[3], match[4])
    text = "".join(letter for letter in text if not unicodedata.combining(letter))
    text = _FILLER.sub("", text).strip()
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
    if not match or match[2] not in _MONTH_NUMBERS or (match[1] and match[3]):
        return None
    year, day = match[4], match[1] or match[3] or "1"
    if len(day) == 4:
        year, day = day, year
    if len(year) not in (2, 4):
        return None
    return _year(year), _MONTH_NUMBERS[match[2]], int(day)


def _year(digits: str) -> int:
    """Two digits mean the latest such year that is at most five years ahead."""
    if len(digits) == 4:
        return int(digits)
    latest = date.today().year + 5
    return latest - (latest - int(digits)) % 100
