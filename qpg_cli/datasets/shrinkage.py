"""Moments with their sampling noise shrunk away: a correlation matrix by cross-validation.

A sample's smallest eigenvalues are too small, so a portfolio along them looks safer than it is.
Here each eigenvector gets the variance that it has on rows that did not help to find it (Abadir,
Distaso and Žikeš, 2014).
"""

import numpy as np

from qpg_cli.datasets.completion import completed
from qpg_cli.optics import Floats

# Folds are spans of time, so that correlations which drift count as noise.
_FOLDS = 6
# A wild row says little more about directions than a calm one: rows are divided by their
# volatility to this power. Variances are measured on the rows as they are.
_DAMPING = 0.75
_MOST_FACTORS, _ASSETS_A_FACTOR, _ROWS_A_FACTOR = 10, 20, 12
# Noise in the means gives the best portfolio a gain of up to √(assets/rows) deviations a row. Near
# 2.3, a normal's expected shortfall at 97.5%, even its worst days would look like gains.
_MOST_ASSETS_A_ROW = 2


def shrunk_correlation(standard: Floats, correlation: Floats) -> Floats:
    """Positive definite, from three rows up.

    `standard` has the rows behind `correlation`, with mean 0 and variance 1, and NaN in holes.
    """
    from scipy.optimize import isotonic_regression  # late: most commands shrink nothing

    count, assets = standard.shape
    if assets == 1 or count < 3:
        return np.eye(assets)
    rows = completed(standard, correlation, ridge=0.1 * assets / count)
    weights = (rows.var(axis=1) + 0.1 / assets + 0.01)[:, None] ** (-_DAMPING / 2)
    rows = rows / _own_deviations(rows * weights)
    variances = np.zeros(assets)
    for fold in np.array_split(np.arange(count), min(_FOLDS, count)):
        kept = np.delete(np.arange(count), fold)
        centred = rows - rows[kept].mean(axis=0)
        directions = _principal_axes((centred * weights)[kept])[1]
        variances += ((centred[fold] @ directions) ** 2).sum(axis=0)
    variances = np.maximum(isotonic_regression(variances).x, variances.mean() / count)
    sizes, directions = _principal_axes(rows * weights)
    # Directions that no row has any part of cannot be told apart.
    if (is_unseen := sizes < 1e-10 * sizes[-1]).any():
        variances[is_unseen] = variances[is_unseen].mean()
    factor = directions * np.sqrt(variances)
    factor /= np.linalg.norm(factor, axis=1, keepdims=True)
    shrunk = factor @ factor.T
    np.fill_diagonal(shrunk, 1)
    return shrunk


def shrunk_means(mean: Floats, deviation: Floats, count: int) -> Floats:
    """Returns' means, drawn towards one Sharpe ratio where assets far outnumber the rows.

    The equal-weight portfolio keeps its mean.
    """
    kept = np.sqrt(_MOST_ASSETS_A_ROW * count / len(mean))
    common = deviation * mean.sum() / deviation.sum()
    return common + kept * (mean - common) if kept < 1 else mean


def _principal_axes(rows: Floats) -> tuple[Floats, Floats]:
    sizes, directions = np.linalg.eigh(rows.T @ rows)
    return sizes, directions


def _own_deviations(rows: Floats) -> Floats:
    """What the leading factors leave of each asset. In these units, noise is alike in all."""
    count, assets = rows.shape
    factors = max(1, min(assets // _ASSETS_A_FACTOR, count // _ROWS_A_FACTOR, _MOST_FACTORS))
    leading = _principal_axes(rows)[1][:, -factors:]
    variances = (rows - rows @ leading @ leading.T).var(axis=0)
    return np.sqrt(variances + rows.var() / count)
