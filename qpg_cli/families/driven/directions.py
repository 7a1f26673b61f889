"""Where the sources start: one on the market, and each other on one asset's own shocks.

Left alone, the likelihood spreads the market over all the sources. Their tails then average out
in a portfolio, and its expected shortfall comes out too small.
"""

from collections.abc import Callable

import numpy as np

from qpg_cli.optics import Floats

_MOST_CANDIDATES = 24


def symmetric_power(matrix: Floats, power: float) -> Floats:
    values, vectors = np.linalg.eigh(matrix)
    return (vectors * values**power) @ vectors.T


def starting_unmixing(standard: Floats, target: Floats, score: Callable[[Floats], float]) -> Floats:
    """W, shape (N, N), such that the columns of standard·W are uncorrelated, the market first.

    The market takes the place of one asset: the one that costs the least `score`.
    """
    whitening = symmetric_power(target, -0.5)
    market = np.linalg.eigh(target)[1][:, -1]
    own = whitening / np.linalg.norm(whitening, axis=0)
    whitened = standard @ whitening
    candidates = np.argsort(_peakedness(whitened @ own), kind="stable")[:_MOST_CANDIDATES]
    own -= np.outer(market, market @ own)

    def rotation(left_out: int) -> Floats:
        left, _, right = np.linalg.svd(np.column_stack([market, np.delete(own, left_out, axis=1)]))
        return left @ right

    return whitening @ rotation(max(candidates, key=lambda j: score(whitened @ rotation(j))))


def _peakedness(columns: Floats) -> Floats:
    """How far each column is from normal, once the volatility that all share is taken out."""
    calmed = columns / np.sqrt((columns**2).mean(axis=1, keepdims=True) + 0.01)
    return np.sqrt((calmed**2).mean(axis=0)) / np.abs(calmed).mean(axis=0)


def volatility_groups(columns: Floats) -> Floats:
    """From −1 to 1 for each column: the two groups whose wild days coincide least."""
    sizes = np.log(columns**2 + 0.1)
    sizes -= sizes.mean(axis=0)
    sizes /= np.linalg.norm(sizes, axis=0) + 1e-12
    contrast = np.linalg.eigh(sizes.T @ sizes)[1][:, -2:][:, 0]
    return np.tanh(np.sqrt(len(contrast)) * contrast)
