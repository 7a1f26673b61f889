"""The weights of a volatility, by Fisher scoring of a Student t likelihood.

The averages do not depend on the weights, so each step is a regression. Every series has its own
weights, which are pulled towards those that all share, and these towards the typical ones.
"""

from dataclasses import replace

import numpy as np
from scipy.optimize import nnls

from qpg_cli.families.driven.memory import priors
from qpg_cli.families.driven.memory.priors import Signal, Stage
from qpg_cli.families.driven.memory.volatility import LEAST_LEVEL, Volatility
from qpg_cli.optics import Floats

_SCORING_STEPS = 6
_WIDTH_STEPS = 3
# The precision with which a series' weights are held to their sum.
_FIRM = 1e8


def fit_volatility(
    stage: Stage, moves: Floats, direction: Floats, exposure: Floats, reference: Floats | None
) -> Volatility:
    """To `moves` (M, T), which may hold NaN. `exposure` (M) scales the common terms' weights."""
    bare = _with_units(stage, moves, direction, reference)
    if not len(moves):
        return bare
    is_common = [term.signal.is_common for term in stage.terms]
    reach = np.where(np.c_[[*is_common, False]], exposure, 1.0)
    # The columns are the terms, the reference and the long-run level, each less 1.
    excess = np.zeros((len(moves), len(reach) + 1, moves.shape[1]))
    excess[:, :-2] = bare.history(bare.at_rest(), moves)[..., :-1].transpose(1, 0, 2) - 1
    if reference is None:
        reach[-1] = 0
    else:
        excess[:, -2] = bare.reference_signal(reference) - 1
    excess[:, :-1] *= reach.T[..., None]
    squares = moves**2 / bare.units[0, :, None] ** (2 / stage.power)
    return replace(bare, weights=_likeliest_weights(stage, excess, squares).T[:-1] * reach)


def _with_units(
    stage: Stage, moves: Floats, direction: Floats, reference: Floats | None
) -> Volatility:
    units = np.ones((len(Signal) + 1, len(moves)))
    units[0] = np.nanmean(np.abs(moves) ** stage.power, axis=1)
    bare = Volatility(stage, direction, units, np.zeros((len(stage.terms) + 1, len(moves))))
    signals = bare.observed_signals(moves)
    for index, signal in enumerate(Signal):
        if signal in signals and signal is not Signal.SIZE:
            is_seen = True if signal.is_common else ~np.isnan(moves)
            mean = signals[signal].mean(axis=1, where=is_seen)
            units[index] = np.where(mean > 0, mean, 1)
    if reference is not None:
        units[-1] = np.mean(reference**stage.power, axis=1)
    return bare


def _likeliest_weights(stage: Stage, excess: Floats, squares: Floats) -> Floats:
    """Shape (M, columns): not negative, and leaving `LEAST_ANCHOR` of 1 unspent."""
    series, columns, _ = excess.shape
    budget = 1 - priors.LEAST_ANCHOR
    typical, precision = _prior(stage, budget)
    pull = np.eye(columns) / priors.OWN_SPREAD**2
    weights = np.tile(typical, (series, 1))
    for _ in range(_SCORING_STEPS):
        information, target = _scoring_step(stage, excess, squares, weights)
        # Series move together, so M of them tell only as much as √M independent ones would.
        passed = pull @ np.linalg.inv(information + pull) / np.sqrt(series)
        shared = _on_budget(
            precision + (passed @ information).sum(axis=0),
            precision @ typical + np.einsum("mkl,ml->k", passed, target),
            budget,
        )
        pairs = zip(information + pull, target + pull @ shared, strict=True)
        weights = np.array([_on_budget(*pair, budget) for pair in pairs])
    return weights


def _prior(stage: Stage, budget: float) -> tuple[Floats, Floats]:
    """The typical weights and their precision."""
    in_shares = [term.in_shares for term in stage.terms] + [stage.reference]
    symmetric = [term.if_symmetric for term in stage.terms] + [stage.reference]
    typical, other = (np.r_[weights, budget - sum(weights)] for weights in (in_shares, symmetric))
    towards = (other - typical) * priors.SYMMETRY_SPREAD
    covariance = stage.spread**2 * np.eye(len(typical)) + np.outer(towards, towards)
    return typical, np.linalg.inv(covariance)


def _scoring_step(
    stage: Stage, excess: Floats, squares: Floats, weights: Floats
) -> tuple[Floats, Floats]:
    """H and g of the quadratic g·w − w·H·w/2 that matches each series' log-likelihood here."""
    is_seen, degrees = ~np.isnan(squares), stage.degrees
    count = is_seen.sum(axis=1, keepdims=True)
    powered = np.maximum(1 + (weights[:, None] @ excess)[:, 0], LEAST_LEVEL**stage.power)
    ratios = np.where(is_seen, squares, 0) / powered ** (2 / stage.power)
    # Each series' overall width is fitted too, and so leaves the slopes by their centring.
    for _ in range(_WIDTH_STEPS):
        pulls = (degrees + 1) * ratios / (degrees + ratios)
        ratios /= (pulls.sum(axis=1, keepdims=True) / count) ** (1 + 3 / degrees)
    scores = (degrees + 1) * ratios / (degrees + ratios) - is_seen
    slopes = excess * (is_seen / (stage.power * powered))[:, None]
    mean = slopes.sum(axis=2) / count
    information = slopes @ slopes.transpose(0, 2, 1)
    information -= count[..., None] * mean[..., None] * mean[:, None]
    information *= 2 * degrees / (degrees + 3)
    gradient = (slopes @ scores[..., None])[..., 0] - mean * scores.sum(axis=1, keepdims=True)
    return information, gradient + (information @ weights[..., None])[..., 0]


def _on_budget(information: Floats, target: Floats, budget: float) -> Floats:
    return non_negative_peak(information + _FIRM, target + _FIRM * budget)


def non_negative_peak(information: Floats, target: Floats) -> Floats:
    """The w ≥ 0 at which target·w − w·information·w/2 is highest."""
    root = np.linalg.cholesky(information)
    return nnls(root.T, np.linalg.solve(root, target))[0]
