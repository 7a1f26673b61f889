"""Checks on a matrix that a user gives as the target."""

import numpy as np

from qpg_cli.errors import InputError
from qpg_cli.optics import Floats

_ROUNDING = 1e-6


def check_correlation(matrix: Floats, assets: tuple[str, ...], source: str) -> None:
    def refuse(fault: str, fix: str) -> InputError:
        return InputError(f"{source} is not a correlation matrix: {fault}. {fix}")

    def entry(row: int, column: int) -> str:
        return f"({assets[row]!r}, {assets[column]!r}) is {matrix[row, column]:g}"

    for row, column in np.argwhere(~np.isfinite(matrix))[:1]:
        raise refuse(f"({assets[row]!r}, {assets[column]!r}) is empty", "Fill in both triangles.")
    for row in np.flatnonzero(np.abs(matrix.diagonal() - 1) > _ROUNDING)[:1]:
        fix = "If it is a covariance, divide each entry by the two standard deviations."
        raise refuse(f"the diagonal must be 1, but {entry(row, row)}", fix)
    for row, column in np.argwhere(np.abs(matrix) > 1 + _ROUNDING)[:1]:
        raise refuse(entry(row, column), "Entries must lie between -1 and 1.")
    for row, column in np.argwhere(np.abs(matrix - matrix.T) > _ROUNDING)[:1]:
        raise refuse(f"{entry(row, column)} but {entry(column, row)}", "It must be symmetric.")
    smallest = np.linalg.eigvalsh(matrix)[0]
    if smallest < -_ROUNDING * len(matrix):
        raise refuse(
            f"it is not positive semidefinite (an eigenvalue is {smallest:.3g})",
            "No data has these correlations. Estimate them from the same rows, with more digits.",
        )
