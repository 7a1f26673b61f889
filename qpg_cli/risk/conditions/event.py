"""The event that `--given` describes: ranges or exact values of assets and of weighted sums."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from qpg_cli.errors import InputError
from qpg_cli.model import Model
from qpg_cli.optics import Floats
from qpg_cli.risk.conditions.parsing import PORTFOLIO, Comparison, parse

# As the limit on evaluate.weights.
_LARGEST_COEFFICIENT = 1e15


@dataclass(frozen=True, eq=False)
class Condition:
    """The sum of `coefficients` times the outputs in `units` lies from `lower` to `upper`."""

    quantity: str
    coefficients: Floats
    units: str
    lower: float = -math.inf
    upper: float = math.inf
    is_exact: bool = False

    @property
    def columns(self) -> np.ndarray:
        return np.flatnonzero(self.coefficients)

    def texts(self) -> list[str]:
        if self.is_exact:
            return [f"{self.quantity}={self.lower!r}"]
        bounds = ((">", self.lower), ("<", self.upper))
        return [f"{self.quantity}{sign}{bound!r}" for sign, bound in bounds if math.isfinite(bound)]

    def values(self, rows: Floats) -> Floats:
        """For rows in the condition's own units. NaN where an asset that it needs is missing."""
        return rows[:, self.columns] @ self.coefficients[self.columns]

    def narrowed(self, sign: str, value: float) -> "Condition":
        lower = self.lower if sign == "<" else max(self.lower, value)
        upper = self.upper if sign == ">" else min(self.upper, value)
        is_exact = self.is_exact or sign == "="
        if lower > upper or (lower == upper and not is_exact):
            raise InputError(
                f"--given contradicts itself: {self.quantity + sign + repr(value)!r} cannot hold "
                f"with {' and '.join(map(repr, self.texts()))}. Remove one of them."
            )
        return replace(self, lower=lower, upper=upper, is_exact=is_exact)


@dataclass(frozen=True, eq=False)
class Event:
    """All the `conditions` hold. The portfolio's is in simple returns, and the rest in `units`."""

    model: Model
    units: str
    conditions: tuple[Condition, ...]

    @classmethod
    def parse(cls, texts: Sequence[str], model: Model, units: str, weights: Floats) -> "Event":
        model.unit_map(units)
        merged: dict[tuple[object, ...], Condition] = {}
        for text in texts:
            comparison = parse(text, model.assets)
            free = _unbounded(comparison, model, units, weights)
            if not 0 < np.abs(free.coefficients).max() <= _LARGEST_COEFFICIENT:
                raise InputError(
                    f"--given {text!r} needs a coefficient other than 0, and none above 1e15."
                )
            columns = free.columns.tolist()
            key = (len(columns), columns[0], free.units, *free.coefficients.tolist())
            merged[key] = merged.get(key, free).narrowed(comparison.sign, comparison.value)
        for condition in merged.values():
            _check_range(condition)
        return cls(model, units, tuple(merged[key] for key in sorted(merged)))

    @property
    def has_exact_value(self) -> bool:
        return any(condition.is_exact for condition in self.conditions)

    @property
    def names_portfolio(self) -> bool:
        return any(condition.quantity == PORTFOLIO for condition in self.conditions)

    @property
    def has_sum(self) -> bool:
        return self.names_portfolio or any(len(c.columns) > 1 for c in self.conditions)

    def texts(self) -> list[str]:
        """One spelling for each event, whatever the order and spacing that it was given in."""
        return [text for condition in self.conditions for text in condition.texts()]

    def values(self, outcomes: Floats) -> Floats:
        """Of each condition's quantity, shape (rows, conditions), for homodyne outcomes."""
        rows = {
            units: in_units(self.model, outcomes, units)
            for units in {condition.units for condition in self.conditions}
        }
        return np.column_stack([c.values(rows[c.units]) for c in self.conditions])

    def rows(self, outcomes: Floats) -> Floats:
        """In `units`, without the rounding error that would put an asset past its own bound."""
        rows = in_units(self.model, outcomes, self.units)
        for c in self.conditions:
            if len(c.columns) == 1 and c.units == self.units:
                ends = np.sort(np.array([c.lower, c.upper]) / c.coefficients[c.columns])
                rows[:, c.columns] = rows[:, c.columns].clip(*np.nextafter(ends, ends[::-1]))
        return rows


def in_units(model: Model, outcomes: Floats, units: str) -> Floats:
    unit = model.unit_map(units)
    with np.errstate(over="ignore"):
        return unit.finished(outcomes * unit.gain + unit.offset)


def outcome_bounds(condition: Condition, model: Model) -> Floats:
    """The range of a condition on one asset, in homodyne outcomes."""
    unit, (column,) = model.unit_map(condition.units), condition.columns
    with np.errstate(divide="ignore", over="ignore"):
        ends = np.array([condition.lower, condition.upper]) / condition.coefficients[column]
        ends = np.log1p(np.maximum(ends, -1)) if unit.is_simple else ends
        return np.sort(ends - unit.offset[column]) / unit.gain[column]


def _unbounded(comparison: Comparison, model: Model, units: str, weights: Floats) -> Condition:
    if comparison.terms is None:
        return Condition(PORTFOLIO, weights, "simple" if model.is_of_returns else "data")
    coefficients, words = np.zeros(len(model.assets)), ""
    for column, factor in sorted(comparison.terms.items()):
        coefficients[column] = factor
        sign = "-" if factor < 0 else "+" * bool(words)
        is_bare = factor == 1 and len(comparison.terms) == 1
        words += sign + f"{abs(factor)!r}*" * (not is_bare) + model.assets[column]
    return Condition(words, coefficients, units)


def _check_range(condition: Condition) -> None:
    weights = condition.coefficients
    is_below = weights.min() >= 0 and condition.upper <= -weights.sum()
    is_above = weights.max() <= 0 and condition.lower >= -weights.sum()
    if condition.units == "simple" and (is_below or is_above):
        note = "The portfolio is in simple returns whatever --units says. "
        raise InputError(
            f"--given cannot happen: {' and '.join(map(repr, condition.texts()))}, when a simple "
            f"return is always above -1. {note * (condition.quantity == PORTFOLIO)}"
            "A fall of 5% is -0.05."
        )
