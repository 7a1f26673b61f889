"""The search over settings, and over which asset takes which mode.

Several starts get a few steps each. The best is then changed a swap at a time, and a swap is kept
if a few steps from it do better, or nearly as well, as in annealing. The work is counted in steps,
so the result repeats.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from qpg_cli import progress
from qpg_cli.optics import Floats
from qpg_cli.optics.mesh import fold_angles
from qpg_cli.training.device.least_squares import (
    FIRST_DAMPING,
    Descent,
    levenberg_marquardt,
    quasi_newton,
)
from qpg_cli.training.device.objective import CorrelationTrial, couples
from qpg_cli.training.device.response import Chip
from qpg_cli.training.device.starts import Starts
from qpg_cli.training.problem import Problem

# Up to this many settings × N² the Jacobian is formed: 50 modes at full depth.
_MOST_JACOBIAN_ENTRIES = 3.4e6
# The work allowed, in entries of Jacobians, or of moments where there are only gradients.
_JACOBIAN_WORK, _GRADIENT_WORK = 1.1e9, 4e9
# Small chips have few arrangements to try.
_STEPS_PER_SQUARED_MODE = 36
# Shares of the steps: for starts, up to which the search may begin again, and for the last descent.
_STARTING, _RESTARTING, _FINISHING = 0.15, 0.7, 0.05
_STEPS_PER_START, _WIDE_STARTS = 25, 8
# A swap gets these steps in turn, while it ranks in this share of the swaps that got as far.
_STAGES, _PROMOTED = (4, 10, 30), 0.35
# At first a swap may be kept though it adds about this share to the cost; at last, nothing.
_TEMPERATURE = 0.045
# The damping under which a swap's refit is first tried, and is predicted.
_SWAP_DAMPING = 0.002
_MOST_SWAPS_RANKED = 300
# Costs that end the search: exact, and for gradients alone, residuals of 1e-4 in all.
_EXACT_COST, _NEGLIGIBLE_COST = 1e-24, 1e-8


@dataclass(frozen=True, eq=False)
class Placement:
    """Mode k carries asset `order[k]`."""

    order: np.ndarray
    descent: Descent


def _cost(placement: Placement) -> float:
    return placement.descent.cost


def settings_bounds(problem: Problem, chip: Chip) -> tuple[Floats, Floats]:
    """The box for `Chip.aligned`. Angles that will be folded into their range are free."""
    layout, (least, most) = chip.layout, problem.squeezing_bounds
    angles = (-np.inf, np.inf) if problem.allows_every_mesh else problem.angle_bounds
    # Where r may pass through 0, a single mode needs no alignment: its best is always ±1.
    alignment = np.where(layout.is_pair | (least > 0), -1.0, 1.0)
    lower = [np.full(layout.sources, least or -most), alignment]
    upper = [np.full(layout.sources, most), np.ones(layout.sources)]
    return (
        np.concatenate([*lower, np.full(chip.mesh.splitters, angles[0])]),
        np.concatenate([*upper, np.full(chip.mesh.splitters, angles[1])]),
    )


class Search:
    def __init__(self, problem: Problem, chip: Chip, most_steps: int) -> None:
        self._problem, self._chip = problem, chip
        self._rng = np.random.default_rng(0)
        self._starts, self._bounds = (
            Starts(problem, chip, self._rng),
            settings_bounds(problem, chip),
        )
        entries = len(self._bounds[0]) * problem.modes**2
        self._has_jacobian = entries <= _MOST_JACOBIAN_ENTRIES
        if self._has_jacobian:
            affordable = min(_JACOBIAN_WORK / entries, _STEPS_PER_SQUARED_MODE * problem.modes**2)
        else:
            moments = 2 if chip.device.phase_jitter else 1
            affordable = _GRADIENT_WORK / (moments * len(chip.mesh.layers) * problem.modes**2)
        self._steps = min(int(affordable), most_steps)
        self._enough = _EXACT_COST if self._has_jacobian else _NEGLIGIBLE_COST
        self._advance: progress.Advance = lambda _: None
        self._ratios: list[list[float]] = [[] for _ in _STAGES]  # of costs, after a swap to before
        self.trace: list[float] = []  # the least cost so far, after each step

    def best(self) -> Placement:
        # Once glibc has seen a block this large freed, it keeps the memory of each step's arrays
        # for the next step, which saves a third of the time.
        np.empty(2**21)
        with progress.task("Fitting for the device", self._steps) as self._advance:
            best = self._swapped(self._best_start(self._starts.first()))
            while self._has_jacobian and self._problem.modes > 2 and self._may_go_on(_RESTARTING):
                best = min(best, self._swapped(self._best_start(self._starts.another())), key=_cost)
            steps = max(self._steps - len(self.trace), 1)
            return self._descend(best.order, best.descent.point, steps)

    def refined(self, order: np.ndarray, start: Floats) -> Placement:
        """One descent, with the assets where they are."""
        return self._descend(order, start, self._steps)

    def _may_go_on(self, share: float) -> bool:
        return len(self.trace) < share * self._steps and self.trace[-1] > self._enough

    def _best_start(self, first: tuple[np.ndarray, Floats]) -> Placement:
        starting = max(int(_STARTING * self._steps), 1)
        steps = min(_STEPS_PER_START, starting) if self._has_jacobian else starting // _WIDE_STARTS
        until = min(len(self.trace) / self._steps + _STARTING, 1)
        best = self._descend(*first, steps + 1)
        while self._problem.modes > 2 and self._may_go_on(until):
            best = min(best, self._descend(*self._starts.another(), steps + 1), key=_cost)
        return best

    def _swapped(self, best: Placement) -> Placement:
        """Until no swap is kept, or the steps run out."""
        current = best
        while self._has_jacobian and (kept := self._next_swap(current)):
            current, best = kept, min(best, kept, key=_cost)
        return best

    def _next_swap(self, current: Placement) -> Placement | None:
        swaps = (self._rerouted if self._chip.mesh.is_universal else self._relabelled)(current)
        while self._may_go_on(1 - _FINISHING) and (swap := next(swaps, None)):
            (order, point), damping = swap, _SWAP_DAMPING
            for steps, ratios in zip(_STAGES, self._ratios, strict=True):
                tried = self._descend(order, point, steps, damping)
                point, damping = tried.descent.point, tried.descent.damping
                ratios.append(_cost(tried) / _cost(current))
                if ratios[-1] > max(np.quantile(ratios, _PROMOTED), 1):
                    break
            temperature = _TEMPERATURE * max(1 - len(self.trace) / self._steps - _FINISHING, 0)
            if _cost(tried) < _cost(current) * (1 + temperature * self._rng.exponential()):
                return tried
        return None

    def _rerouted(self, best: Placement) -> Iterator[tuple[np.ndarray, Floats]]:
        """A full mesh can follow a swap of two assets or two sources: only the losses change."""
        layout = self._chip.layout
        swaps = [(True, a, b) for a, b in zip(*couples(layout.modes), strict=True)]
        swaps += [
            (False, a, b)
            for a, b in zip(*couples(layout.sources), strict=True)
            if layout.is_pair[a] == layout.is_pair[b]
        ]
        # Near neighbours meet much the same losses, so their swaps tend to come last.
        gaps = np.array([b - a for _, a, b in swaps])
        for index in np.argsort(self._rng.exponential(size=len(swaps)) / gaps):
            is_of_assets, a, b = swaps[index]
            outputs, sources = np.arange(layout.modes), np.arange(layout.sources)
            (outputs if is_of_assets else sources)[[a, b]] = b, a
            yield best.order[outputs], self._starts.rerouted(best.descent.point, outputs, sources)

    def _relabelled(self, best: Placement) -> Iterator[tuple[np.ndarray, Floats]]:
        """Swaps of two assets, in the order of the cost that one linear refit would leave."""
        settings, (rows, columns) = best.descent.point, couples(self._problem.modes)
        chosen = self._rng.permutation(len(rows))[:_MOST_SWAPS_RANKED]
        a, b, each = rows[chosen], columns[chosen], np.arange(len(chosen))
        orders = np.tile(best.order, (len(chosen), 1))
        orders[each, a], orders[each, b] = best.order[b], best.order[a]
        trial = CorrelationTrial(self._chip.aligned(settings), self._problem.target)
        jacobian = trial.jacobian()[(self._bounds[0] < settings) & (settings < self._bounds[1])]
        wanted = self._problem.target[orders[:, rows], orders[:, columns]]
        residuals = trial.correlation[rows, columns] - wanted
        pulls = jacobian @ residuals.T
        damped = jacobian @ jacobian.T + _SWAP_DAMPING * np.eye(len(jacobian))
        left = np.vecdot(residuals, residuals) - (pulls * np.linalg.solve(damped, pulls)).sum(
            axis=0
        )
        yield from ((order, settings) for order in orders[np.argsort(left)])

    def _descend(
        self, order: np.ndarray, start: Floats, steps: int, damping: float = FIRST_DAMPING
    ) -> Placement:
        target = self._problem.target[np.ix_(order, order)]
        descent = (levenberg_marquardt if self._has_jacobian else quasi_newton)(
            lambda settings: CorrelationTrial(self._chip.aligned(settings), target),
            self._within_bounds(start),
            self._bounds,
            steps,
            damping,
            self._enough,
            self._advance,
        )
        least = self.trace[-1] if self.trace else np.inf
        self.trace += np.minimum(descent.costs[1:] or descent.costs, least).tolist()
        return Placement(order, descent)

    def _within_bounds(self, start: Floats) -> Floats:
        """The same circuit as near to the box as its symmetries take it."""
        layout, problem = self._chip.layout, self._problem
        squeezing, alignment, angles = self._chip.split(start)
        if not problem.allows_every_mesh:
            lowest = np.mean(problem.angle_bounds) - np.pi / 2
            angles, signs = fold_angles(angles, layout.modes, lowest, self._chip.device.depth)
            alignment = alignment * signs[layout.first] * signs[layout.last]
        is_signed = self._chip.split(self._bounds[0])[1] > 0
        sign = np.where(is_signed & (alignment < 0), -1, 1)
        return np.concatenate([squeezing * sign, alignment * sign, angles]).clip(*self._bounds)
