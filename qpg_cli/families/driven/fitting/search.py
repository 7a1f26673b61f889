"""The sources, and the rotation Q, that make the rows most likely under the priors."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import OptimizeResult, minimize

from qpg_cli import progress
from qpg_cli.families.driven.fitting.design import Design, Settings
from qpg_cli.families.driven.fitting.directions import Start, volatility_groups
from qpg_cli.families.driven.fitting.likelihood import Likelihood
from qpg_cli.families.driven.fitting.priors import Parameters, Prior
from qpg_cli.optics import Floats

CONVERGED = "no further gain"
_MOST_STEPS = 150
# The search ends when this many steps gain less than this many nats a row, times N^1.5. Held-out
# likelihood has stopped rising by then.
_PATIENCE, _TOLERANCE = 5, 5e-6


@dataclass(frozen=True, eq=False)
class Estimate:
    """`losses` are minus the gain over a normal, in nats a row, at each evaluation."""

    point: Parameters
    losses: Floats
    stopped_by: str


class Posterior:
    def __init__(self, start: Start, design: Design) -> None:
        self._rows, self._pairs = start.rows, np.triu_indices(len(start.mixing), 1)
        self._normal = -(start.rows[~start.is_hidden] ** 2 + np.log(2 * np.pi)).sum() / 2
        narrow, wide = design.widths
        self._likelihood = Likelihood(narrow.min(), wide.max(), design.unit.min(), start.is_hidden)
        self.settings = Settings(design, volatility_groups(start.rows))
        self.prior = Prior(start.unmixing)

    def maximise(self) -> Estimate:
        count, modes = self._rows.shape
        unit, losses = self.prior.step_units(count), []
        reached: list[float] = []

        def loss(scaled: Floats) -> tuple[float, Floats]:
            gain, penalty, gradient = self.evaluate(self.prior.precision.like(scaled * unit))
            losses.append(-gain / count)
            return (penalty - gain) / count, gradient.flat() * unit / count

        def has_stalled() -> bool:
            recent = reached[-1 - _PATIENCE :]
            return len(recent) > _PATIENCE and recent[0] - recent[-1] < _TOLERANCE * modes**1.5

        def after_step(intermediate_result: OptimizeResult) -> None:
            advance(1)
            reached.append(intermediate_result.fun)
            if has_stalled():
                raise StopIteration

        with progress.task("Raising the likelihood") as advance:
            options = {"maxiter": _MOST_STEPS, "maxcor": 20, "ftol": _TOLERANCE / 50}
            found = minimize(
                loss, 0 * unit, jac=True, method="L-BFGS-B", callback=after_step, options=options
            )
        stopped_by = "the limit on steps" if found.status == 1 else "a failed line search"
        stopped_by = CONVERGED if found.success or has_stalled() else stopped_by
        return Estimate(self.prior.precision.like(found.x * unit), np.array(losses), stopped_by)

    def evaluate(self, point: Parameters) -> tuple[float, float, Parameters]:
        """The rows' total gain over a normal, the priors' penalty, and ∇(penalty − gain)."""
        sources, rotation = self.settings.sources(point), self.rotation(point)
        total, slopes = self._likelihood(sources, self._rows @ rotation)
        resolvent = (rotation.T + np.eye(len(rotation))) / 2
        by_skew = resolvent @ (self._rows.T @ slopes.by_rows) @ resolvent
        by_gain = self.settings.gradient(point, sources, slopes)
        by_gain = by_gain._replace(turns=(by_skew - by_skew.T)[self._pairs])
        penalty, by_penalty = self.prior.penalty(point)
        return total - self._normal, penalty, point.like(by_penalty.flat() - by_gain.flat())

    def rotation(self, point: Parameters) -> Floats:
        """Cayley's Q = 2·(I − K/2)⁻¹ − I, for the skew matrix K of the turns."""
        identity = np.eye(self._rows.shape[1])
        half = np.zeros_like(identity)
        half[self._pairs] = point.turns / 2
        return 2 * np.linalg.inv(identity - half + half.T) - identity
