"""The figures of one cell, beyond those that every training records."""

from contextlib import suppress
from typing import Any

import numpy as np

from qpg_cli.config.schema import Config
from qpg_cli.datasets.dataset import Dataset
from qpg_cli.evaluation.marginal_comparison import training_distances
from qpg_cli.evaluation.row_sets import own_sets
from qpg_cli.families.fitting import Fitted
from qpg_cli.model import Model
from qpg_cli.optics import Floats
from qpg_cli.optics.circuit import NoExactForm, NoSampler
from qpg_cli.risk.backtest.daily import daily_risk, portfolio_losses
from qpg_cli.risk.shortfall import LEVELS

VAR_LEVELS = (95, 99)


def cell_scores(fitted: Fitted, dataset: Dataset, marginals: bool) -> dict[str, Any]:
    """As in `qpg evaluate`, the log-likelihood is of the held-out rows if there are any."""
    model, config = fitted.model, fitted.config
    training, held_out = dataset.split(config.data.holdout)
    if training is None:
        return {}
    scores: dict[str, Any] = {}
    if marginals:
        with suppress(NoSampler):
            scores |= training_distances(model, training, config)
    with suppress(NoExactForm):
        scorer, rows = (model.at_rest(), training) if held_out is None else (model, held_out)
        scores["log_likelihood"] = scorer.log_density(rows).mean()
        scores["log_likelihood_rows"] = "training" if held_out is None else "held_out"
    if held_out is not None:
        scores |= _forecast_scores(fitted, dataset, training, held_out)
    return {key: _plain(value) for key, value in scores.items()}


def _forecast_scores(
    fitted: Fitted, dataset: Dataset, training: Floats, held_out: Floats
) -> dict[str, Any]:
    from qpg_cli.risk.baselines import fit_normal, fit_student

    model, config = fitted.model, fitted.config
    is_shrunk = config.data.correlation == "shrunk"
    moments = dataset.moments(config.data.holdout, is_shrunk)
    scores = {"log_likelihood_normal": fit_normal(training, moments).log_density(held_out).mean()}
    if not model.circuit.is_gaussian:  # the rival of heavy tails, but slower than a Gaussian cell
        student = fit_student(training, moments, is_shrunk)
        scores["log_likelihood_student_t"] = student.log_density(held_out).mean()
    later = own_sets(dataset, config.data.holdout, fitted.target)[-1].correlation
    if later is not None:
        scores["held_out_mse"] = np.mean((later - model.circuit.correlation()) ** 2)
    return scores | _breaches(model, held_out, config)


def _breaches(model: Model, rows: Floats, config: Config) -> dict[str, Any]:
    """The portfolio's value at risk on the first row, and on how many it lost more than theirs."""
    weights, rng = (
        config.evaluate.portfolio(model.assets),
        np.random.default_rng(config.sample.seed),
    )
    try:
        by_level = daily_risk(model, rows, weights, rng, config.sample.shots).var
    except NoSampler:
        from qpg_cli.evaluation.fourier import has_characteristic
        from qpg_cli.evaluation.fourier_risk import portfolio_distributions

        if model.memory or not has_characteristic(model.circuit):
            return {}
        by_level = portfolio_distributions(model, weights)[0].risk()[0, :, None]
    losses = portfolio_losses(rows, model.is_of_returns, weights)
    scores = {"held_out_rows": int(np.isfinite(losses).sum())}
    for percent in VAR_LEVELS:
        var = by_level[LEVELS.index(percent / 100)]
        scores |= {f"var_{percent}": var[0], f"breaches_{percent}": int((losses > var).sum())}
    return scores


def _plain(value: Any) -> Any:
    if not isinstance(value, float):
        return value
    return float(value) if np.isfinite(value) else None
