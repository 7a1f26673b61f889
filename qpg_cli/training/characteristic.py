"""The MMD between distributions, as the mean of |χ − χ′|² over random frequencies k.

Every kernel that depends only on the difference of two rows has this form (Bochner's theorem).
Ours acts on whitened rows. Half its frequencies involve all assets, and half one to three of them.
"""

import numpy as np

from qpg_cli.datasets.moments import Moments, impute
from qpg_cli.optics import Complexes, Floats
from qpg_cli.optics.normal import mahalanobis, radial_log_density

# Below this range the mean and covariance settle χ, and above it the sample's noise hides it.
FREQUENCY_RANGE = (0.5, 2.5)
_MOST_SPARSE_ASSETS = 3
_FILLING_DEGREES = 4.0  # of the t that fills holes; about that of daily returns
_BLOCK_VALUES = 2**17


def random_frequencies(count: int, assets: int, rng: np.random.Generator) -> Floats:
    """Shape (count, assets); the even rows are the dense ones."""
    directions = rng.standard_normal((count, assets))
    sparse = directions[1::2]
    ranks = rng.permuted(np.tile(np.arange(assets, dtype=np.int16), (len(sparse), 1)), axis=1)
    sparse *= ranks < rng.integers(1, _MOST_SPARSE_ASSETS + 1, (len(sparse), 1))
    lengths = rng.uniform(*FREQUENCY_RANGE, count)
    return directions * (lengths / np.linalg.norm(directions, axis=1))[:, None]


def empirical_characteristic(rows: Floats, frequencies: Floats) -> Complexes:
    """The mean of exp(i·k·x) over the rows x. Single precision errs far less than the sample."""
    columns, found = np.ascontiguousarray(rows.T, np.float32), np.empty(len(frequencies), complex)
    size = max(8, _BLOCK_VALUES // len(rows))
    for start in range(0, len(found), size):
        angles = frequencies[start : start + size].astype(np.float32) @ columns
        found[start : start + size] = np.cos(angles).mean(axis=1) + 1j * np.sin(angles).mean(axis=1)
    return found


def filled(rows: Floats, moments: Moments, rng: np.random.Generator) -> Floats:
    """Standardised rows, with each hole drawn from a t given the rest of its row.

    A conditional mean would narrow the asset, and a normal's draw would be calm on a wild day.
    """
    imputation = impute(rows, moments)
    standard = (imputation.rows - moments.mean) / moments.deviation
    if not imputation.blocks:
        return standard
    observed = (rows - moments.mean) / moments.deviation
    distances = mahalanobis(observed, np.linalg.cholesky(moments.correlation))[0]
    degrees = _FILLING_DEGREES + (~np.isnan(rows)).sum(axis=1)
    widths = np.sqrt((_FILLING_DEGREES - 2 + distances) / rng.chisquare(degrees))
    for holes, covariances in imputation.blocks:
        variances, axes = np.linalg.eigh(covariances)
        noise = rng.standard_normal((*holes.rows.shape, holes.columns.shape[1]))
        errors = (noise * np.sqrt(variances.clip(0))[:, None]) @ axes.swapaxes(1, 2)
        standard[holes.cells] += errors * widths[holes.rows][..., None]
    return standard


def log_filling_density(whitened: Floats) -> Floats:
    """Of the t from which `filled` draws, up to a constant."""
    distances = (whitened**2).sum(axis=1) * _FILLING_DEGREES / (_FILLING_DEGREES - 2)
    return radial_log_density(distances, _FILLING_DEGREES, np.array(whitened.shape[1]))
