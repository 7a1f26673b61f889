"""A correlation matrix, with or without names for its rows and columns."""

from collections import Counter

import numpy as np

from qpg_cli.datasets.dataset import Dataset, Reading
from qpg_cli.datasets.settings import DataConfig
from qpg_cli.datasets.tables.grid import Grid
from qpg_cli.datasets.tables.headers import read_header
from qpg_cli.datasets.tables.layout import matching
from qpg_cli.datasets.tables.numbers import Checks, read_numbers
from qpg_cli.datasets.tables.timeline import without_footer
from qpg_cli.errors import InputError, did_you_mean
from qpg_cli.files.tables import from_text
from qpg_cli.optics import Floats

_ROUNDING = 1e-6


def read_matrix(grid: Grid, settings: DataConfig) -> Dataset:
    grid = without_footer(grid)
    grid.check_fit()
    size, source, header = len(grid.rows), grid.source, read_header(grid).names
    filled = [at for at in range(len(header)) if header[at] or grid.is_filled(at).any()]
    if len(filled) - size not in (0, 1):
        raise InputError(
            f"{source} is not a correlation matrix: it has {size} rows and {len(filled)} columns. "
            "Make it square, or change data.kind."
        )
    columns = filled[-size:]
    names = [header[column] for column in columns]
    labels = names
    if len(filled) > size:
        labels = [from_text(label) for label in grid.text(filled[0]).to_pylist()]
    if not any(names):
        names = labels = labels if any(labels) else [f"X{count + 1}" for count in range(size)]
    for name, count in Counter(names).items():
        if count > 1 or not name:
            raise InputError(
                f"{source} has {count} columns called {name!r}. Give each its own name."
            )
    values = read_numbers(grid, columns, Checks(header, settings))[
        _row_order(labels, names, source)
    ]
    wanted = matching(names, settings.assets)
    for asset in settings.assets or ():
        if asset not in wanted.values():
            raise InputError(f"{source} has no asset {asset!r}.{did_you_mean(asset, names)}")
    kept = [names.index(name) for name in wanted]
    assets, matrix = tuple(wanted.values()), values[np.ix_(kept, kept)]
    _check_correlation(matrix, assets, source)
    return Dataset(assets, None, matrix, settings.kind, Reading(source, notes=grid.notes))


def _row_order(labels: list[str], names: list[str], source: str) -> list[int]:
    rows = matching(labels, names)
    if len(rows) == len(names):
        return [labels.index(label) for label in rows]
    if any(labels == [str(first + row) for row in range(len(names))] for first in (0, 1)):
        return list(range(len(names)))
    raise InputError(
        f"{source} is not a correlation matrix: its header and its first column must name the "
        "same assets."
    )


def _check_correlation(matrix: Floats, assets: tuple[str, ...], source: str) -> None:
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
