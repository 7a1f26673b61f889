"""Rows with their holes filled by draws, for estimators that need whole rows."""

import numpy as np

from qpg_cli.datasets.missing_cells import conditional_normal, holes_of
from qpg_cli.optics import Floats

# A row's volatility is judged as if this many more of its cells had been of the usual size.
_USUAL_CELLS = 3


def completed(standard: Floats, correlation: Floats, ridge: float = 0.0) -> Floats:
    """Each hole gets its conditional mean, plus a residual as wild as the rest of its row.

    Conditional means alone would overstate the correlations. The draws have a fixed seed.
    """
    is_missing = np.isnan(standard)
    if not is_missing.any():
        return standard
    holes, matrix = holes_of(is_missing), correlation + ridge * np.eye(len(correlation))
    means = conditional_normal(standard, matrix, holes)[0]
    factor = np.linalg.cholesky(matrix)
    normal = np.random.default_rng(0).standard_normal(standard.shape) @ factor.T
    residuals = normal - conditional_normal(np.where(is_missing, np.nan, normal), matrix, holes)[0]
    distance, seen = (np.linalg.solve(factor, means.T) ** 2).sum(axis=0), (~is_missing).sum(axis=1)
    distance *= seen.sum() / distance.sum()
    volatility = np.sqrt((distance + _USUAL_CELLS) / (seen + _USUAL_CELLS))
    return np.where(is_missing, means + volatility[:, None] * residuals, standard)
