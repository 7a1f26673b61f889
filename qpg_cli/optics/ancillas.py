"""The ancillas' photon numbers. Given them, a circuit's sources are independent again."""

import math

import numpy as np

from qpg_cli.optics import Floats
from qpg_cli.optics.circuit import Circuit


def photon_numbers(ratios: Floats, shallow: float, deep: float) -> np.ndarray:
    """Every level n, shape (levels, ancillas), with `shallow` ≤ log P(0) − log P(n) < `deep`.

    >>> photon_numbers(np.exp([-1, -2]), 0, 2.5).tolist()
    [[0, 0], [0, 1], [1, 0], [2, 0]]
    """
    levels, depth = np.zeros((1, 0), int), np.zeros(1)
    for ratio in ratios:
        cost = -np.log(ratio) if ratio else 2 * deep
        counts = np.ceil((deep - depth) / cost).astype(int)
        photons = np.arange(counts.sum()) - np.repeat(counts.cumsum() - counts, counts)
        levels = np.column_stack([np.repeat(levels, counts, axis=0), photons])
        depth = np.repeat(depth, counts) + cost * photons
    return levels[depth >= shallow]


def depth_holding(ratios: Floats, count: float) -> float:
    """A depth for `photon_numbers` that gives about `count` levels."""
    costs = [-math.log(ratio) for ratio in ratios if ratio] or [1.0]
    return (count * math.factorial(len(costs)) * math.prod(costs)) ** (1 / len(costs))


def log_probabilities(ratios: Floats, levels: np.ndarray) -> Floats:
    """log P(n) = Σ log[(1 − q)·qⁿ] for each level."""
    return levels @ np.log(np.maximum(ratios, 1e-300)) + np.log1p(-ratios).sum()


def phases_given(circuit: Circuit, levels: np.ndarray) -> Floats:
    """Each source's summed phase at each level, shape (sources, levels)."""
    couplings = np.reshape([a.cross_kerr for a in circuit.ancillas], (-1, circuit.modes))
    return circuit.layout.summed((circuit.phases + levels @ couplings).T)
