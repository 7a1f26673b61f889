"""Sources that meet the constraints, given their states, and the weight of each such trial.

In one state, y is normal. Its part along the constraints has standard normal coordinates e, which
come from a truncated normal, and the rest is drawn freely.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from qpg_cli.optics import Floats
from qpg_cli.risk.conditions.constraints import Constraints
from qpg_cli.risk.conditions.curved import CurvedSlices
from qpg_cli.risk.conditions.normal_form import NormalForm, States
from qpg_cli.risk.conditions.truncated_normal import TruncatedNormals


class Trials(NamedTuple):
    """The mean weight is the event's chance. `positions` gives y for the trials that are kept."""

    log_weights: Floats
    positions: Callable[[np.ndarray], Floats]


@dataclass(frozen=True, eq=False)
class Conditioner:
    form: NormalForm
    constraints: Constraints

    @cached_property
    def loadings(self) -> Floats:
        """Of the solved constraints on y."""
        return self.constraints.slopes[: self.constraints.solved] @ self.form.linear_map

    @cached_property
    def _whitened(self) -> tuple[Floats, Floats]:
        """The loadings as a triangle times rows that are far from parallel, so safe to square."""
        deviation = np.sqrt(self.form.moments[1])
        basis, triangle = np.linalg.qr((self.loadings * deviation).T)
        signs = np.sign(triangle.diagonal())
        return triangle.T * signs, (basis * signs).T / deviation

    @property
    def trial_values(self) -> int:
        """About how many numbers one trial holds."""
        solved, size = self.loadings.shape
        if self.form.is_normal and not len(self.constraints.curved):
            return size
        return size + solved**2 + solved * size * bool(len(self.constraints.curved))

    def trials(self, states: States, rng: np.random.Generator) -> Trials:
        form, constraints, count = self.form, self.constraints, len(states.levels)
        (triangle, basis), solved = self._whitened, slice(constraints.solved)
        means, variances = form.given(states)
        inner: Floats = np.asarray(np.linalg.cholesky(self._covariances(variances)), float)
        centre = means @ self.loadings.T
        centre += (constraints.slopes @ form.offset + constraints.intercepts)[solved]
        factor = triangle @ inner

        def positions(kept: np.ndarray | slice, points: Floats) -> Floats:
            mean, variance, root = (a[kept] if len(a) > 1 else a for a in (means, variances, inner))
            free = rng.standard_normal((len(points), len(basis.T))) * np.sqrt(variance)
            pull = _solved(root, points - _solved(root, free @ basis.T), transposed=True)
            return mean + free + variance * (pull @ basis)

        if (constraints.curved < constraints.solved).any():
            directions = np.linalg.solve(inner, basis) * variances[:, None]
            found = positions(slice(None), np.zeros((count, constraints.solved)))
            moves = directions.reshape(-1, found.shape[1]) @ form.linear_map.T
            moves = moves.reshape(len(directions), constraints.solved, -1)
            slices = CurvedSlices(constraints, factor, centre, form.outcomes(found), moves)
            points, log_weights = slices.draw(rng)
            found += np.einsum("tk,tkj->tj", points, directions)
        else:
            lower, upper = constraints.lower[solved] - centre, constraints.upper[solved] - centre
            box = TruncatedNormals(factor, lower, upper, constraints.exact)
            points, log_weights = box.draw(box.saddle().tilt, count, rng)
            if not form.fitted and constraints.solved == len(constraints.lower):
                return Trials(log_weights, lambda kept: positions(kept, points[kept]))
            found = positions(slice(None), points)
        log_weights += form.log_ratio(np.nan_to_num(found), states.levels)
        if constraints.solved < len(constraints.lower):
            log_weights[~constraints.unsolved_hold(form.outcomes(found))] = -np.inf
        return Trials(log_weights, found.__getitem__)

    def _covariances(self, variances: Floats) -> Floats:
        basis = self._whitened[1]
        if len(variances) == 1:
            return (basis * variances @ basis.T)[None]
        products = (basis[:, None] * basis).reshape(-1, basis.shape[1])
        return (variances @ products.T).reshape(-1, len(basis), len(basis))


def _solved(factors: Floats, sides: Floats, transposed: bool = False) -> Floats:
    """L⁻¹·b, or L⁻ᵀ·b, for each lower triangular L and row b."""
    if len(factors) == 1:
        inverse = np.linalg.inv(factors[0])
        return sides @ (inverse if transposed else inverse.T)
    if transposed:
        return _solved(factors.swapaxes(1, 2)[:, ::-1, ::-1], sides[:, ::-1])[:, ::-1]
    found = np.empty(sides.shape)
    for k in range(sides.shape[1]):
        earlier = np.einsum("tj,tj->t", factors[:, k, :k], found[:, :k])
        found[:, k] = (sides[:, k] - earlier) / factors[:, k, k]
    return found
