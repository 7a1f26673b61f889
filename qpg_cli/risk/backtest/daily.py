"""A model's risk forecast for each of a series of rows, from the rows before it.

On a day when an asset has no return, it is left out of both the loss and the forecast.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from qpg_cli import progress
from qpg_cli.model import Model
from qpg_cli.optics import Floats
from qpg_cli.risk.shortfall import LEVELS, outcomes, tail_risk

# With these, sampling moves a 99% VaR by about 1.5%. Wide portfolios take fewer.
SHOTS, _FEWEST_SHOTS, _MOST_VALUES = 50_000, 20_000, 2 * 10**6
# Scenarios are ranked by their log returns, and only this share of them is worked out exactly.
_WORST_SHARE = 0.1
_DENSITY_SHOTS = 2000
_KERNEL_DEGREES = 4


class DailyRisk(NamedTuple):
    """`var` and `es` have a row for each of `LEVELS`. `log_score` is that of the day's loss."""

    var: Floats
    es: Floats
    log_score: Floats

    @classmethod
    def of(cls, days: list["DailyRisk"]) -> "DailyRisk":
        return cls(*(np.stack(part, axis=-1) for part in zip(*days, strict=True)))


def portfolio_losses(rows: Floats, are_log_returns: bool, weights: Floats) -> Floats:
    """NaN on a day when nothing that is held was observed."""
    losses = -np.nansum(outcomes(rows, are_log_returns) * weights, axis=1)
    return np.where(np.isnan(rows[:, weights != 0]).all(axis=1), np.nan, losses)


def scenario_risk(gains: Floats, loss: float) -> DailyRisk:
    """One day's forecast, given by equally likely scenarios."""
    return DailyRisk(*tail_risk(gains), _log_score(gains, loss))


def daily_risk(
    model: Model, rows: Floats, weights: Floats, rng: np.random.Generator, shots: int = SHOTS
) -> DailyRisk:
    """`rows` follow the model's last row. Without memory, every day has the same forecast."""
    shots = min(shots, max(_MOST_VALUES // len(weights), _FEWEST_SHOTS))
    losses = portfolio_losses(rows, model.is_of_returns, weights)
    held = np.where(np.isnan(rows), 0, weights)
    forecasts = _remembering if model.memory else _constant
    days = []
    with progress.task("Forecasting each day", len(rows)) as advance:
        for day in forecasts(model, rows, held, losses, shots, rng):
            days.append(day)
            advance(1)
    return DailyRisk.of(days)


def _constant(
    model: Model, rows: Floats, held: Floats, losses: Floats, shots: int, rng: np.random.Generator
) -> Iterator[DailyRisk]:
    scenarios = outcomes(model.sample(shots, rng), model.is_of_returns)
    for day, (weights, loss) in enumerate(zip(held, losses, strict=True)):
        if not day or (weights != held[day - 1]).any():
            gains = scenarios @ weights
            risk = tail_risk(gains)
        yield DailyRisk(*risk, _log_score(gains[:_DENSITY_SHOTS], loss))


def _remembering(
    model: Model, rows: Floats, held: Floats, losses: Floats, shots: int, rng: np.random.Generator
) -> Iterator[DailyRisk]:
    """Every day maps the same innovations, so a VaR moves only when the memory does."""
    assert model.memory
    innovations = model.memory.draw_innovations(shots, rng).astype(np.float32)
    worst = int(np.ceil(shots * _WORST_SHARE))
    levels = (1 - (1 - np.array(LEVELS)) * shots / worst).tolist()
    means = model.memory.mean

    def gains(chosen: np.ndarray, matrix: Floats, weights: Floats) -> Floats:
        assets = np.flatnonzero(weights)
        moves = chosen @ matrix[assets].T + means[assets]
        return outcomes(moves, model.is_of_returns) @ weights[assets]

    for matrix, weights, loss in zip(model.memory.maps(rows), held, losses, strict=True):
        exposure = weights @ matrix
        linear = innovations @ (exposure / (np.abs(exposure).max() or 1)).astype(np.float32)
        chosen = innovations[np.argpartition(linear, worst - 1)[:worst]]
        risk = tail_risk(gains(chosen, matrix, weights), levels)
        usual = gains(innovations[:_DENSITY_SHOTS], matrix, weights)
        yield DailyRisk(*risk, _log_score(usual, loss))


def _log_score(gains: Floats, loss: float) -> Floats:
    """The log density of the loss, by a kernel whose heavy tails keep it finite beyond them all.

    Scenarios are all that the models have in common, so all are scored this way.
    """
    degrees = _KERNEL_DEGREES
    width = 0.75 * np.abs(gains - gains.mean()).mean() * len(gains) ** -0.2
    if not width > 0:
        return np.array(np.nan)
    peak = 3 / 8  # of Student's t with 4 degrees
    spans = 1 + np.square(np.asarray(gains, float) + loss) / (float(width) ** 2 * degrees)
    nearest, power = spans.min(), -(degrees + 1) / 2  # taken out, so that the sum cannot underflow
    return np.log(peak * ((spans / nearest) ** power).mean() / width) + power * np.log(nearest)
