"""The figures of one cell, beyond those that every training records."""

from contextlib import suppress
from typing import Any

import numpy as np

from qpg_cli.config.schema import Config
from qpg_cli.datasets.dataset import Dataset, check_observations, pearson
from qpg_cli.errors import InputError
from qpg_cli.evaluation.marginal_comparison import training_distances
from qpg_cli.model import Model
from qpg_cli.optics import Floats
from qpg_cli.optics.circuit import NoExactForm
from qpg_cli.risk.shortfall import outcomes, portfolio_risk

VAR_LEVELS = (95, 99)
# A VaR needs its samples in memory, and gains nothing from more.
_MOST_VALUES = 2 * 10**7


def cell_scores(model: Model, dataset: Dataset, config: Config, marginals: bool) -> dict[str, Any]:
    """As in `qpg evaluate`, the log-likelihood is of the held-out rows if there are any."""
    training, held_out = dataset.split(config.data.holdout)
    if training is None:
        return {}
    scores: dict[str, Any] = {}
    if marginals:
        scores |= training_distances(model, training, config)
    with suppress(NoExactForm):
        scores["log_likelihood"] = model.log_density(
            training if held_out is None else held_out
        ).mean()
        scores["log_likelihood_rows"] = "training" if held_out is None else "held_out"
    if held_out is not None:
        scores |= _forecast_scores(model, training, held_out) | _backtest(model, held_out, config)
    return {key: _plain(value) for key, value in scores.items()}


def _forecast_scores(model: Model, training: Floats, held_out: Floats) -> dict[str, Any]:
    from qpg_cli.risk.baselines import fit_normal, fit_student

    scores = {"log_likelihood_normal": fit_normal(training).log_density(held_out).mean()}
    if not model.circuit.is_gaussian:  # the rival of heavy tails, but slower than a Gaussian cell
        scores["log_likelihood_student_t"] = fit_student(training).log_density(held_out).mean()
    with suppress(InputError):  # too few rows to have a correlation matrix
        check_observations(held_out, model.assets)
        scores["held_out_mse"] = np.mean((pearson(held_out) - model.circuit.correlation()) ** 2)
    return scores


def _backtest(model: Model, held_out: Floats, config: Config) -> dict[str, Any]:
    """The portfolio's value at risk by the model, and on how many rows it lost more."""
    weights = config.evaluate.portfolio(model.assets)
    shots = min(config.sample.shots, _MOST_VALUES // len(weights))
    samples = model.sample(shots, np.random.default_rng(config.sample.seed))
    levels = [percent / 100 for percent in VAR_LEVELS]
    risk = portfolio_risk(samples, model.is_of_returns, weights, levels)
    losses = -outcomes(held_out, model.is_of_returns) @ weights
    scores = {"held_out_rows": len(held_out)}
    for percent, var in zip(VAR_LEVELS, risk.var, strict=True):
        scores |= {f"var_{percent}": var, f"breaches_{percent}": int((losses > var).sum())}
    return scores


def _plain(value: Any) -> Any:
    if not isinstance(value, float):
        return value
    return float(value) if np.isfinite(value) else None
