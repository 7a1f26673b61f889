"""What conditions on the same assets imply for each other: a contradiction, or narrower ranges.

In any one of the units, the sums and the single assets' bounds are a linear program.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from qpg_cli.errors import InputError
from qpg_cli.model import Model
from qpg_cli.optics import Floats
from qpg_cli.risk.conditions.event import Condition, Event, in_units, outcome_bounds

# In deviations: a bound that the solver would take for infinite, room that is only rounding, and
# the slack that keeps its error from cutting into the event.
_FARTHEST, _NO_MARGIN, _SLACK = 1e15, 1e-10, 1e-6
_SOLVED, _INFEASIBLE = 0, 2  # SciPy's statuses
# Narrowing takes two programs a condition.
_MOST_NARROWED = 32


def implied_conditions(event: Event) -> list[Condition]:
    """The same event. Conditions that depend on others can only be checked, trial by trial, and
    narrower ranges make that check pass more often.
    """
    conditions, model = list(event.conditions), event.model
    for units in sorted({condition.units for condition in conditions}):
        chosen = [i for i, c in enumerate(conditions) if c.units == units or len(c.columns) == 1]
        linear = [_restated(conditions[index], model, units) for index in chosen]
        coefficients = np.array([c.coefficients for c in linear])
        if np.count_nonzero(coefficients, axis=0).max() < 2:
            continue
        program = _Program(linear, model, units)
        if not program.has_room():
            texts = " and ".join(repr(text) for i in chosen for text in event.conditions[i].texts())
            raise InputError(
                f"--given contradicts itself: no row has {texts:.400}. Remove or loosen one."
            )
        if np.linalg.matrix_rank(coefficients) < len(linear) <= _MOST_NARROWED:
            for index, condition in zip(chosen, linear, strict=True):
                if not condition.is_exact:
                    conditions[index] = program.narrowed(condition)
    return conditions


def _restated(condition: Condition, model: Model, units: str) -> Condition:
    """A condition on one asset can be put in any units."""
    if condition.units == units:
        return condition
    ends = in_units(model, outcome_bounds(condition, model)[:, None], units)
    lower, upper = ends[:, condition.columns[0]].tolist()
    coefficients = 1.0 * (condition.coefficients != 0)
    return replace(condition, coefficients=coefficients, units=units, lower=lower, upper=upper)


class _Program:
    """The unknowns are the assets' deviations from their means, so that one tolerance suits data
    of any scale, and the margin by which they are inside every range.
    """

    def __init__(self, conditions: Sequence[Condition], model: Model, units: str) -> None:
        self._centre = in_units(model, model.circuit.mean(), units)
        self._spread = model.unit_map(units).gain * model.raw_deviation
        self._sides, self._limits = [], []
        for condition in conditions:
            row, centre, size = self._scaled(condition)
            for side, end in ((-1, condition.lower - centre), (1, condition.upper - centre)):
                if abs(end) < _FARTHEST * size:
                    self._sides.append([*side * row, not condition.is_exact])
                    self._limits.append(side * end / size)
        floor = -1 if units == "simple" else -np.inf
        self._bounds = [(least, None) for least in (floor - self._centre) / self._spread]

    def has_room(self) -> bool:
        return self._least(np.zeros(len(self._centre)), -1) < -_NO_MARGIN

    def narrowed(self, condition: Condition) -> Condition:
        row, centre, size = self._scaled(condition)
        lower, upper = (centre + s * size * (self._least(s * row, 0) - _SLACK) for s in (1, -1))
        return replace(
            condition, lower=max(lower, condition.lower), upper=min(upper, condition.upper)
        )

    def _scaled(self, condition: Condition) -> tuple[Floats, float, float]:
        row = condition.coefficients * self._spread
        size = float(np.abs(row).max())
        return row / size, float(condition.coefficients @ self._centre), size

    def _least(self, row: Floats, margin: float) -> float:
        """Of this sum of the unknowns: ∞ if nothing is feasible, and −∞ if no bound is found."""
        from scipy.optimize import linprog

        bounds = [*self._bounds, (0, 1)]
        found = linprog([*row, margin], self._sides or None, self._limits or None, bounds=bounds)
        if found.status == _SOLVED:
            return float(found.fun)
        # Only the margin's program can be infeasible; HiGHS may say so of an unbounded one too.
        return np.inf if margin and found.status == _INFEASIBLE else -np.inf
