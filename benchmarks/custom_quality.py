"""How well custom circuits learn, and in how many seconds of one core. These take minutes."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.mixture import GaussianMixture

from benchmarks.inputs import real
from benchmarks.shapes import generated
from benchmarks.timing import MISSED, Table, cpu_time
from qpg_cli import PhotonicGenerator
from qpg_cli.config.circuit import CircuitConfig
from qpg_cli.datasets.moments import estimate_moments
from qpg_cli.evaluation.fourier import standard_characteristic
from qpg_cli.families.custom.fit import search_space
from qpg_cli.families.custom.mmd_fit import fit_by_mmd
from qpg_cli.optics.normal import inverse_root
from qpg_cli.training.characteristic import empirical_characteristic, random_frequencies
from tests.support.custom import DEFAULT, SHAPING, random_custom

ROWS = 4000
SHAPES = ("ring", "clusters", "banana", "three clusters", "moons", "cross", "wave")


def shapes() -> Table:
    rows = []
    for name in SHAPES:
        gain, best, seconds = shape_gains(name)
        share = f"{gain / best:.0%}" + MISSED * (gain < 0.9 * best)
        rows.append([name, f"{gain:.3f}", f"{best:.3f}", share, f"{seconds:.0f} s"])
    return Table(("Shape", "Circuit's gain", "Best mixture's", "Share", "CPU time"), rows)


def shape_gains(
    name: str, effort: float = 1, components: Iterable[int] = range(2, 17)
) -> tuple[float, float, float]:
    """The held-out gains over a normal of the circuit and of the best mixture, and the seconds."""
    training, held_out = np.split(generated(name, 5 * ROWS).to_numpy(), [ROWS])
    generator = PhotonicGenerator(
        kind="values", layers=SHAPING.split(), settings={"train.effort": effort}
    )
    seconds = cpu_time(generator.fit, training)[1]
    normal, *mixtures = (
        GaussianMixture(count, tol=1e-4, max_iter=1000, random_state=0)
        .fit(training)
        .score(held_out)
        for count in (1, *components)
    )
    return generator.score(held_out) - normal, max(mixtures) - normal, seconds


def wide() -> Table:
    found = {"A hidden circuit of 20 modes": hidden_share(20)}
    for file, assets in ("twenty_long.csv", 20), ("wide.csv.gz", 100):
        found |= {f"{assets} stocks' daily returns": market_share(p, assets) for p in real(file)}
    rows = [[name, f"{share:.1%}", f"{seconds:.0f} s"] for name, (share, seconds) in found.items()]
    return Table(("Target", "Share of a normal's MMD", "CPU time"), rows)


def hidden_share(modes: int, seed: int = 0, effort: float = 1) -> tuple[float, float]:
    """No samples of it can be drawn, so the fit is given its exact characteristic function."""
    rng, identity = np.random.default_rng(seed), np.eye(modes)
    hidden = standard_characteristic(random_custom(DEFAULT, modes, seed, 0.8).matching(identity))
    space = search_space(CircuitConfig(), modes)
    found, seconds = cpu_time(fit_by_mmd, space, hidden, rng, effort)
    learnt = standard_characteristic(found.circuit.matching(identity, found.rotation))
    frequencies = random_frequencies(4096, modes, rng)
    return _share(learnt(frequencies), hidden(frequencies), frequencies, np.inf), seconds


def market_share(path: Path, assets: int, effort: float = 1) -> tuple[float, float]:
    """Of the last so many assets. The last three of every ten rows are held out."""
    prices = pd.read_csv(path, index_col=0)
    returns = np.diff(np.log(prices.to_numpy()[:, -assets:]), axis=0)
    is_held_out = np.arange(len(returns)) % 10 >= 7
    generator = PhotonicGenerator(kind="values", ansatz="custom", settings={"train.effort": effort})
    seconds = cpu_time(generator.fit, returns[~is_held_out])[1]
    moments = estimate_moments(returns[~is_held_out])
    whitening = inverse_root(moments.correlation)
    held_out = (returns[is_held_out] - moments.mean) / moments.deviation @ whitening
    frequencies = random_frequencies(4096, assets, np.random.default_rng(1))
    learnt = standard_characteristic(generator.model_.circuit)(frequencies @ whitening)
    observed = empirical_characteristic(held_out, frequencies)
    return _share(learnt, observed, frequencies, len(held_out)), seconds


def _share(learnt: np.ndarray, target: np.ndarray, frequencies: np.ndarray, rows: float) -> float:
    noise = np.mean(1 - np.abs(target) ** 2) / (rows - 1)
    normal = np.exp(-(frequencies**2).sum(axis=1) / 2)
    ours, theirs = (np.mean(np.abs(each - target) ** 2) - noise for each in (learnt, normal))
    return ours / theirs
