"""How well custom circuits learn, and in how many seconds of one core. These take minutes."""

import os
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.mixture import GaussianMixture

from benchmarks.shapes import generated
from benchmarks.timing import MISSED, Table, cpu_time
from qpg_cli import PhotonicGenerator
from qpg_cli.config.circuit import CircuitConfig
from qpg_cli.datasets.moments import estimate_moments
from qpg_cli.evaluation.fourier import standard_characteristic
from qpg_cli.families.custom.fit import search_space
from qpg_cli.families.custom.mmd_fit import fit_by_mmd
from qpg_cli.training.characteristic import empirical_characteristic, random_frequencies, whitening
from tests.support.custom import DEFAULT, SHAPING, random_custom

ROWS = 4000
SHAPES = ("ring", "clusters", "banana", "three clusters", "moons", "cross", "wave")


def shapes() -> Table:
    header = ("Shape", "Circuit's gain", "Best mixture's", "Share", "CPU time")
    return Table(header, [shape_row(name) for name in SHAPES])


def shape_row(name: str) -> list[str]:
    training, held_out = np.split(generated(name, 5 * ROWS).to_numpy(), [ROWS])
    generator = PhotonicGenerator(kind="values", layers=SHAPING.split())
    seconds = cpu_time(generator.fit, training)[1]
    normal, *mixtures = (
        GaussianMixture(count, tol=1e-4, max_iter=1000, random_state=0)
        .fit(training)
        .score(held_out)
        for count in range(1, 17)
    )
    gain, best = generator.score(held_out) - normal, max(mixtures) - normal
    share = f"{gain / best:.0%}" + MISSED * (gain < 0.9 * best)
    return [name, f"{gain:.3f}", f"{best:.3f}", share, f"{seconds:.0f} s"]


def wide() -> Table:
    rows = [hidden_row(20), market_row("twenty_long.csv", 20), market_row("wide.csv.gz", 100)]
    return Table(("Target", "Share of a normal's MMD", "CPU time"), rows)


def hidden_row(modes: int, seed: int = 0, effort: float = 1) -> list[str]:
    """No samples of it can be drawn, so the fit is given its exact characteristic function."""
    rng, identity = np.random.default_rng(seed), np.eye(modes)
    hidden = standard_characteristic(random_custom(DEFAULT, modes, seed, 0.8).matching(identity))
    space = search_space(CircuitConfig(), modes)
    found, seconds = cpu_time(fit_by_mmd, space, hidden, rng, effort)
    learnt = standard_characteristic(found.circuit.matching(identity, found.rotation))
    frequencies = random_frequencies(4096, modes, rng)
    share = _share(learnt(frequencies), hidden(frequencies), frequencies, np.inf)
    return [f"A hidden circuit, {modes} modes", f"{share:.1%}", f"{seconds:.0f} s"]


def market_row(file: str, assets: int, effort: float = 1) -> list[str]:
    """Of the last so many assets. The last three of every ten rows are held out."""
    prices = pd.read_csv(Path(os.environ["QPG_SHARED_DIR"], "data", file), index_col=0)
    returns = np.diff(np.log(prices.to_numpy()[:, -assets:]), axis=0)
    is_held_out = np.arange(len(returns)) % 10 >= 7
    generator = PhotonicGenerator(kind="values", ansatz="custom", settings={"train.effort": effort})
    seconds = cpu_time(generator.fit, returns[~is_held_out])[1]
    moments = estimate_moments(returns[~is_held_out])
    held_out = (returns[is_held_out] - moments.mean) / moments.deviation @ whitening(moments)
    frequencies = random_frequencies(4096, assets, np.random.default_rng(1))
    learnt = standard_characteristic(generator.model_.circuit)(frequencies @ whitening(moments))
    observed = empirical_characteristic(held_out, frequencies)
    share = _share(learnt, observed, frequencies, len(held_out))
    return [f"{assets} stocks' daily returns", f"{share:.1%}", f"{seconds:.0f} s"]


def _share(learnt: np.ndarray, target: np.ndarray, frequencies: np.ndarray, rows: float) -> float:
    noise = np.mean(1 - np.abs(target) ** 2) / (rows - 1)
    normal = np.exp(-(frequencies**2).sum(axis=1) / 2)
    ours, theirs = (np.mean(np.abs(each - target) ** 2) - noise for each in (learnt, normal))
    return ours / theirs
