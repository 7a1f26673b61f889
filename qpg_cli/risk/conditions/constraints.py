"""An event as bounds on functions of the homodyne outcomes x, in the order to solve them in.

Most are linear. A sum of simple returns is not: it is Σ w·exp(z) less a constant, for log returns
z. We bound asinh(Σ w·exp(z)/c) instead, with c = 2·√(longs·shorts). That is linear in any move
that all the longs share and the shorts oppose, so a straight line is a good first guess.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from qpg_cli.errors import InputError
from qpg_cli.model import Model
from qpg_cli.optics import Floats
from qpg_cli.risk.conditions.event import Condition, outcome_bounds
from qpg_cli.risk.conditions.normal_form import NormalForm
from qpg_cli.risk.conditions.truncated_normal import cut_moments

# A condition adds no direction if the earlier ones leave less than this share of its deviation.
_DEPENDENT = 1e-6
# In deviations: past any circuit's reach, yet safe to square.
_FARTHEST = 1e6
_LARGEST_EXPONENT = 300.0
# With no shorts, c is this small, and the asinh is a logarithm.
_LEAST_KNEE = 1e-9


class Constraint(NamedTuple):
    """A function of x lies from `lower` to `upper`. `slope` is its gradient where z = 0.

    `holdings` are w/c if it is curved. At an exact value, the function changes by
    exp(`log_stretch`) for each unit of the user's quantity.
    """

    slope: Floats
    lower: float
    upper: float
    is_exact: bool
    log_stretch: float
    holdings: Floats | None = None


@dataclass(frozen=True, eq=False)
class Constraints:
    """The first `solved` are independent, and the first `exact` of those have exact values.

    The rest can only be checked. `slopes`·x + `intercepts` is each one's tangent.
    """

    model: Model
    slopes: Floats
    intercepts: Floats
    lower: Floats
    upper: Floats
    curved: np.ndarray
    holdings: Floats
    solved: int
    exact: int
    log_stretch: float

    @classmethod
    def of(cls, conditions: Sequence[Condition], model: Model, form: NormalForm) -> "Constraints":
        mean, variance = form.moments
        each = [_constraint(condition, model) for condition in conditions]
        slopes = np.array([c.slope for c in each])
        no_move = -model.shift / model.scale
        intercepts = np.array(
            [
                0 if c.holdings is None else np.arcsinh(c.holdings.sum()) - c.slope @ no_move
                for c in each
            ]
        )
        loadings = slopes @ form.linear_map * np.sqrt(variance)
        centre = slopes @ form.outcomes(mean) + intercepts
        reach = _FARTHEST * np.linalg.norm(loadings, axis=1)
        lower, upper = np.array([(c.lower, c.upper) for c in each]).T
        lower = np.where(lower < centre - reach, -np.inf, np.minimum(lower, centre + reach))
        upper = np.where(upper > centre + reach, np.inf, np.maximum(upper, centre - reach))
        is_exact = np.array([c.is_exact for c in each])
        for ends, others in ((lower, upper), (upper, lower)):
            ends[is_exact & np.isinf(ends)] = others[is_exact & np.isinf(ends)]
        order, solved = _tightest_first(loadings, lower - centre, upper - centre, is_exact)
        for index in order[solved:]:
            if is_exact[index]:
                raise InputError(
                    f"--given {conditions[index].texts()[0]!r} fixes a value that the other "
                    "exact values already settle. Remove it, or give it a range."
                )
        each = [each[index] for index in order]
        curved = np.flatnonzero([c.holdings is not None for c in each])
        holdings = np.reshape([each[index].holdings for index in curved], (-1, len(no_move)))
        log_stretch = sum(c.log_stretch for c in each if c.is_exact)
        tangents = slopes[order], intercepts[order], lower[order], upper[order]
        return cls(model, *tangents, curved, holdings, solved, int(is_exact.sum()), log_stretch)

    def values(self, outcomes: Floats) -> Floats:
        """Shape (rows, constraints)."""
        values = outcomes @ self.slopes.T + self.intercepts
        if len(self.curved):
            values[:, self.curved] = np.arcsinh(self.growth(outcomes) @ self.holdings.T)
        return values

    def growth(self, outcomes: Floats) -> Floats:
        """exp(z)."""
        logs = outcomes * self.model.scale + self.model.shift
        return np.exp(logs.clip(-_LARGEST_EXPONENT, _LARGEST_EXPONENT, out=logs), out=logs)

    def gradients(self, outcome: Floats) -> Floats:
        """At one row, shape (constraints, N)."""
        gradients, held = self.slopes.copy(), self.holdings * self.growth(outcome)
        gradients[self.curved] = held * self.model.scale / np.hypot(1, held.sum(axis=1))[:, None]
        return gradients

    def unsolved_hold(self, outcomes: Floats) -> np.ndarray:
        values, rest = self.values(outcomes), slice(self.solved, None)
        is_inside = (self.lower <= values) & (values <= self.upper)
        return np.logical_and.reduce(is_inside[:, rest], axis=1)


@np.errstate(over="ignore")
def _constraint(condition: Condition, model: Model) -> Constraint:
    unit, weights = model.unit_map(condition.units), condition.coefficients
    ends, is_exact = np.array([condition.lower, condition.upper]), condition.is_exact
    if len(condition.columns) == 1:
        (column,), (lower, upper) = condition.columns, outcome_bounds(condition, model)
        log_rate = math.log(abs(weights[column])) + math.log(unit.gain[column])
        if unit.is_simple and is_exact:
            log_rate += math.log1p(condition.lower / weights[column])
        return Constraint(1.0 * (weights != 0), lower, upper, is_exact, -log_rate)
    if not unit.is_simple:
        size = np.abs(weights * unit.gain).max()
        lower, upper = (ends - weights @ unit.offset) / size
        return Constraint(weights * unit.gain / size, lower, upper, is_exact, -math.log(size))
    longs, shorts = weights.clip(0).sum(), -weights.clip(None, 0).sum()
    knee = max(2 * math.sqrt(longs) * math.sqrt(shorts), _LEAST_KNEE * (longs + shorts))
    holdings, ends = weights / knee, (ends + weights.sum()) / knee
    slope = holdings * model.scale / math.hypot(1, holdings.sum())
    log_stretch = -math.log(knee * math.hypot(1, ends[0]))
    lower, upper = np.arcsinh(ends)
    return Constraint(slope, lower, upper, is_exact, log_stretch, holdings)


def _tightest_first(
    loadings: Floats, lower: Floats, upper: Floats, is_exact: np.ndarray
) -> tuple[list[int], int]:
    """An order, and how many in it are independent. After the exact values, each step takes the
    range that a normal would least likely meet, given typical values of the earlier ones.
    """
    sizes = np.linalg.norm(loadings, axis=1)
    left, centre, order = loadings.copy(), np.zeros(len(lower)), []
    while len(
        open_ := np.flatnonzero((width := np.linalg.norm(left, axis=1)) > _DEPENDENT * sizes)
    ):
        cuts = [(ends - centre)[open_] / width[open_] for ends in (lower, upper)]
        log_mass, mean, _ = cut_moments(*cuts)
        best = np.lexsort([log_mass, ~is_exact[open_]])[0]
        direction = left[open_[best]] / width[open_[best]]
        along = left @ direction
        centre += along * mean[best]
        left -= np.outer(along, direction)
        order.append(int(open_[best]))
    return [*order, *(i for i in range(len(lower)) if i not in order)], len(order)
