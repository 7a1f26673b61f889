"""Descents on a sum of squares within a box: Levenberg-Marquardt, and L-BFGS-B for wide chips.

Mesh angles are badly conditioned, so curvature pays wherever it can be afforded. SciPy's bounded
least squares takes an SVD a step, and cannot pair an exact gradient with a near Jacobian.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from scipy.linalg.lapack import dpotrf, dpotrs
from scipy.optimize import Bounds, minimize

from qpg_cli.optics import Floats

FIRST_DAMPING = 0.1
_LEAST_DAMPING = 1e-13
_MOST_REJECTIONS = 10
# The descent has stalled when this many steps together gain less than this share of the cost.
_STALLED_STEPS, _STALLED_GAIN = 5, 5e-4
# L-BFGS-B remembers this many steps.
_MEMORY = 20


class Trial(Protocol):
    """A sum of squares at one point."""

    @property
    def cost(self) -> float: ...

    def gradient(self) -> Floats: ...

    def curvature(self) -> Floats:
        """JᵀJ, which is about half the Hessian."""


@dataclass(frozen=True, eq=False)
class Descent:
    """Where a descent ended. `costs` starts with the first point's and has one more a step."""

    point: Floats
    costs: list[float]
    damping: float

    @property
    def cost(self) -> float:
        return self.costs[-1]


def levenberg_marquardt(
    trial_at: Callable[[Floats], Trial],
    start: Floats,
    bounds: tuple[Floats, Floats],
    steps: int,
    damping: float = FIRST_DAMPING,
    enough: float = 0.0,
    on_step: Callable[[float], None] = lambda _: None,
) -> Descent:
    """At most `steps` steps, ending early at a cost of `enough` or when they gain nothing."""
    lower, upper = bounds
    point = start.clip(lower, upper)
    trial = trial_at(point)
    costs = [trial.cost]
    while len(costs) <= steps and trial.cost > enough and not _has_stalled(costs):
        gradient, curvature = trial.gradient() / 2, trial.curvature()
        free = np.where(gradient > 0, point > lower, point < upper)
        on_step(1)
        for rejections in range(_MOST_REJECTIONS * free.any()):
            moved = (point - _damped_step(curvature, gradient, damping, free)).clip(lower, upper)
            if (following := trial_at(moved)).cost < trial.cost:
                break
            damping *= 2 ** (rejections + 1)
        else:
            break
        step = moved - point
        promised = -step @ (2 * gradient + curvature @ step)
        kept = (trial.cost - following.cost) / max(promised, trial.cost - following.cost)
        damping = max(damping * max(1 / 3, 1 - (2 * kept - 1) ** 3), _LEAST_DAMPING)  # Nielsen's
        point, trial = moved, following
        costs.append(trial.cost)
    return Descent(point, costs, damping)


def _damped_step(curvature: Floats, gradient: Floats, damping: float, free: np.ndarray) -> Floats:
    damped = curvature.copy()
    damped[~free] = damped[:, ~free] = 0
    damped.flat[:: len(damped) + 1] += damping
    factor, failed = dpotrf(damped.T, lower=True, clean=False, overwrite_a=True)
    # No step is a rejected one, which raises the damping.
    return 0 * gradient if failed else dpotrs(factor, gradient * free, lower=True)[0]


def _has_stalled(costs: list[float]) -> bool:
    earlier = costs[-1 - _STALLED_STEPS] if len(costs) > _STALLED_STEPS else np.inf
    return earlier - costs[-1] < _STALLED_GAIN * costs[-1]


def quasi_newton(
    trial_at: Callable[[Floats], Trial],
    start: Floats,
    bounds: tuple[Floats, Floats],
    steps: int,
    damping: float = FIRST_DAMPING,
    enough: float = 0.0,
    on_step: Callable[[float], None] = lambda _: None,
) -> Descent:
    """The same from gradients alone, which cost O(N²) a mesh column."""
    costs: list[float] = []

    def cost_and_gradient(point: Floats) -> tuple[float, Floats]:
        trial = trial_at(point)
        costs.append(min([trial.cost, *costs[-1:]]))
        on_step(1)
        # SciPy's tolerance is absolute below a cost of 1, and so relative on the logarithm.
        cost = max(trial.cost, enough)
        return np.log(cost), trial.gradient() * ((trial.cost > enough) / cost)

    options = {"maxfun": steps, "maxiter": steps, "maxcor": _MEMORY, "ftol": 1e-8, "gtol": 0}
    found = minimize(
        cost_and_gradient,
        start,
        jac=True,
        method="L-BFGS-B",
        bounds=Bounds(*bounds),
        options=options,
    )
    return Descent(found.x, [*costs, trial_at(found.x).cost], damping)
