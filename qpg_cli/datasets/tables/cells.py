"""What one cell of text holds. The patterns suit both Python and Arrow."""

import re
from enum import Enum

from qpg_cli.datasets.date_spellings import has_date_shape

MISSING = (
    *("", ".", "..", "...", "-", "--", "---", "–", "—", "?", "$-", "$ -"),
    *("na", "n/a", "n.a.", "n.a", "<na>", "nan", "-nan", "nat", "null", "\\n", "none", "nil"),
    *("nd", "n/d", "n.d.", "k.a.", "missing", "no data", "#n/a", "#na", "#n/a n/a", "#nv"),
    *("#value!", "#div/0!", "#ref!", "#num!", "#name?", "#null!"),
)
SPACES = " \u00a0\u2009\u202f"
CURRENCY = (
    r"(?:[A-Z]{0,3}[$€£¥₹₩₽₺₪₫₱₴₦฿¢￥]|kr\.?|zł|Kč|Ft|Fr\.|Rs\.?|Rp|円|元|원|GBp|"
    r"USD|EUR|GBP|GBX|JPY|CHF|CAD|AUD|NZD|CNY|RMB|HKD|SGD|INR|KRW|SEK|NOK|DKK|PLN|CZK|HUF|"
    r"BRL|MXN|ZAR|TRY|RUB)"
)
DAY_AND_TIME = (
    rf"^(?P<day>.*?)(?:(?:T|,?[{SPACES}]+)(?P<time>\d\d?:\d\d[\d:.]*(?:[{SPACES}]?[AaPp][Mm])?)"
    r" ?(?P<zone>Z|[A-Z]{3,4}|(?:UTC|GMT)?[+-]\d\d(?::?\d\d)?)?)?$"
)

_SIGNS = rf"(?:[-+−–(){SPACES}%]|{CURRENCY})*"
_NUMBER = re.compile(rf"{_SIGNS}[.,]?\d[\d.,'’{SPACES}]*(?:[eE][-+]?\d+)?{_SIGNS}")
_DAY_AND_TIME = re.compile(DAY_AND_TIME, re.DOTALL)
_LONGEST = 60


class Holds(Enum):
    NOTHING = "nothing"
    DATE = "date"
    INTEGER = "integer"
    NUMBER = "number"
    TEXT = "text"


NUMERIC = (Holds.INTEGER, Holds.NUMBER)


def holds(cell: str) -> Holds:
    """
    >>> [holds(cell).value for cell in ("n/a", "2024-01-31 16:00", "0700", "$1,234.50", "ON")]
    ['nothing', 'date', 'integer', 'number', 'text']
    """
    cell = cell.strip()
    if cell.lower() in MISSING:
        return Holds.NOTHING
    if len(cell) > _LONGEST:
        return Holds.TEXT
    if cell.isdecimal():
        return Holds.INTEGER
    if cell.removeprefix("-").replace(".", "", 1).isdecimal():
        return Holds.NUMBER
    parts = _DAY_AND_TIME.match(cell)
    if parts and has_date_shape(parts["day"]):
        return Holds.DATE
    return Holds.NUMBER if _NUMBER.fullmatch(cell) else Holds.TEXT
