"""Sources that meet the constraints, given their states, and the weight of each such trial.

In one state, y is normal. Its part along the constraints has standard normal coordinates e, which
come from a truncated normal, and the rest is drawn freely. Where a constraint is curved, the
truncated normal proposes the constraints' values, Newton's method finds the e that gives them, and
the change of variables goes into the weight.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from qpg_cli.optics import Floats
from qpg_cli.risk.conditions.constraints import Constraints
from qpg_cli.risk.conditions.normal_form import NormalForm, States
from qpg_cli.risk.conditions.truncated_normal import Saddle, TruncatedNormals, log_normal_density

# In deviations. Newton's method gets within the tolerance in about four steps.
_NEWTON_STEPS, _TOLERANCE, _LONGEST_STEP = 12, 1e-10, 5.0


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
        lower, upper = constraints.lower[solved] - centre, constraints.upper[solved] - centre
        box = TruncatedNormals(triangle @ inner, lower, upper, constraints.exact)
        saddle = box.saddle()

        def positions(kept: np.ndarray | slice, points: Floats) -> Floats:
            mean, variance, factor = (
                a[kept] if len(a) > 1 else a for a in (means, variances, inner)
            )
            free = rng.standard_normal((len(points), len(basis.T))) * np.sqrt(variance)
            pull = _solved(factor, points - _solved(factor, free @ basis.T), transposed=True)
            return mean + free + variance * (pull @ basis)

        if (constraints.curved < constraints.solved).any():
            directions = np.linalg.solve(inner, basis) * variances[:, None]
            found = positions(slice(None), np.zeros((count, constraints.solved)))
            surface = _Surface(self, box.factor, centre, found, directions)
            points, log_weights = surface.draw(saddle, rng)
            found += np.einsum("tk,tkj->tj", points, directions)
        else:
            points, log_weights = box.draw(saddle.tilt, count, rng)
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


class _Surface:
    """Each trial's constraints as functions of its e. At e = 0, y is `base`."""

    def __init__(
        self, of: Conditioner, factor: Floats, centre: Floats, base: Floats, directions: Floats
    ) -> None:
        self._constraints = constraints = of.constraints
        count, solved = len(base), constraints.solved
        self._factor = np.broadcast_to(factor, (count, solved, solved))
        self._centre = np.broadcast_to(centre, (count, solved))
        self._curved = constraints.curved[constraints.curved < solved]
        self._holdings = constraints.holdings[: len(self._curved)]
        self._base = of.form.outcomes(base)
        moves = directions.reshape(-1, base.shape[1]) @ of.form.linear_map.T
        self._moves = np.broadcast_to(
            moves.reshape(len(directions), solved, -1), (count, solved, moves.shape[1])
        )

    def draw(self, saddle: Saddle, rng: np.random.Generator) -> tuple[Floats, Floats]:
        """Each e and its log weight. The proposal is the tangent at a typical point."""
        typical = np.broadcast_to(saddle.point, self._centre.shape)
        anchor, _, is_found = self._root(self._linear(typical), typical, 1e-2)
        anchor[~is_found] = typical[~is_found]
        values, slopes = self._at(anchor, slice(None))
        stretch = (slopes.diagonal(0, 1, 2) / self._factor.diagonal(0, 1, 2)).clip(0.1, 10)
        factor = self._factor * stretch[..., None]
        centre = values - np.einsum("tij,tj->ti", factor, anchor)
        constraints, solved = self._constraints, slice(self._constraints.solved)
        lower, upper = constraints.lower[solved] - centre, constraints.upper[solved] - centre
        box = TruncatedNormals(factor, lower, upper, constraints.exact)
        guess, log_weights = box.draw(saddle.tilt, len(centre), rng)
        wanted = centre + np.einsum("tij,tj->ti", factor, guess)
        points, slopes, is_found = self._root(wanted, guess, _TOLERANCE)
        sign, log_volume = np.linalg.slogdet(slopes)
        log_weights += (log_normal_density(points) - log_normal_density(guess)).sum(axis=1)
        log_weights += np.log(factor.diagonal(0, 1, 2)).sum(axis=1) - log_volume
        return points, np.where(is_found & (sign > 0), log_weights, -np.inf)

    def _linear(self, points: Floats, rows: np.ndarray | slice = slice(None)) -> Floats:
        return self._centre[rows] + np.einsum("tij,tj->ti", self._factor[rows], points)

    def _at(self, points: Floats, rows: np.ndarray | slice) -> tuple[Floats, Floats]:
        """The constraints' values, and their Jacobian in e."""
        values, slopes, moves = (
            self._linear(points, rows),
            self._factor[rows].copy(),
            self._moves[rows],
        )
        growth = self._constraints.growth(self._base[rows] + np.einsum("tk,tkn->tn", points, moves))
        for index, holdings in zip(self._curved, self._holdings, strict=True):
            values[:, index] = np.arcsinh(worth := growth @ holdings)
            rates = np.einsum(
                "tkn,tn->tk", moves, growth * (holdings * self._constraints.model.scale)
            )
            slopes[:, index] = rates / np.hypot(1, worth)[:, None]
        return values, slopes

    def _root(
        self, wanted: Floats, start: Floats, tolerance: float
    ) -> tuple[Floats, Floats, np.ndarray]:
        """The e with these values, the Jacobian there, and whether there is one."""
        points, slopes = start.copy(), self._factor.copy()
        is_found, open_ = np.zeros(len(points), bool), np.arange(len(points))
        for _ in range(_NEWTON_STEPS):
            rows = open_ if len(open_) < len(points) else slice(None)
            values, slopes[rows] = self._at(points[rows], rows)
            is_regular = (
                np.linalg.det(slopes[rows] / self._factor[rows].diagonal(0, 1, 2)[..., None]) > 1e-9
            )
            open_, errors = open_[is_regular], (wanted[rows] - values)[is_regular]
            steps = np.linalg.solve(slopes[open_], errors[..., None])[..., 0]
            lengths = np.abs(steps).max(axis=1)
            points[open_] += steps / np.maximum(1, lengths / _LONGEST_STEP)[:, None]
            is_found[open_] = lengths**2 < tolerance
            if not len(open_ := open_[~is_found[open_]]):
                break
        return points, slopes, is_found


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
