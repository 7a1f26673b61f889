"""The circuit with memory beside multiarch's DCC models and filtered historical simulation.

Every model is fitted once, to the first 70% of the rows, and then follows the rest day by day.
"""

import warnings
from collections.abc import Iterator
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.inputs import generated, real
from benchmarks.timing import MISSED, QPG, Comparison, Table, cpu_time, duration, process
from qpg_cli.config.schema import Config
from qpg_cli.datasets.frames import dataset_from_frame
from qpg_cli.families.fitting import fit_model
from qpg_cli.model import Model
from qpg_cli.optics import Floats
from qpg_cli.risk.backtest.coverage import coverage
from qpg_cli.risk.backtest.daily import daily_risk, portfolio_losses
from qpg_cli.risk.backtest.simulation import filtered_historical
from qpg_cli.risk.baselines import fit_normal
from qpg_cli.risk.forecast import forecast
from qpg_cli.risk.shortfall import LEVELS, tail_risk

TRAINING_SHARE = 0.7
RIVALS = {"DCC-t": {"dist": "t"}, "Copula-DCC": {"dist": "t", "vol": "gjr", "copula": "t"}}
GAIN_TARGETS = {"five_long.csv": 0.45, "twenty_long.csv": 9.5, "wide.csv.gz": 10.0}
PATHS, RIVAL_PATHS, HORIZON, RANDOM_PORTFOLIOS = 10_000, 2_000, 10, 5
_PER_CENT = 100  # multiarch's optimiser expects returns of about 1


class Market:
    def __init__(self, path: Path, assets: int = 50) -> None:
        prices = pd.read_csv(path, index_col=0)
        self.file = path.name
        self.name = f"`{path.name}`" + f", first {assets}" * (prices.shape[1] > assets)
        self.rows = np.diff(np.log(prices.iloc[:, :assets].dropna().to_numpy()), axis=0)
        self.cut = round(TRAINING_SHARE * len(self.rows))
        self.training, self.later = self.rows[: self.cut], self.rows[self.cut :]

    def fit(self) -> Model:
        settings = {"name": "memory", "data": {"kind": "returns"}, "circuit": {"memory": True}}
        config = Config.model_validate(settings)
        return fit_model(config, dataset_from_frame(np.expm1(self.training), config.data)).model

    def fit_rival(self, name: str) -> object:
        from multiarch import DCC

        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            return DCC(_PER_CENT * self.training, **RIVALS[name]).fit(se=None)


@cache
def markets() -> list[Market]:
    paths = [path for file in GAIN_TARGETS for path in real(file)]
    return [Market(path) for path in paths or [generated(20, 3000), generated(50, 2000)]]


def speeds() -> Iterator[Comparison]:
    markets()[0].fit()  # imports
    from multiarch import DCC

    DCC(_PER_CENT * markets()[0].training[:300, :2], **RIVALS["Copula-DCC"]).fit(se=None)  # Numba
    for market in markets()[-2:]:
        assets, rng = market.rows.shape[1], np.random.default_rng(0)
        model, ours = cpu_time(market.fit)
        rival, theirs = cpu_time(market.fit_rival, "Copula-DCC")
        yield Comparison(f"Fit with memory, {assets} assets", "copula-DCC", ours, theirs, 2)
        weights = np.full(assets, 1 / assets)
        ours = min(cpu_time(forecast, model, weights, HORIZON, PATHS, rng)[1] for _ in range(3))
        rival.simulate(2, 2, "end")
        theirs = cpu_time(rival.simulate, HORIZON, RIVAL_PATHS, "end")[1] * PATHS / RIVAL_PATHS
        work = f"{PATHS:,} paths of {HORIZON} days, {assets} assets"
        yield Comparison(work, "copula-DCC", ours, theirs, 10)


def commands() -> Table:
    rows = []
    for command, file, most in (
        ("backtest", "twenty_long.csv", 60),
        ("forecast", "wide.csv.gz", 180),
    ):
        for path in real(file):
            seconds, megabytes = process(QPG, command, path)
            missed = MISSED * (seconds > most or megabytes > 2000)
            rows.append(
                [f"`qpg {command} {file}`", duration(seconds) + missed, f"{megabytes:,.0f} MB"]
            )
    return Table(("Command", "Time", "Peak memory"), rows)


def likelihood() -> Table:
    rows = []
    for market in markets():
        normal = fit_normal(market.training).log_density(market.later).mean()
        gains = []
        for name in RIVALS:
            fitted = market.fit_rival(name)
            scores = fitted.apply(_PER_CENT * market.rows, sigma2_0=fitted.sigma2[0]).loglik_obs
            gains.append(scores[market.cut :].mean() + market.rows.shape[1] * np.log(_PER_CENT))
        ours = market.fit().log_density(market.later).mean() - normal
        missed = MISSED * bool(ours < GAIN_TARGETS.get(market.file, -np.inf))
        rows.append(
            [market.name, *(f"{gain - normal:.2f}" for gain in gains), f"{ours:.2f}{missed}"]
        )
    return Table(("Data", *RIVALS, "Circuit"), rows)


def portfolios(assets: int) -> Floats:
    """Equal weights, random long-only ones, and random long/short ones."""
    rng = np.random.default_rng(0)
    signed = rng.standard_normal((RANDOM_PORTFOLIOS, assets))
    signed /= np.abs(signed).sum(axis=1, keepdims=True)
    long_only = rng.dirichlet(np.ones(assets), RANDOM_PORTFOLIOS)
    return np.vstack([np.full(assets, 1 / assets), long_only, signed])


def value_at_risk() -> Table:
    rows = []
    for market in markets():
        model, rng = market.fit(), np.random.default_rng(0)
        weights = portfolios(len(model.assets))
        losses = np.array([portfolio_losses(market.rows, True, each) for each in weights])
        ours = np.hstack([daily_risk(model, market.later, each, rng).var for each in weights])
        theirs = np.hstack([filtered_historical(each, market.cut).var for each in losses])
        later, breaches, pinball = losses[:, market.cut :].ravel(), [], []
        for level in (0.99, 0.975):
            own, rival = (
                coverage(later, var[LEVELS.index(level)], level) for var in (ours, theirs)
            )
            ratio, loss = own.breaches / own.expected, own.pinball / rival.pinball
            missed = MISSED * (abs(ratio - 1) > 0.3)
            breaches.append(f"{ratio:.2f}{missed} ({rival.breaches / rival.expected:.2f})")
            pinball.append(f"{loss:.3f}" + MISSED * (loss > 1))
        rows.append([market.name, *breaches, *pinball, _ten_day_breaches(market, model, weights)])
    header = ("Breaches, 99%", "97.5%", "Pinball, 99%", "97.5%", "10 days: 99%, 97.5%")
    return Table(("Data", *header), rows)


def _ten_day_breaches(market: Market, model: Model, weights: Floats) -> str:
    """Over their due, in windows that start every fifth day."""
    levels, rng, breaches = np.array([0.99, 0.975]), np.random.default_rng(0), []
    for start in range(0, len(market.later) - HORIZON + 1, HORIZON // 2):
        scenarios = forecast(model, weights[0], HORIZON, 4000, rng).scenarios
        var = tail_risk(np.expm1(scenarios) @ weights.T, levels).var
        breaches.append(
            -weights @ np.expm1(market.later[start : start + HORIZON].sum(axis=0)) > var
        )
        model = model.after(market.later[start : start + HORIZON // 2])
    return ", ".join(f"{ratio:.2f}" for ratio in np.mean(breaches, axis=(0, 2)) / (1 - levels))


def long_paths() -> Table:
    def clustering(series: Floats) -> float:
        sizes = np.abs(series) - np.abs(series).mean(axis=-1, keepdims=True)
        lagged = [np.mean(sizes[..., lag:] * sizes[..., :-lag], axis=-1) for lag in range(1, 21)]
        return float(np.mean(lagged / sizes.var(axis=-1)))

    rows = []
    for market in markets():
        paths = np.concatenate(list(market.fit().path_blocks(100, 2500, np.random.default_rng(0))))
        ratios = paths.std(axis=(0, 1)) / market.training.std(axis=0)
        ours, theirs = paths.mean(axis=2), market.training.mean(axis=1)
        volatility = [
            f"{ratios.min():.2f} to {ratios.max():.2f}",
            f"{ours.std() / theirs.std():.2f}",
        ]
        rows.append(
            [market.name, *volatility, f"{clustering(ours):.2f} ({clustering(theirs):.2f})"]
        )
    return Table(("Data", "Assets' volatility", "Portfolio's", "Clustering"), rows)
