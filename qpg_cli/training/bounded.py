"""The best fit when the bounds or a singular target rule out the direct solution.

The sources and the eigenvectors are optimised together, the latter as a matrix: mesh angles are
too badly conditioned for this.
"""

from functools import partial
from itertools import cycle, islice
from typing import NamedTuple

import numpy as np

from qpg_cli import progress
from qpg_cli.optics import Floats
from qpg_cli.optics.circuit import after_loss, correlation_of
from qpg_cli.optics.sources import exact_response
from qpg_cli.training.losses import MeanSquaredError, lossless_covariance_gradient
from qpg_cli.training.problem import Problem
from qpg_cli.training.spectrum import Design, Spectrum, supplied
from qpg_cli.training.threads import threads_for

_STEPS_PER_ROUND = 50
_STEPS_PER_TRIAL = 160
_LEAST_GAIN_PER_ROUND = 1e-4
_NEGLIGIBLE_MSE = 1e-10
_ROUNDING_MSE = 1e-26


class Descent(NamedTuple):
    """`trace` is MSE_full at every evaluation, and ends with the design's."""

    design: Design
    trace: list[float]
    stopped_by: str


def default_steps(modes: int) -> int:
    """A step costs O(N³), so wide circuits get fewer."""
    return int(np.clip(1e10 / modes**3, 20, 2000))


def best_design(problem: Problem, spectrum: Spectrum, steps: int) -> Descent:
    """The design after at most `steps` L-BFGS-B steps.

    Pairs have local optima, so where `steps` is ample, several starts get a trial round first.
    """
    trials = steps // _STEPS_PER_TRIAL if problem.layout.pairs else 0
    total = steps + trials * _STEPS_PER_ROUND
    # No fit of a singular target is exact, so there the last digits are not worth their cost.
    negligible = _NEGLIGIBLE_MSE if spectrum.is_singular else 0
    with threads_for(problem.modes), progress.task("Fitting within the bounds", total) as advance:
        starts = _starts(problem, spectrum, trials)
        trial_steps = _STEPS_PER_ROUND if trials else 0
        tried = (_descend(problem, start, trial_steps, advance, negligible) for start in starts)
        trial = min(tried, key=lambda trial: trial.trace[-1])
        last = _descend(problem, trial.design, steps, advance, negligible)
    return last._replace(trace=trial.trace + last.trace[1:])


def _starts(problem: Problem, spectrum: Spectrum, trials: int) -> list[Design]:
    """The target's eigenvectors with its spectrum clipped to the bounds: the best scale for each
    arrangement, then seeded random sources on those eigenvectors."""
    lowest, most = problem.squeezing_bounds
    scales = np.exp(np.linspace(-np.log(problem.modes) - 1, 2 * most, 24))
    starts = [
        min((arranged.design(scale, most) for scale in scales), key=partial(_mse, problem))
        for arranged in (spectrum.rearrangements() if trials else [spectrum])
    ]
    rng = np.random.default_rng(0)
    for start in list(islice(cycle(starts), max(trials - len(starts), 0))):
        squeezing = rng.uniform(lowest, most, len(start.squeezing))
        starts.append(Design(squeezing, start.alignment, start.vectors))
    return starts


def _descend(
    problem: Problem, design: Design, steps: int, advance: progress.Advance, negligible: float
) -> Descent:
    """Rounds of L-BFGS-B, each in fresh coordinates."""
    from scipy.optimize import Bounds, minimize  # late: an exact fit does not need it

    best = _mse(problem, design)
    trace = [best]

    def scaled_objective(point: Floats) -> tuple[float, Floats]:
        value, gradient = chart.mse_and_gradient(point)
        trace.append(value)
        return value / best, gradient / best

    for done in range(0, steps, _STEPS_PER_ROUND):
        if best < _ROUNDING_MSE:
            break
        least_gain = max(_LEAST_GAIN_PER_ROUND, negligible / best)
        chart = _Chart(problem, design, np.sqrt(best) * problem.modes)
        result = minimize(
            scaled_objective,
            chart.origin,
            jac=True,
            method="L-BFGS-B",
            bounds=Bounds(*chart.bounds.T),
            callback=lambda _: advance(1),
            options={
                "maxiter": min(_STEPS_PER_ROUND, steps - done),
                "ftol": least_gain / _STEPS_PER_ROUND / 10,
                "gtol": 0,
            },
        )
        design = chart.design(result.x)
        previous, best = best, _mse(problem, design)
        trace.append(best)
        if best > previous * (1 - least_gain):
            return Descent(design, trace, "no further gain")
    return Descent(design, trace, "exact fit" if best < _ROUNDING_MSE else "step limit")


def _covariance(problem: Problem, design: Design) -> tuple[Floats, Floats]:
    """The covariance after loss, and its eigenvalues before."""
    moments = exact_response(problem.layout, problem.kappa)(design.squeezing)
    modulation = np.abs(moments.coherence) * design.alignment
    values = supplied(problem.layout, moments.variance, modulation)
    lossless = (design.vectors * values) @ design.vectors.T
    return after_loss(lossless, problem.transmission), values


def _mse(problem: Problem, design: Design) -> float:
    return MeanSquaredError(problem.target).value(correlation_of(_covariance(problem, design)[0]))


class _Chart:
    """Coordinates around a design: its squeezing, its alignments and a Cayley rotation.

    Each is scaled so that a unit step moves the correlation matrix by about `unit`.
    """

    def __init__(self, problem: Problem, centre: Design, unit: float) -> None:
        self.centre, self._problem, self._layout = centre, problem, problem.layout
        self._response = exact_response(problem.layout, problem.kappa)
        self._loss = MeanSquaredError(problem.target)
        self._upper = np.triu(np.ones((problem.modes, problem.modes), bool), 1)
        moments = self._response(centre.squeezing)
        reach = np.abs(moments.coherence)
        values = supplied(self._layout, moments.variance, reach * centre.alignment)
        gaps = np.abs(np.subtract.outer(values, values))[self._upper]
        effect = np.concatenate([2 * moments.variance, reach, gaps]) / values.mean()
        self._step = unit / (effect + 0.1)
        self._start = np.concatenate([centre.squeezing, centre.alignment, np.zeros(len(gaps))])
        self.origin = np.zeros(len(self._start))

    def _limits(self) -> Floats:
        limits = [self._problem.squeezing_bounds, (-1, 1), (-np.inf, np.inf)]
        sources = self._layout.sources
        return np.repeat(limits, [sources, sources, len(self._start) - 2 * sources], axis=0)

    @property
    def bounds(self) -> Floats:
        return (self._limits() - self._start[:, None]) / self._step[:, None]

    def _unpack(self, point: Floats) -> tuple[Design, Floats]:
        sources, identity = self._layout.sources, np.eye(self._layout.modes)
        squeezing, alignment, turns = np.split(
            self._start + point * self._step, [sources, 2 * sources]
        )
        inverse: Floats = identity
        vectors = self.centre.vectors
        if turns.any():
            generator = np.zeros_like(identity)
            generator[self._upper] = turns / 2
            inverse = np.linalg.inv(identity - generator + generator.T).astype(float, copy=False)
            vectors = vectors @ (2 * inverse - identity)
        squeezing = np.clip(squeezing, *self._problem.squeezing_bounds)
        return Design(squeezing, np.clip(alignment, -1, 1), vectors), inverse

    def design(self, point: Floats) -> Design:
        return self._unpack(point)[0]

    def mse_and_gradient(self, point: Floats) -> tuple[float, Floats]:
        layout = self._layout
        design, inverse = self._unpack(point)
        covariance, values = _covariance(self._problem, design)
        correlation = correlation_of(covariance)
        value, by_correlation = self._loss.value_and_gradient(correlation)
        by_covariance = lossless_covariance_gradient(
            by_correlation, covariance, correlation, self._problem.transmission
        )
        pulled = by_covariance @ design.vectors
        by_value = np.vecdot(design.vectors.T, pulled.T)
        by_turn = (self.centre.vectors @ inverse).T @ (2 * pulled * values) @ inverse.T
        larger, smaller = by_value[layout.first] * layout.is_pair, by_value[layout.last]
        moments = self._response(design.squeezing)
        # At r = 0 the coherence has no direction but the one that it grows in.
        pointing = np.where(design.squeezing > 0, moments.coherence, moments.coherence_slope)
        direction = np.exp(1j * np.angle(pointing))
        modulation_slope = (moments.coherence_slope / direction).real * design.alignment
        gradient = [
            (larger + smaller) * moments.variance_slope + (larger - smaller) * modulation_slope,
            (larger - smaller) * np.abs(moments.coherence),
            (by_turn - by_turn.T)[self._upper],
        ]
        return value, np.concatenate(gradient) * self._step
