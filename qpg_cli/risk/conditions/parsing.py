"""The text of one condition: a quantity, a comparison and a number."""

import math
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from qpg_cli.errors import InputError, did_you_mean

PORTFOLIO = "portfolio"

_NUMBER = r"(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"
# The last sign is the comparison, so a name may hold any character.
_CONDITION = re.compile(r"(?P<name>.+)(?P<sign>[<>=])(?P<value>[^<>=]*)", re.DOTALL)
_SIGN = re.compile(r"\s*(?P<sign>[-+]?)\s*(?P<second>[-+]?)\s*")
_COEFFICIENT = re.compile(rf"({_NUMBER})\s*\*\s*")
_TERM_END = re.compile(rf"\s*(?:\*\s*({_NUMBER})\s*)?(?=[-+]|\Z)")


class Comparison(NamedTuple):
    """`terms` holds a coefficient by column, or is None for the portfolio."""

    terms: dict[int, float] | None
    sign: str
    value: float


def parse(text: str, assets: Sequence[str]) -> Comparison:
    """An asset's exact name wins over any other reading.

    >>> parse("2*A - B-C <= -0.1", ["A", "B", "C", "B-C"])
    Comparison(terms={0: 2.0, 3: -1.0}, sign='<', value=-0.1)
    """
    if not (match := _CONDITION.fullmatch(text)):
        raise InputError(
            f"--given takes an asset, {PORTFOLIO} or a weighted sum, then <, > or =, then a number,"
            f" as in {assets[0] + '<-0.05'!r}, quoted so that the shell leaves it alone; got "
            f"{text!r}."
        )
    try:
        value = float(match["value"])
    except ValueError:
        value = math.nan
    if not math.isfinite(value):
        raise InputError(
            f"--given {text!r} must end in a plain number, such as -0.05 for a fall of 5%."
        )
    readings = [(match["name"], match["sign"])]
    if match["sign"] == "=" and match["name"][-1] in "<>=":
        readings.append((match["name"][:-1], match["name"][-1]))
    for name, sign in readings:
        for spelling in (name, name.strip()):
            if spelling in assets:
                return Comparison({assets.index(spelling): 1.0}, sign, value)
    for name, sign in readings:
        if name.strip().casefold() == PORTFOLIO:
            return Comparison(None, sign, value)
        if terms := _weighted_sum(name, assets):
            return Comparison(terms, sign, value)
    raise _unknown(readings[-1][0].strip(), assets)


def _weighted_sum(text: str, assets: Sequence[str]) -> dict[int, float] | None:
    """Names may hold signs, so a reading that leads nowhere gives way to one with shorter names."""
    by_length = sorted(enumerate(assets), key=lambda named: -len(named[1]))
    pending: list[tuple[int, dict[int, float]]] = [(0, {})]
    seen = set()
    while pending:
        start, terms = pending.pop()
        if start == len(text):
            return terms
        if start not in seen:
            seen.add(start)
            for end, column, factor in reversed(list(_terms_at(text, start, by_length))):
                pending.append((end, terms | {column: terms.get(column, 0.0) + factor}))
    return None


def _terms_at(
    text: str, start: int, names: Sequence[tuple[int, str]]
) -> Iterator[tuple[int, int, float]]:
    """Where each reading of the next term ends, its column and its coefficient, the best first."""
    signs = _SIGN.match(text, start)
    assert signs
    sign = (-1.0) ** signs[0].count("-")
    heads = [(signs.end(), sign)]
    if number := _COEFFICIENT.match(text, signs.end()):
        heads.append((number.end(), sign * float(number[1])))
    for head, factor in heads:
        for column, name in names:
            if text.startswith(name, head) and (end := _TERM_END.match(text, head + len(name))):
                yield end.end(), column, factor * float(end[1] or 1)


def _unknown(quantity: str, assets: Sequence[str]) -> InputError:
    if re.search("[<>]|=.*[,;&]", quantity):
        return InputError(
            f"--given names {quantity!r}, which is not an asset of this run. Each condition takes "
            "its own --given."
        )
    words = [word.strip() for word in re.split(r"[+*]|(?<![\w.])-|-(?=\s|[\d.]+\*)", quantity)]
    strange = [w for w in words if w and w not in assets and not re.fullmatch(_NUMBER, w)]
    name = strange[0] if strange and strange[0] != PORTFOLIO else quantity
    hint = did_you_mean(name, assets if len(words) > 1 else [*assets, PORTFOLIO])
    if not hint:
        hint = f" It has {', '.join(assets[:8])}{' …' * (len(assets) > 8)}."
    if len(words) > 1 or not re.fullmatch(r"[\w.^=-]*", name):
        hint += f" A sum is written as in '0.5*{assets[0]}+0.5*{assets[-1]}<-0.05'."
    return InputError(f"--given names {name!r}, which is not an asset of this run.{hint}")
