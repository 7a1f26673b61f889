"""Stress scenarios, beside skfolio's vine copula and against the clock."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy.optimize import brentq

from benchmarks.inputs import generated, real
from benchmarks.timing import MISSED, Comparison, Table, cpu_time, duration
from qpg_cli import PhotonicGenerator
from qpg_cli.risk.conditions.summary import StressSummary

_ROWS = 10_000
# The vine's fit is slow. Few days also give it simple copulas, which are the fastest to draw from.
_VINE_DAYS = 300


def _returns(file: str, assets: int) -> pd.DataFrame:
    path = (real(file) or [generated(assets, 2000)])[0]
    return pd.read_csv(path, index_col=0).iloc[:, :assets].pct_change().dropna()


def comparisons() -> Iterator[Comparison]:
    from skfolio.distribution import VineCopula

    returns = _returns("twenty_long.csv", 20)[-_VINE_DAYS:]
    asset, ours = returns.columns[0], PhotonicGenerator(random_state=0).fit(returns)
    vine = VineCopula(central_assets=[asset], random_state=0).fit(returns)
    works = (
        lambda: ours.sample(_ROWS, f"{asset}=-0.1"),
        lambda: vine.sample(_ROWS, conditioning={asset: -0.1}),
    )
    seconds = np.min([[cpu_time(work)[1] for work in works] for _ in range(5)], axis=0)
    yield Comparison("10,000 rows, 1 of 20 assets fixed", "skfolio `VineCopula`", *seconds, 10)


def hard_events() -> Table:
    rows = []
    for label, generator, given, most in _hard_events():
        found: StressSummary
        found, seconds = cpu_time(generator.stress_test, given, _ROWS)
        chance = found.chance
        rows.append(
            [
                label,
                "a density" if chance.is_density else f"{chance.probability:.1e}",
                f"{chance.effective_sample_size:,.0f}",
                duration(seconds),
                duration(most) + MISSED * (seconds > most),
            ]
        )
    return Table(("10,000 rows given", "Probability", "Effective rows", "Time", "Target"), rows)


def _hard_events() -> Iterator[tuple[str, PhotonicGenerator, list[str], float]]:
    twenty, wide = _returns("twenty_long.csv", 20), _returns("wide.csv.gz", 469)
    first, nine = twenty.columns[0], twenty.iloc[:, :9]
    for kappa, name in ((None, "20"), ("learn", "20 with Kerr gates")):
        generator = PhotonicGenerator(kappa=kappa, random_state=0).fit(twenty)
        yield f"One asset of {name}", generator, [_one_in_1e8(generator, first)], 10
        if kappa is None:
            yield f"The portfolio of {name}", generator, [_one_in_1e8(generator, "portfolio")], 10
    worst = nine.loc[nine.mean(axis=1).idxmin()][:7]
    fixed = [f"{asset}={move}" for asset, move in worst.items()]
    yield "7 of 9 fixed, at their worst day", PhotonicGenerator(random_state=0).fit(nine), fixed, 10
    generator = PhotonicGenerator(settings={"data.splits": "keep"}, random_state=0).fit(wide)
    yield "One asset of 469", generator, [f"{wide.columns[0]}<-0.2"], 60
    yield "The portfolio of 469", generator, ["portfolio<-0.1"], 60


def _one_in_1e8(generator: PhotonicGenerator, quantity: str) -> str:
    def excess(bound: float) -> float:
        return generator.stress_test(f"{quantity}<{bound}", 1).chance.log_value - np.log(1e-8)

    bound = -0.05
    while excess(bound) > 0:
        bound *= 1.3
    return f"{quantity}<{brentq(excess, bound, bound / 1.3, xtol=1e-3)}"
