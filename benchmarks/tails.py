"""Ansatz `tails` beside the copulas.

Both sides get one thread and are timed in CPU seconds. The vine's times leave out its marginals.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.copulas import GaussianCopula, Marginals, fitted_vine
from benchmarks.inputs import generated, real
from benchmarks.timing import Comparison, Table, cpu_time
from qpg_cli.config.schema import Config
from qpg_cli.datasets.dataset import Dataset
from qpg_cli.families.fitting import fit_model
from qpg_cli.model import Model
from qpg_cli.optics import Floats
from qpg_cli.optics.device import PLATFORMS
from qpg_cli.risk.baselines import fit_normal, fit_student
from tests.support.portfolios import portfolio_risk

SHOTS, VINE_SHOTS, SHORTFALL_SHOTS = 10_000, 2_000, 400_000
FIT_TARGETS, SAMPLING_TARGET = {20: 20, 50: 50}, 300


@dataclass(frozen=True)
class Market:
    name: str
    returns: Floats

    @classmethod
    def read(cls, path: Path, first: int = 0, last: int | None = None) -> "Market":
        prices = pd.read_csv(path, index_col=0).iloc[:, first:last].dropna().to_numpy()
        part = f", assets {first + 1} to {last}" if last else ""
        return cls(f"`{path.name}`{part}", np.diff(np.log(prices), axis=0))


def markets() -> Iterator[Market]:
    yield from map(Market.read, real("five_long.csv") + real("twenty_long.csv"))
    for path in real("wide.csv.gz"):
        for first, last in ((0, 50), (50, 55), (55, 65), (65, 85), (85, 105), (105, 135)):
            yield Market.read(path, first, last)
    yield Market.read(Path(__file__).parents[1] / "data" / "demo_prices.csv")
    yield Market.read(generated(10, 2000))


def fit(rows: Floats, device: str | None = None) -> Model:
    names = tuple(map(str, range(rows.shape[1])))
    config = Config.model_validate(
        {"name": "tails", "circuit": {"ansatz": "tails", "device": device}}
    )
    return fit_model(config, Dataset(names, None, rows, "values")).model


def speeds() -> Iterator[Comparison]:
    twenty = next(iter(real("twenty_long.csv")), None) or generated(20, 3447)
    fifty = next(iter(real("wide.csv.gz")), None) or generated(50, 2311)
    for market in (Market.read(twenty), Market.read(fifty, 0, 50)):
        rows = market.returns[np.arange(len(market.returns)) % 10 < 7]
        (circuit, ours), (vine, theirs) = cpu_time(fit, rows), fitted_vine(rows)
        target = FIT_TARGETS[rows.shape[1]]
        yield Comparison(f"Fit {market.name}", "pyvinecopulib", ours, theirs, target)
        ours = cpu_time(circuit.sample, SHOTS, np.random.default_rng(0))[1]
        theirs = cpu_time(vine.sample_uniform, VINE_SHOTS)[1] * SHOTS / VINE_SHOTS
        peer = f"pyvinecopulib, scaled from {VINE_SHOTS:,} rows"
        work = f"Draw {SHOTS:,} rows from it, tables included"
        yield Comparison(work, peer, ours, theirs, SAMPLING_TARGET)


def quality() -> Table:
    header = ("Data", "Gaussian copula", "Student t", "Vine", "tails", "ES of tails")
    return Table(header, [_on_both_splits(market, _beside_peers) for market in markets()])


def devices() -> Table:
    long = map(Market.read, real("five_long.csv") + real("twenty_long.csv"))
    rows = [_on_both_splits(market, _on_devices) for market in long]
    return Table(("Data", *(f"`{name}`" for name in PLATFORMS)), rows)


def _on_both_splits(market: Market, score: Callable[[Floats, Floats], list[str]]) -> list[str]:
    days = np.arange(len(market.returns))
    splits = (days % 10 < 7, days < 0.7 * len(days))
    scores = (score(market.returns[trains], market.returns[~trains]) for trains in splits)
    return [market.name, *map(" / ".join, zip(*scores, strict=True))]


def _gains(rows: Floats, held: Floats, *models: Any) -> list[float]:
    normal = fit_normal(rows).log_density(held)
    return [np.mean(model.log_density(held) - normal) for model in models]


def _beside_peers(rows: Floats, held: Floats) -> list[str]:
    circuit, copula = fit(rows), GaussianCopula(rows, Marginals(rows))
    gains = _gains(rows, held, copula, fit_student(rows), fitted_vine(rows)[0], circuit)
    drawn = circuit.sample(SHORTFALL_SHOTS, np.random.default_rng(0))
    ours, theirs = (portfolio_risk(each, True, levels=[0.975]).es[0] for each in (drawn, rows))
    cells = [f"**{gain:.3f}**" if gain == max(gains) else f"{gain:.3f}" for gain in gains]
    return [*cells, f"{ours / theirs - 1:+.1%}"]


def _on_devices(rows: Floats, held: Floats) -> list[str]:
    ideal, *built = _gains(rows, held, *(fit(rows, device) for device in (None, *PLATFORMS)))
    return [f"{gain / ideal:.0%}" for gain in built]
