"""A backtest as stretches of days, each forecast by models fitted to all the rows before it."""

from contextlib import suppress
from typing import NamedTuple

import numpy as np

from qpg_cli.config.backtest import BacktestConfig
from qpg_cli.config.schema import Config
from qpg_cli.datasets.dataset import Dataset
from qpg_cli.errors import InputError
from qpg_cli.families.fitting import fit_model
from qpg_cli.families.history import FEWEST_OWN_ROWS, FEWEST_ROWS, check_time_order
from qpg_cli.optics import Floats
from qpg_cli.optics.circuit import NoExactForm
from qpg_cli.risk.backtest.daily import daily_risk, portfolio_losses
from qpg_cli.risk.backtest.simulation import filtered_historical, historical
from qpg_cli.risk.shortfall import LEVELS

MODELS = ("circuit", "historical", "filtered_historical")
_VAR_99, _VAR_975 = LEVELS.index(0.99), LEVELS.index(0.975)
COLUMNS = (
    "loss",
    *(f"{model}_{figure}" for model in MODELS for figure in ("var_99", "var_975", "es_975")),
    *(f"{model}_log_score" for model in MODELS),
    "circuit_joint_log_score",
)
# Two years of daily rows, and at least two rows an asset.
_FIRST_TRAINING, _ROWS_AN_ASSET = 500, 2


class Stretch(NamedTuple):
    """The observations from `start` up to `stop`."""

    start: int
    stop: int


def plan_stretches(config: Config, dataset: Dataset) -> list[Stretch]:
    check_time_order(dataset)
    rows = dataset.observations
    assert rows is not None
    weights = config.evaluate.portfolio(dataset.assets)
    # The first row before which every asset, and the portfolio, has enough of a history.
    seen = np.cumsum(~np.isnan(rows), axis=0)
    held = np.cumsum(~np.isnan(portfolio_losses(rows, False, weights)))
    is_ready = (seen.min(axis=1) >= FEWEST_OWN_ROWS) & (held >= FEWEST_ROWS)
    if not is_ready[:-1].any():
        scarcest = seen[-1].argmin()
        raise InputError(
            f"Too few rows: a backtest needs {FEWEST_ROWS} observations to train on, "
            f"{FEWEST_OWN_ROWS} of them for each asset, and later ones to forecast. There are "
            f"{len(rows)}, and {dataset.assets[scarcest]!r} has {seen[-1, scarcest]}. Use a longer "
            "history, or leave out late listings with data.assets."
        )
    earliest = int(is_ready.argmax()) + 1
    if config.backtest and config.backtest.start:
        first = _first_on(np.datetime64(config.backtest.start), dataset, earliest)
    else:
        usual = max(_FIRST_TRAINING, _ROWS_AN_ASSET * len(weights))
        first = max(min(usual, len(rows) // 2), earliest)
    refit = (config.backtest or BacktestConfig()).refit
    return [Stretch(row, min(row + refit, len(rows))) for row in range(first, len(rows), refit)]


def _first_on(day: np.datetime64, dataset: Dataset, earliest: int) -> int:
    if dataset.observation_dates is None:
        raise InputError(f"backtest.start is {day}, but the data has no dates. Remove the key.")
    days = dataset.observation_dates.astype("datetime64[D]")
    first = int(np.searchsorted(days, day))
    if not earliest <= first < len(days):
        fault = "leaves too few rows to train on" if days[0] <= day <= days[-1] else None
        lowest = days[earliest] + (days[earliest] == days[earliest - 1])
        raise InputError(
            f"backtest.start is {day}, which {fault or 'is outside the data'}. Choose a day from "
            f"{lowest} to {days[-1]}."
        )
    return first


def forecast_stretch(config: Config, dataset: Dataset, stretch: Stretch) -> Floats:
    """A row a day, in the order of `COLUMNS`."""
    assert dataset.observations is not None
    rows, start = dataset.observations[: stretch.stop], stretch.start
    model = fit_model(config, dataset.window(0, start)).model
    weights = config.evaluate.portfolio(dataset.assets)
    losses = portfolio_losses(rows, model.is_of_returns, weights)
    rng = np.random.default_rng([config.sample.seed, start])
    risks = [
        daily_risk(model, rows[start:], weights, rng),
        historical(losses, start),
        filtered_historical(losses, start),
    ]
    joint = np.full(len(rows) - start, np.nan)
    with suppress(NoExactForm):
        joint = model.log_density(rows[start:])
    figures = [[risk.var[_VAR_99], risk.var[_VAR_975], risk.es[_VAR_975]] for risk in risks]
    scores = [risk.log_score for risk in risks]
    return np.column_stack([losses[start:], *np.concatenate(figures), *scores, joint])
