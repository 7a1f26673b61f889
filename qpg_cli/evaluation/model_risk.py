"""What a model says about risk, whatever rows it is then scored on.

A normal or a t, and so a Gaussian circuit, has exact figures for single assets. The rest come from
batches of samples, whose scatter gives the standard errors.
"""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from qpg_cli import progress
from qpg_cli.evaluation.fourier import even_levels, has_characteristic
from qpg_cli.evaluation.fourier_risk import fourier_figures
from qpg_cli.evaluation.statistics import (
    ScoringSetup,
    Statistics,
    joint_statistics,
    risk_statistics,
    sample_statistics,
)
from qpg_cli.model import Model
from qpg_cli.optics import Floats
from qpg_cli.optics.circuit import NoSampler
from qpg_cli.risk.baselines import Elliptical
from qpg_cli.risk.shortfall import LEVELS, TailRisk, outcomes, tail_risk

_BATCHES = 10
# A budget of values, and the fewest and most shots that it may buy.
_ELLIPTICAL_EFFORT = (2 * 10**6, 20_000, 200_000)
_SAMPLED_EFFORT = (5 * 10**6, 100_000, 500_000)
_FEWEST_SLOW_SHOTS = 10_000
_GAP_VALUES = 10**6
_PLOTTED_SHOTS = 20_000
_QUADRATURE_NODES = 96


@dataclass(frozen=True, eq=False)
class ModelRisk:
    """`errors` are the figures' standard errors, and `gaps` is as in `ScoringSetup.gaps`.

    `plotted` holds samples in the form of `plotted_columns`. With no `shots` it holds evenly
    spaced quantiles, which say nothing of pairs, or else nothing.
    """

    figures: Statistics
    errors: Statistics
    shots: int
    gaps: Floats
    plotted: Floats


def plotted_columns(rows: Floats, scoring: ScoringSetup, shown: Sequence[int]) -> Floats:
    """Shape (1 + len(shown), rows): the gains of the portfolio and of those assets."""
    each = outcomes(rows[:, shown], scoring.are_log_returns)
    return np.vstack([scoring.portfolio(rows), each.T])


def circuit_risk(model: Model, scoring: ScoringSetup, shown: Sequence[int], seed: int) -> ModelRisk:
    if model.circuit.is_gaussian:
        factor = model.scale[:, None] * np.linalg.cholesky(model.circuit.covariance())
        return elliptical_risk(Elliptical(model.mean, factor), scoring, shown, seed)
    size = _batch_size(len(model.assets), *_SAMPLED_EFFORT)
    try:
        affordable = model.circuit.sampler().affordable_shots
    except NoSampler:
        invertible = has_characteristic(model.circuit)
        return _inverted(model, scoring, shown) if invertible else _unknown(scoring, shown)
    size = min(size, _batch_size(1, affordable, _FEWEST_SLOW_SHOTS, _SAMPLED_EFFORT[2]))
    blocks = model.sample_blocks(_BATCHES * size, np.random.default_rng([seed, 2]))
    return _averaged(
        _in_batches(blocks, size), lambda rows: sample_statistics(rows, scoring), scoring, shown
    )


def elliptical_risk(
    model: Elliptical, scoring: ScoringSetup, shown: Sequence[int], seed: int
) -> ModelRisk:
    assets, rng = len(model.location), np.random.default_rng([seed, 2])
    half = _batch_size(assets, *_ELLIPTICAL_EFFORT) // 2
    each = _exact_risk(model, model.location, model.widths, scoring.are_log_returns)
    control, exact = _control(model, scoring)
    shapes = {
        "skewness": np.full(1 + assets, 0 if model.degrees > 3 else math.nan),
        "excess_kurtosis": np.full(1 + assets, model.excess_kurtosis),
    }

    def batches() -> Iterator[Floats]:
        for _ in range(_BATCHES):
            deviations = model.deviations(half, rng)
            yield model.location + np.vstack([deviations, -deviations])

    def figures(rows: Floats) -> Statistics:
        drawn = np.array(tail_risk(np.column_stack([scoring.portfolio(rows), control(rows)])))
        risk = TailRisk(*np.concatenate([exact - np.diff(drawn), each], axis=-1))
        return risk_statistics(risk) | shapes | joint_statistics(rows, scoring)

    return _averaged(batches(), figures, scoring, shown)


def _inverted(model: Model, scoring: ScoringSetup, shown: Sequence[int]) -> ModelRisk:
    found, levels = fourier_figures(model, scoring), even_levels(_PLOTTED_SHOTS)
    plotted = [found.distributions[index + 1].quantiles(levels) for index in (-1, *shown)]
    return ModelRisk(found.figures, found.errors, 0, found.gaps, np.array(plotted))


def _unknown(scoring: ScoringSetup, shown: Sequence[int]) -> ModelRisk:
    figures = sample_statistics(np.tile(scoring.moments.mean, (2, 1)), scoring)
    figures = {name: np.full_like(values, np.nan) for name, values in figures.items()}
    gaps = np.full(scoring.pairs.shape, np.nan)
    return ModelRisk(figures, figures, 0, gaps, np.empty((1 + len(shown), 0)))


def _control(model: Elliptical, scoring: ScoringSetup) -> tuple[Callable[[Floats], Floats], Floats]:
    """A stand-in for the portfolio, with nearly the same sampling error, and its exact figures.

    It is the weighted sum of the rows; as a simple return where that bounds the portfolio's loss.
    """
    is_long = scoring.are_log_returns and bool(scoring.weights.min() >= 0)
    size = scoring.weights.sum() if is_long else 1
    shares = scoring.weights[None] / size
    width = np.hypot.reduce(shares @ model.factor, axis=1, initial=0)
    exact = size * _exact_risk(model, shares @ model.location, width, is_long)
    return lambda rows: size * outcomes(rows @ shares[0], is_long), exact


def _exact_risk(model: Elliptical, centres: Floats, widths: Floats, of_logs: bool) -> Floats:
    """Shape (2, levels, columns): VaR, then the mean of VaR over all higher levels."""
    tails = 1 - np.array(LEVELS)[:, None]
    nodes, node_weights = np.polynomial.legendre.leggauss(_QUADRATURE_NODES)
    # Substituting p = tail·u^power tames the quantile function's pole at 0.
    power, u = 4 / (1 - 1 / model.degrees), (nodes + 1) / 2
    quantiles = model.standard_quantiles(tails * np.append(1, u**power))
    losses = -outcomes(centres + quantiles[..., None] * widths, of_logs)
    return np.array([losses[:, 0], (node_weights * power * u ** (power - 1) / 2) @ losses[:, 1:]])


def _batch_size(assets: int, values: int, fewest: int, most: int) -> int:
    """A multiple of 200, so that each tail holds a whole number of samples."""
    return int(np.clip(values // assets, fewest, most)) // (200 * _BATCHES) * 200


def _in_batches(blocks: Iterable[Floats], size: int) -> Iterator[Floats]:
    waiting: list[Floats] = []
    for block in blocks:
        waiting.append(block)
        if sum(map(len, waiting)) >= size:
            rows = np.concatenate(waiting)
            *whole, rest = np.split(rows, range(size, len(rows) + 1, size))
            waiting = [rest]
            yield from whole


def _averaged(
    batches: Iterable[Floats],
    figures: Callable[[Floats], Statistics],
    scoring: ScoringSetup,
    shown: Sequence[int],
) -> ModelRisk:
    found, gaps, plotted, shots = [], [], [], 0
    gap_shots = _GAP_VALUES // max(1, scoring.pairs.shape[1])
    # A t with very few degrees can overflow exp, and figures that are infinite have no scatter.
    with np.errstate(over="ignore", invalid="ignore"):
        with progress.task("Measuring a model's risk", _BATCHES) as advance:
            for rows in batches:
                found.append(figures(rows))
                gaps.append(scoring.gaps(rows[:gap_shots]))
                plotted.append(plotted_columns(rows[:_PLOTTED_SHOTS], scoring, shown))
                shots += len(rows)
                advance(1)
        stacked = {name: np.array([batch[name] for batch in found]) for name in found[0]}
        means = {name: values.mean(axis=0) for name, values in stacked.items()}
        errors = {
            name: np.hypot.reduce(values - means[name]) / math.sqrt(_BATCHES * (_BATCHES - 1))
            for name, values in stacked.items()
        }
    return ModelRisk(means, errors, shots, np.mean(gaps, axis=0), np.hstack(plotted))
