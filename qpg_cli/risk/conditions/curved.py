"""Trials for constraints that are curved, as a sum of simple returns is.

A truncated normal on the tangents proposes the constraints' values u. Newton's method finds the
coordinates e that give them, and the true density of u is the sum of φ(e)/|det ∂u/∂e| over such e.
There can be several: a hedge may lose whichever way the market moves.
"""

from typing import NamedTuple

import numpy as np

from qpg_cli.optics import Floats
from qpg_cli.risk.conditions.constraints import Constraints
from qpg_cli.risk.conditions.truncated_normal import TruncatedNormals, log_normal_density

# Lengths are in deviations. A last step of 1e-5 leaves an error near 1e-10.
_NEWTON_STEPS, _LONGEST_STEP, _LAST_STEP, _LAST_ROUGH_STEP = 16, 5.0, 1e-5, 0.2
# A second solution this much further out than the first would weigh under 1e-10 of it.
_SEARCHED, _BISECTIONS = 7.0, 10
_MOST_STRETCH = 1e4

Rows = np.ndarray | slice
_ALL = slice(None)


class Solutions(NamedTuple):
    """Each e, the Jacobian there, and its log density of u: −∞ where there is no solution."""

    points: Floats
    slopes: Floats
    log_densities: Floats


class CurvedSlices:
    """In each trial, x = `base` + e·`moves`, and the tangents are `centre` + `factor`·e."""

    def __init__(
        self, constraints: Constraints, factor: Floats, centre: Floats, base: Floats, moves: Floats
    ) -> None:
        self._constraints, self._base = constraints, base
        self._factor, self._centre, self._moves = (
            np.broadcast_to(shared, (len(base), *shared.shape[1:]))
            for shared in (factor, centre, moves)
        )
        self._curved = constraints.curved[constraints.curved < constraints.solved]

    def draw(self, rng: np.random.Generator) -> tuple[Floats, Floats]:
        """Each e and its log weight. Tangents at 0 find a typical point, to take better ones at."""
        box, centre, signs = self._tangent_box(np.zeros(self._centre.shape))
        tilt, typical = box.saddle()
        start = (signs * typical).clip(-_LONGEST_STEP, _LONGEST_STEP)
        wanted = centre + _times(box.factor, typical)
        points, logs = self._every_solution(wanted, start, _LAST_ROUGH_STEP)
        anchor = points[logs.argmax(axis=0), np.arange(len(start))]
        box, centre, signs = self._tangent_box(np.where(logs[0, :, None] > -np.inf, anchor, 0))

        guess, log_weights = box.draw(tilt, len(centre), rng)
        log_weights -= (log_normal_density(guess) - np.log(box.factor.diagonal(0, 1, 2))).sum(1)
        wanted = centre + _times(box.factor, guess)
        points, logs = self._every_solution(wanted, signs * guess, _LAST_STEP)
        chosen = (logs + rng.gumbel(size=logs.shape)).argmax(axis=0)
        return points[chosen, np.arange(len(chosen))], log_weights + np.logaddexp.reduce(logs)

    def _tangent_box(self, anchor: Floats) -> tuple[TruncatedNormals, Floats, Floats]:
        """Near `anchor`, u is about centre + factor·(signs·e). The box, the centre, the signs."""
        (values, slopes), constraints = self._at(anchor), self._constraints
        stretch = slopes.diagonal(0, 1, 2) / self._factor.diagonal(0, 1, 2)
        factor = self._factor * np.abs(stretch).clip(1 / _MOST_STRETCH, _MOST_STRETCH)[..., None]
        signs = np.where(stretch < 0, -1.0, 1.0)
        centre = values - _times(factor, signs * anchor)
        lower, upper = (
            ends[: constraints.solved] - centre for ends in (constraints.lower, constraints.upper)
        )
        return TruncatedNormals(factor, lower, upper, constraints.exact), centre, signs

    def _every_solution(
        self, wanted: Floats, start: Floats, last_step: float
    ) -> tuple[Floats, Floats]:
        """Up to three a trial, on the first axis, and their log densities."""
        first = self._solve(wanted, start, _ALL, last_step)
        points, logs = np.array([first.points] * 3), np.full((3, len(start)), -np.inf)
        logs[0] = first.log_densities
        for side in (-1, 1):
            rows, other = self._beyond(first, wanted, side)
            points[side, rows], logs[side, rows] = other.points, other.log_densities
        return points, logs

    def _beyond(self, first: Solutions, wanted: Floats, side: int) -> tuple[np.ndarray, Solutions]:
        """The trials in which the last curved constraint turns back to its wanted value, on this
        side of the first solution, and the solutions there.
        """
        rows, index = np.flatnonzero(np.isfinite(first.log_densities)), self._curved[-1]
        near, rising = first.points[rows], np.linalg.inv(first.slopes[rows])[..., index]
        line = side * rising / np.linalg.norm(rising, axis=1, keepdims=True)
        along = np.einsum("tk,tk->t", near, line)
        far = near + line * (np.abs(along) + _SEARCHED - along)[:, None]

        def is_past(points: Floats) -> np.ndarray:
            return side * (self._at(points, rows)[0] - wanted[rows])[:, index] < 0

        has_turned = is_past(far)
        rows, near, far = rows[has_turned], near[has_turned], far[has_turned]
        for _ in range(_BISECTIONS * bool(len(rows))):
            middle = (near + far) / 2
            past = is_past(middle)[:, None]
            near, far = np.where(past, near, middle), np.where(past, middle, far)
        other = self._solve(wanted[rows], far, rows, _LAST_STEP)
        is_new = np.linalg.det(other.slopes) * np.linalg.det(first.slopes[rows]) < 0
        return rows[is_new], Solutions(*(part[is_new] for part in other))

    def _at(self, points: Floats, rows: Rows = _ALL) -> tuple[Floats, Floats]:
        """The constraints' values, and their Jacobian in e."""
        constraints, moves = self._constraints, self._moves[rows]
        slopes = self._factor[rows].copy()
        values = self._centre[rows] + _times(slopes, points)
        growth = constraints.growth(self._base[rows] + np.einsum("tk,tkn->tn", points, moves))
        for index, holdings in zip(self._curved, constraints.holdings, strict=False):
            values[:, index] = np.arcsinh(worth := growth @ holdings)
            rates = np.einsum("tkn,tn->tk", moves, growth * (holdings * constraints.model.scale))
            slopes[:, index] = rates / np.hypot(1, worth)[:, None]
        return values, slopes

    def _solve(self, wanted: Floats, start: Floats, rows: Rows, last_step: float) -> Solutions:
        """`wanted` and `start` are those of the trials in `rows`."""
        points, slopes = start.copy(), self._factor[rows].copy()
        log_volumes, trials = np.full(len(points), np.inf), np.arange(len(self._base))[rows]
        open_ = np.arange(len(points))
        for _ in range(_NEWTON_STEPS):
            chosen = rows if len(open_) == len(points) else trials[open_]
            values, slopes[open_] = self._at(points[open_], chosen)
            volumes = np.linalg.slogdet(slopes[open_])[1]
            is_regular = np.isfinite(volumes)
            open_, volumes = open_[is_regular], volumes[is_regular]
            errors = wanted[open_] - values[is_regular]
            steps = np.linalg.solve(slopes[open_], errors[..., None])[..., 0]
            lengths = np.abs(steps).max(axis=1)
            points[open_] += steps / np.maximum(1, lengths / _LONGEST_STEP)[:, None]
            is_found = lengths < last_step
            log_volumes[open_[is_found]] = volumes[is_found]
            if not len(open_ := open_[~is_found]):
                break
        return Solutions(points, slopes, log_normal_density(points).sum(axis=1) - log_volumes)


def _times(matrices: Floats, vectors: Floats) -> Floats:
    return np.einsum("tij,tj->ti", matrices, vectors)
