"""The reverse stress test: the row of highest density among those that meet the conditions.

The climb is expectation–maximisation. Each step replaces the mixture by the one normal that its
states' posterior odds give, and moves to that normal's mode inside the constraints.
"""

from contextlib import suppress

import numpy as np
from scipy.optimize import nnls

from qpg_cli.optics import Floats
from qpg_cli.optics.circuit import Circuit, NoExactForm
from qpg_cli.optics.normal_mixture import log_sum
from qpg_cli.risk.conditions.constraints import Constraints
from qpg_cli.risk.conditions.normal_form import NormalForm
from qpg_cli.risk.conditions.weighted import WeightedTrials

# A climb starts from a market-wide move, and one from a jump of each of so many sources.
_JUMPING_SOURCES, _JUMP = 6, 1e3
_STEPS, _LEVELS, _SCORED_ROWS = 100, 128, 500
# In deviations: the last step, and how far inside a range the result is kept.
_TOLERANCE, _MARGIN = 1e-5, 1e-8


def likeliest(circuit: Circuit, weighted: WeightedTrials | None, drawn: Floats) -> Floats | None:
    """As homodyne outcomes. Where the climb is not on the exact density, `drawn` rows compete."""
    peaks = []
    if weighted:
        form, constraints = weighted.form, weighted.constraints
        climbs = [_climb(form, constraints, variances) for variances in _starts(form, constraints)]
        ends = sorted((end for end in climbs if end), key=lambda end: -end[0])
        peaks = [form.outcomes(position) for _, position in ends]
        if peaks and not form.fitted:
            return peaks[0]
    with suppress(NoExactForm):
        candidates = np.vstack([*peaks, drawn[:_SCORED_ROWS]])
        return candidates[circuit.log_density(candidates).argmax()]
    return peaks[0] if peaks else None


def _starts(form: NormalForm, constraints: Constraints) -> list[Floats]:
    variance = form.moments[1]
    if form.is_normal:
        return [variance]
    reach = (constraints.slopes @ form.linear_map) ** 2 * form.variances.max(axis=(0, 1))
    ranked = np.argsort(-(reach / reach.sum(axis=1, keepdims=True)).max(axis=0))
    jumps = [np.arange(len(variance)) == entry for entry in ranked[:_JUMPING_SOURCES]]
    return [variance, *(variance * _JUMP**jump for jump in jumps)]


def _climb(
    form: NormalForm, constraints: Constraints, variance: Floats
) -> tuple[float, Floats] | None:
    """The log density of y at a peak, and that y."""
    mean = position = form.moments[0]
    levels, deviation = np.arange(len(form.log_levels)), np.sqrt(form.moments[1])
    for _ in range(_STEPS):
        if (moved := _mode(form, constraints, mean, variance, position)) is None:
            return None
        step, position = np.abs((moved - position) / deviation).max(), moved
        height, mean, variance, levels = _expectation(form, position, levels)
        if step < _TOLERANCE:
            break
    # Curved constraints were met only along their tangents.
    for _ in range(3 * bool(len(constraints.curved))):
        if (moved := _mode(form, constraints, position, variance, position)) is None:
            return None
        position = moved
    return height, position


def _expectation(
    form: NormalForm, position: Floats, levels: np.ndarray
) -> tuple[float, Floats, Floats, np.ndarray]:
    """The log density, the mean and variance of the normal, and the levels that still matter."""
    means, variances = form.means[levels], form.variances[levels]
    logs = -((position - means) ** 2 / variances + np.log(variances)) / 2
    firsts = np.flatnonzero(np.diff(form.owners, prepend=-1))
    logs = np.add.reduceat(logs, firsts, axis=2) + np.log(form.weights.T)
    sources = log_sum(logs.swapaxes(0, 1).copy())
    joint = form.log_levels[levels] + sources.sum(axis=1)
    height = float(log_sum(joint[:, None].copy())[0])
    logs += ((joint - height)[:, None] - sources)[:, None]
    precisions = np.exp(np.maximum(logs, -50))[..., form.owners] / variances
    variance = 1 / precisions.sum(axis=(0, 1))
    mean = variance * (precisions * means).sum(axis=(0, 1))
    return height, mean, variance, levels[np.argsort(-joint)[:_LEVELS]]


def _mode(
    form: NormalForm, constraints: Constraints, mean: Floats, variance: Floats, near: Floats
) -> Floats | None:
    """The normal's mode inside the constraints' tangents at `near`, by Lawson and Hanson's least
    distance programming.
    """
    outcome, deviation = form.outcomes(near), np.sqrt(variance)
    slopes = constraints.gradients(outcome) @ form.linear_map
    centre = constraints.values(outcome[None])[0] + slopes @ (mean - near)
    sizes = np.tile(np.linalg.norm(slopes * deviation, axis=1), 2)
    sides = np.vstack([slopes, -slopes]) * deviation / sizes[:, None]
    needs = np.append(constraints.lower - centre, centre - constraints.upper) / sizes
    needs += _MARGIN * np.tile(np.arange(len(centre)) >= constraints.exact, 2)
    if needs.max() <= 0:
        return mean
    system = np.column_stack([sides, needs / needs.max()])[np.isfinite(needs)].T
    target = np.append(np.zeros(len(mean)), 1)
    residual = system @ nnls(system, target, maxiter=50 * len(needs))[0] - target
    if not residual[-1] < -1e-14:
        return None
    return mean - deviation * residual[:-1] / residual[-1] * needs.max()
