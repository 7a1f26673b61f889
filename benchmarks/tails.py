"""Ansatz `tails` beside the copulas.

Both sides get one thread and are timed in CPU seconds. The vine's times leave out its marginals.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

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
from qpg_cli.risk.baselines import fit_normal, fit_student
from qpg_cli.risk.shortfall import portfolio_risk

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


def fit(rows: Floats) -> Model:
    names = tuple(map(str, range(rows.shape[1])))
    config = Config.model_validate({"name": "tails", "circuit": {"ansatz": "tails"}})
    return fit_model(config, Dataset(names, None, rows, "values")).model


def quality(market: Market, trains: np.ndarray) -> list[str]:
    rows, held = market.returns[trains], market.returns[~trains]
    marginals, circuit, normal = Marginals(rows), fit(rows), fit_normal(rows)
    models = (GaussianCopula(rows, marginals), fit_student(rows), fitted_vine(rows)[0], circuit)
    gains = np.array([model.log_density(held) for model in models]) - normal.log_density(held)
    means, lead = gains.mean(axis=1), gains[3] - gains[2]
    cells = [f"**{gain:.3f}**" if gain == means.max() else f"{gain:.3f}" for gain in means]
    cells.append(f"{lead.mean():+.3f} ± {lead.std() / np.sqrt(len(lead)):.3f}")
    for model in (normal, circuit):
        drawn = model.sample(SHORTFALL_SHOTS, np.random.default_rng(0))
        ours, theirs = (portfolio_risk(each, True, levels=[0.975]).es[0] for each in (drawn, rows))
        cells.append(f"{ours / theirs - 1:+.1%}")
    return [market.name, *cells]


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


def quality_interleaved() -> Table:
    """Of every ten rows, seven train and three test."""
    return _quality_table(lambda count: np.arange(count) % 10 < 7)


def quality_forward() -> Table:
    """The first 70% train and the rest test."""
    return _quality_table(lambda count: np.arange(count) < 0.7 * count)


def _quality_table(trains: Callable[[int], np.ndarray]) -> Table:
    header = ("Data", "Gaussian copula", "Student t", "Vine", "tails", "tails − vine")
    rows = [quality(market, trains(len(market.returns))) for market in markets()]
    return Table((*header, "ES, normal", "ES, tails"), rows)
