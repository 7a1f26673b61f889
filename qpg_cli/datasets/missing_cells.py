"""What a normal distribution says of a row's missing cells, given the others."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from qpg_cli.optics import Floats


@dataclass(frozen=True, eq=False)
class Holes:
    """Patterns of one size, stacked: the rows `rows[b]` each lack the assets `columns[b]`."""

    rows: np.ndarray
    columns: np.ndarray

    @property
    def cells(self) -> tuple[np.ndarray, np.ndarray]:
        """Indexes a table, to the shape (patterns, rows, missing)."""
        return self.rows[:, :, None], self.columns[:, None, :]

    @property
    def pairs(self) -> tuple[np.ndarray, np.ndarray]:
        """Indexes a covariance, to the shape (patterns, missing, missing)."""
        return self.columns[:, :, None], self.columns[:, None, :]


def holes_of(is_missing: np.ndarray) -> list[Holes]:
    """Every row that lacks something, grouped so that linear algebra runs in a few batches."""
    patterns, groups = defaultdict(list), defaultdict(list)
    for row in np.flatnonzero(is_missing.any(axis=1)):
        patterns[is_missing[row].tobytes()].append(row)
    for rows in patterns.values():
        columns = np.flatnonzero(is_missing[rows[0]])
        groups[len(rows), len(columns)].append((rows, columns))
    return [Holes(*map(np.array, zip(*group, strict=True))) for group in groups.values()]


def conditional_normal(
    centred: Floats, covariance: Floats, holes: list[Holes], ridge: float = 0
) -> tuple[Floats, list[Floats]]:
    """The rows with each hole at its conditional mean, and each group's error covariances.

    With P the precision, holes m have the covariance K = (P_mm)⁻¹ and the mean -K·P_mo·x_o. A
    ridge steadies the regression only: what it adds to K is taken off again.
    """
    precision = np.linalg.inv(covariance + ridge * np.eye(len(covariance)))
    filled, holed = np.nan_to_num(centred), np.flatnonzero(np.isnan(centred).any(axis=0))
    pulls, squared = np.zeros_like(filled), np.zeros_like(precision)
    pulls[:, holed] = filled @ precision[:, holed]
    squared[holed] = precision[holed] @ precision
    covariances = []
    for group in holes:
        spread = np.linalg.inv(precision[group.pairs])
        filled[group.cells] = -pulls[group.cells] @ spread
        covariances.append(spread - ridge * spread @ squared[group.pairs] @ spread)
    return filled, covariances
