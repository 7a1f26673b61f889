"""Ansatz `tails` beside the copulas, as Markdown. Exits 1 if a speed misses its target.

Both sides get one thread and are timed in CPU seconds. The vine's times leave out its marginals.
"""

import argparse
import contextlib
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from benchmarks.copulas import GaussianCopula, Marginals, Vine
from benchmarks.inputs import generated, real
from benchmarks.timing import QPG, Comparison, duration, print_table, process
from qpg_cli.config.schema import Config
from qpg_cli.datasets.dataset import Dataset
from qpg_cli.model import Model
from qpg_cli.optics import Floats
from qpg_cli.risk.baselines import fit_normal, fit_student
from qpg_cli.risk.shortfall import portfolio_risk
from qpg_cli.workflows.train import fit_model

T = TypeVar("T")
SHOTS, VINE_SHOTS, SHORTFALL_SHOTS = 200_000, 4_000, 400_000
FIT_TARGETS, SAMPLING_TARGET = {20: 3, 50: 5}, 100
# Each split says which rows train.
SPLITS = {
    "Of every ten rows, seven train and three test": lambda count: np.arange(count) % 10 < 7,
    "The first 70% train and the rest test": lambda count: np.arange(count) < 0.7 * count,
}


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
    return fit_model(config, Dataset(names, None, rows, "values"))[0]


def timed(work: Callable[..., T], *arguments: object) -> tuple[T, float]:
    started = time.process_time()
    return work(*arguments), time.process_time() - started


def quality(market: Market, trains: np.ndarray) -> list[str]:
    rows, held = market.returns[trains], market.returns[~trains]
    marginals, circuit, normal = Marginals(rows), fit(rows), fit_normal(rows)
    models = (GaussianCopula(rows, marginals), fit_student(rows), Vine(rows, marginals), circuit)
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
        (circuit, ours), (vine, theirs) = timed(fit, rows), timed(Vine, rows, Marginals(rows))
        target = FIT_TARGETS[rows.shape[1]]
        yield Comparison(f"Fit {market.name}", "pyvinecopulib", ours, theirs, target)
        ours = timed(circuit.sample, SHOTS, np.random.default_rng(0))[1]
        theirs = timed(vine.sample_uniform, VINE_SHOTS)[1] * SHOTS / VINE_SHOTS
        peer = f"pyvinecopulib, scaled from {VINE_SHOTS:,} rows"
        yield Comparison(f"Draw {SHOTS:,} rows from it", peer, ours, theirs, SAMPLING_TARGET)


def widest() -> list[str]:
    path = next(iter(real("wide.csv.gz")), None) or generated(469, 2311)
    seconds, megabytes = process(QPG, "train", path, "--set", "circuit.ansatz=tails")
    work = f"`qpg train` with tails on `{path.name}`"
    return [work, duration(seconds), f"{megabytes:,.0f} MB", "600 s, 4,000 MB"]


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.tails", description=__doc__)
    parser.add_argument("--only", choices=("quality", "speed"), help="one half of the tables")
    only, found = parser.parse_args().only, []
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder), threadpool_limits(1):
        if only != "speed":
            header = ("Data", "Gaussian copula", "Student t", "Vine", "tails", "tails − vine")
            for title, split in SPLITS.items():
                print(f"\n{title}. Held-out gain over a normal, in nats a row:")
                rows = (quality(market, split(len(market.returns))) for market in markets())
                print_table((*header, "ES, normal", "ES, tails"), rows)
        if only != "quality":
            found = list(speeds())
            header = ("Work", "qpg", "Peer", "Peer's time", "Speed-up", "Target")
            print_table(header, (comparison.cells() for comparison in found))
            print_table(("Work", "Time", "Peak memory", "Budget"), [widest()])
    return int(not all(comparison.is_met for comparison in found))


if __name__ == "__main__":
    raise SystemExit(main())
