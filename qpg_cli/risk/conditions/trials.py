"""Sources that meet the constraints, given their states, and the weight of each such trial.

In one state, y is normal. Its part along the constraints has standard normal coordinates e, which
come from a truncated normal, and the rest is drawn freely.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from qpg_cli.optics import Floats
from qpg_cli.risk.conditions.constraints import Constraints
from qpg_cli.risk.conditions.curved import CurvedSlices
from qpg_cli.risk.conditions.normal_form import NormalForm, States
from qpg_cli.risk.conditions.resampling import Batch
from qpg_cli.risk.conditions.truncated_normal import TruncatedNormals


class Normals(NamedTuple):
    """y in each state, and the Cholesky factor of the whitened constraints' covariance there."""

    means: Floats
    variances: Floats
    roots: Floats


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

    @property
    def is_deferred(self) -> bool:
        """Whether a weight needs only the state and e, so that y can wait until a row is wanted."""
        constraints = self.constraints
        is_all_solved = constraints.solved == len(constraints.lower)
        return is_all_solved and not len(constraints.curved) and not self.form.fitted

    def trials(self, states: States, rng: np.random.Generator) -> Batch:
        """A trial's draft is its y or, if that is deferred, its e and its state."""
        form, constraints, count = self.form, self.constraints, len(states.levels)
        (triangle, basis), solved = self._whitened, slice(constraints.solved)
        normals = self._normals(states)
        centre = normals.means @ self.loadings.T
        centre += (constraints.slopes @ form.offset + constraints.intercepts)[solved]
        factor = triangle @ normals.roots if len(basis) > 1 else triangle * normals.roots
        if (constraints.curved < constraints.solved).any():
            directions = np.linalg.solve(normals.roots, basis) * normals.variances[:, None]
            found = self._at(normals, np.zeros((count, len(basis))), rng)
            moves = directions.reshape(-1, found.shape[1]) @ form.linear_map.T
            moves = moves.reshape(len(directions), len(basis), -1)
            slices = CurvedSlices(constraints, factor, centre, form.outcomes(found), moves)
            points, log_weights = slices.draw(rng)
            found += np.einsum("tk,tkj->tj", points, directions)
        else:
            lower, upper = constraints.lower[solved] - centre, constraints.upper[solved] - centre
            box = TruncatedNormals(factor, lower, upper, constraints.exact)
            points, log_weights = box.draw(box.saddle().tilt, count, rng)
            if self.is_deferred:
                parts = points, states.levels, states.components.T
                return Batch(log_weights, lambda kept: np.column_stack([p[kept] for p in parts]))
            found = self._at(normals, points, rng)
        log_weights += form.log_ratio(np.nan_to_num(found), states.levels)
        if constraints.solved < len(constraints.lower):
            log_weights[~constraints.unsolved_hold(form.outcomes(found))] = -np.inf
        return Batch(log_weights, found.__getitem__)

    def positions(self, drafts: Floats, rng: np.random.Generator) -> Floats:
        """y. Two copies of a deferred draft get different ones."""
        if not self.is_deferred:
            return drafts
        solved = self.constraints.solved
        states = States(
            drafts[:, solved].astype(int), drafts[:, solved + 1 :].T.astype(np.int8, "C")
        )
        return self._at(self._normals(states), drafts[:, :solved], rng)

    def _normals(self, states: States) -> Normals:
        (means, variances), basis = self.form.given(states), self._whitened[1]
        if len(variances) == 1:
            covariances = (basis * variances @ basis.T)[None]
        else:
            products = (basis[:, None] * basis).reshape(-1, basis.shape[1])
            covariances = (variances @ products.T).reshape(-1, len(basis), len(basis))
        root = np.linalg.cholesky if len(basis) > 1 else np.sqrt  # which is far faster
        return Normals(means, variances, np.asarray(root(covariances), float))

    def _at(self, normals: Normals, points: Floats, rng: np.random.Generator) -> Floats:
        """A free draw of y, moved along the constraints until its coordinates are these."""
        (means, variances, roots), basis = normals, self._whitened[1]
        free = rng.standard_normal((basis.shape[1], len(points))).T * np.sqrt(variances)
        pull = _solved(roots, points - _solved(roots, free @ basis.T), transposed=True)
        free += variances * np.dot(basis.T, pull.T).T
        free += means
        return free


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
