"""The event that `--given` describes: bounds on some of the assets."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from qpg_cli.errors import InputError, did_you_mean
from qpg_cli.optics import Floats

# The last sign is the comparison, so a name may hold any character.
_CONDITION = re.compile(r"(?P<name>.+)(?P<sign>[<>])=?(?P<value>[^<>]*)", re.DOTALL)


@dataclass(frozen=True, eq=False)
class Event:
    """The outputs in `columns` lie between `lower` and `upper`, either of which may be infinite."""

    columns: np.ndarray
    lower: Floats
    upper: Floats

    @classmethod
    def parse(cls, conditions: Sequence[str], assets: Sequence[str], units: str) -> "Event":
        """
        >>> Event.parse(["B < -1", "B>-3", "B<0"], ["A", "B"], "data").conditions(["A", "B"])
        ['B>-3.0', 'B<-1.0']
        """
        lower, upper = np.full(len(assets), -math.inf), np.full(len(assets), math.inf)
        for condition in conditions:
            column, sign, value = _parsed(condition, assets)
            if sign == "<":
                upper[column] = min(upper[column], value)
            else:
                lower[column] = max(lower[column], value)
        for column in np.flatnonzero(lower >= upper).tolist():
            raise InputError(
                f"--given contradicts itself: {assets[column]!r} cannot be both above "
                f"{lower[column]:g} and below {upper[column]:g}."
            )
        for column in np.flatnonzero((upper <= -1) & (units == "simple")).tolist():
            raise InputError(
                f"--given cannot happen: {assets[column]!r} below {upper[column]:g}, when a simple "
                "return is always above -1. A fall of 5% is -0.05."
            )
        columns = np.flatnonzero(np.isfinite(lower) | np.isfinite(upper))
        return cls(columns, lower[columns], upper[columns])

    def conditions(self, assets: Sequence[str]) -> list[str]:
        """One spelling for each event, whatever the order and spacing that it was given in."""
        return [
            f"{assets[column]}{sign}{float(bound)!r}"
            for column, low, high in zip(self.columns, self.lower, self.upper, strict=True)
            for sign, bound in ((">", low), ("<", high))
            if math.isfinite(bound)
        ]

    def holds(self, rows: Floats) -> np.ndarray:
        values = rows[:, self.columns]
        return np.logical_and.reduce((values > self.lower) & (values < self.upper), axis=1)


def _parsed(condition: str, assets: Sequence[str]) -> tuple[int, str, float]:
    example = f"{assets[0] + '<-0.05'!r}, quoted so that the shell leaves it alone"
    if not (match := _CONDITION.fullmatch(condition)):
        raise InputError(
            f"--given takes an asset, < or >, and a number, as in {example}; got {condition!r}."
        )
    try:
        value = float(match["value"])
    except ValueError:
        value = math.nan
    if not math.isfinite(value):
        raise InputError(
            f"--given {condition!r} must end in a plain number, such as -0.05 for a fall of 5%."
        )
    for name in (match["name"], match["name"].strip()):
        if name in assets:
            return assets.index(name), match["sign"], value
    hint = (
        did_you_mean(name, assets) or f" It has {', '.join(assets[:8])}{' …' * (len(assets) > 8)}."
    )
    if re.search("[<>]", name):
        hint = " Each condition takes its own --given."
    raise InputError(f"--given names {name!r}, which is not an asset of this run.{hint}")
