"""The market portfolio's tails, brought to the data's at the least cost in likelihood.

The joint likelihood hardly weighs the one direction that a portfolio lies in, and leaves its
expected shortfall several percent off. So the source that carries most of the portfolio is set
again, with the means of the portfolio's tails as further observations.
"""

import numpy as np

from qpg_cli.families.driven.fitting.priors import Parameters
from qpg_cli.families.driven.fitting.search import Posterior
from qpg_cli.families.driven.modulated_sources import ModulatedSources
from qpg_cli.optics import Complexes, Floats

# Each tail's side, its share of the rows, and the relative error allowed to its mean.
_SIDES, _TAILS, _TOLERANCES = np.transpose(
    [(-1, 0.01, 0.012), (-1, 0.025, 0.008), (-1, 0.05, 0.05), (1, 0.025, 0.08)]
)
# Fewer rows than this say less, and are followed less.
_FULL_SAMPLE = 1200
# A larger gap is beyond one source, as when a device has too little squeezing.
_LARGEST_GAP, _FARTHEST_MOVE = 0.12, 1.5
_STEPS, _CURVATURE_STEP, _SLOPE_STEP = 8, 0.2, 0.01
# The midpoint rule on these is exact for outcomes within 2π/spacing = 42 deviations.
_SPACING = 0.15
_FREQUENCIES = _SPACING * (np.arange(80) + 0.5)
_THRESHOLDS = np.arange(0.2, 4.5, 0.01)
_SHIFTS = np.exp(-1j * np.outer(_THRESHOLDS, _FREQUENCIES))


def with_portfolio_tails(
    posterior: Posterior, point: Parameters, loadings: Floats, outcomes: Floats
) -> Parameters:
    """The portfolio has the `loadings` on sources of unit variance, and the centred `outcomes`."""
    spread, lead = np.linalg.norm(loadings), int(np.abs(loadings).argmax())
    loadings, wanted = loadings / spread, _sample_tail_means(outcomes / spread)

    def moved(step: Floats) -> Parameters:
        own = point.own.copy()
        own[:, lead] += step
        return point._replace(own=own)

    sources = posterior.settings.sources(point)
    if not isinstance(sources, ModulatedSources) or not wanted.all():
        return point
    rest = np.exp(sources.log_probabilities)[:, None] + 0j * _FREQUENCIES
    for mode in np.delete(np.arange(sources.modes), lead).tolist():
        rest *= _characteristic(sources, mode, loadings[mode])

    def tails(step: Floats) -> Floats:
        tried = posterior.settings.sources(moved(step))
        assert isinstance(tried, ModulatedSources)
        whole = np.einsum("kt,kt->t", rest, _characteristic(tried, lead, loadings[lead]))
        return np.log(_tail_means(whole)) - np.log(loadings @ tried.correlation @ loadings) / 2

    axes = np.eye(len(point.own))
    step, reached = np.zeros(len(axes)), tails(0 * axes[0])
    goal = reached + (np.log(wanted) - reached).clip(-_LARGEST_GAP, _LARGEST_GAP)
    steps = _CURVATURE_STEP * np.vstack([step, axes])
    slopes = np.array([posterior.evaluate(moved(each))[2].own[:, lead] for each in steps])
    curvature = (slopes[1:] - slopes[0]) / _CURVATURE_STEP
    sizes, directions = np.linalg.eigh((curvature + curvature.T) / 2)
    curvature = (directions * np.maximum(np.abs(sizes), 1)) @ directions.T
    trust = (_TOLERANCES * max(1, _FULL_SAMPLE / len(outcomes))) ** -2

    def cost(step: Floats, reached: Floats) -> float:
        return float(step @ curvature @ step + trust @ (goal - reached) ** 2)

    for _ in range(_STEPS):  # of Gauss and Newton
        rates = (
            np.array([tails(step + _SLOPE_STEP * axis) - reached for axis in axes]) / _SLOPE_STEP
        )
        pull = rates @ (trust * (goal - reached)) - curvature @ step
        leap = np.linalg.solve(curvature + (rates * trust) @ rates.T, pull)
        trials = [(step + share * leap).clip(-_FARTHEST_MOVE, _FARTHEST_MOVE) for share in (1, 0.4)]
        best = min(((trial, tails(trial)) for trial in trials), key=lambda tried: cost(*tried))
        if cost(*best) >= cost(step, reached):
            break
        step, reached = best
    return moved(step)


def _characteristic(sources: ModulatedSources, mode: int, loading: float) -> Complexes:
    """Of the standardised source times its loading, shape (levels, frequencies)."""
    weights, means, variances = sources.given_level
    frequencies = _FREQUENCIES * loading / np.sqrt(sources.variances[mode])
    angles = np.multiply.outer(means[mode] - sources.means[mode], frequencies, dtype=np.float32)
    sizes = np.exp(np.multiply.outer(variances[mode], -(frequencies**2) / 2).clip(-50))
    return weights @ (sizes * np.cos(angles)) + 1j * (weights @ (sizes * np.sin(angles)))


def _tail_means(characteristic: Complexes) -> Floats:
    """The mean size of each tail of a centred X, from E[exp(itX)].

    Each is the least value of c + E[(±X − c)₊]/tail, and E|Z| = (2/π)∫(1 − Re E[exp(itZ)])/t² dt.
    """
    signed = characteristic[:, None]
    signed = (signed.real + 1j * _SIDES * signed.imag) / _FREQUENCIES[:, None] ** 2
    distances = np.pi / _SPACING - 2 * _SPACING / np.pi * (_SHIFTS @ signed).real
    thresholds = _THRESHOLDS[:, None]
    return (thresholds + (distances - thresholds) / (2 * _TAILS)).min(axis=0).clip(1e-3)


def _sample_tail_means(outcomes: Floats) -> Floats:
    ordered, sizes = np.sort(np.outer(_SIDES, outcomes))[:, ::-1], _TAILS[:, None] * len(outcomes)
    return np.vecdot(ordered, (sizes - np.arange(len(outcomes))).clip(0, 1) / sizes).clip(0)
