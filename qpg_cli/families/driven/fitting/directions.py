"""Where the sources start: one on the market, and each other on one asset's own shocks.

Left alone, the likelihood spreads the market over all the sources. Their tails then average out
in a portfolio, and its expected shortfall comes out too small.
"""

from dataclasses import dataclass

import numpy as np

from qpg_cli.datasets.completion import completed
from qpg_cli.optics import Floats

# A singular matrix has no density. Raising its eigenvalues to this moves no correlation by 1e-9.
_LEAST_EIGENVALUE = 2e-10
# Each candidate for the asset that the market replaces costs a singular value decomposition.
_MOST_CANDIDATES, _CANDIDATE_MODES = 24, 2000


@dataclass(frozen=True, eq=False)
class Start:
    """Standardised rows are `mixing` times sources of unit variance, the market first.

    `rows` are those sources. `is_hidden` marks one whose own asset was not observed on a row.
    """

    mixing: Floats
    unmixing: Floats
    rows: Floats
    is_hidden: np.ndarray


def starting_directions(standard: Floats, target: Floats) -> Start:
    """The market takes the place of the asset whose own shocks are missed least."""
    values, vectors = np.linalg.eigh(target)
    floored, is_missing = np.maximum(values, _LEAST_EIGENVALUE), np.isnan(standard)
    root, whitening = ((vectors * floored**power) @ vectors.T for power in (0.5, -0.5))
    whitened = completed(standard, root @ root) @ whitening
    volatility = np.sqrt((whitened**2).mean(axis=1, keepdims=True) + 0.01)
    # No row moves along a singular direction, so noise stands in for its source.
    unseen = vectors[:, values < floored]
    noise = np.random.default_rng(0).standard_normal((len(standard), unseen.shape[1]))
    whitened += (volatility * noise - whitened @ unseen) @ unseen.T

    market = vectors[:, -1] * np.copysign(1, vectors[:, -1].sum())
    own = whitening / np.linalg.norm(whitening, axis=0)
    calmed = whitened / volatility
    order = np.lexsort([_peakedness(calmed @ own), is_missing.mean(axis=0).round(1)])
    candidates = order[: np.clip(_CANDIDATE_MODES // len(order), 1, _MOST_CANDIDATES)]
    gaps = is_missing[:, candidates].mean(axis=0)
    own -= np.outer(market, market @ own)

    def rotation(left_out: int) -> Floats:
        left, _, right = np.linalg.svd(np.column_stack([market, np.delete(own, left_out, axis=1)]))
        return left @ right

    left_out = min(
        candidates[gaps <= gaps[0] + 0.1],
        key=lambda asset: np.log1p((calmed @ rotation(asset)) ** 2 / 2).sum(),
    )
    chosen, is_hidden = rotation(left_out), np.zeros_like(is_missing)
    is_hidden[:, 1:] = np.delete(is_missing, left_out, axis=1)
    # The rows that made a shrunk matrix look calmer under it than later rows will.
    rows = whitened @ chosen
    rows /= np.sqrt((rows**2).sum(axis=0) / (len(rows) - 1)).clip(0.1)
    return Start(root @ chosen, whitening @ chosen, rows, is_hidden)


def _peakedness(columns: Floats) -> Floats:
    return np.sqrt((columns**2).mean(axis=0)) / (np.abs(columns).mean(axis=0) + 1e-12)


def volatility_groups(columns: Floats) -> Floats:
    """From −1 to 1 for each column: the two groups whose wild days coincide least."""
    sizes = np.log(columns**2 + 0.1)
    sizes -= sizes.mean(axis=0)
    sizes /= np.linalg.norm(sizes, axis=0) + 1e-12
    contrast = np.linalg.eigh(sizes.T @ sizes)[1][:, -2:][:, 0]
    return np.tanh(np.sqrt(len(contrast)) * contrast)
