"""Measured shots: a table with a column named after each asset, or an array in their order."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from qpg_cli.datasets.panel import listing
from qpg_cli.datasets.settings import DataConfig
from qpg_cli.datasets.tables.files import read_grid
from qpg_cli.datasets.tables.grid import Grid
from qpg_cli.datasets.tables.headers import read_header
from qpg_cli.datasets.tables.layout import matching
from qpg_cli.datasets.tables.numbers import Checks, read_numbers
from qpg_cli.errors import InputError
from qpg_cli.optics import Floats

_NPY_MAGIC = b"\x93NUMPY"


def read_shots(path: Path, assets: Sequence[str], settings: DataConfig) -> tuple[Floats, int]:
    """The whole rows, with a column an asset, and the number of rows that had a value missing."""
    if not path.is_file():
        raise InputError(f"--shots is {path}, and there is no such file.")
    with path.open("rb") as file:
        is_array = file.read(len(_NPY_MAGIC)) == _NPY_MAGIC
    shots = _read_array(path, len(assets)) if is_array else _read_table(path, assets, settings)
    is_known = np.isfinite(shots)
    if empty := [asset for asset, has in zip(assets, is_known.sum(axis=0), strict=True) if not has]:
        raise InputError(f"{path.name} has no values for {listing(empty)}. Give every detector's.")
    is_whole = is_known.all(axis=1)
    return (shots if is_whole.all() else shots[is_whole]), int((~is_whole).sum())


def _read_array(path: Path, modes: int) -> Floats:
    try:
        shots: Floats = np.load(path, mmap_mode="r")
    except ValueError as error:
        raise InputError(f"{path.name} cannot be read ({error}). Save it again.") from None
    if shots.dtype.kind not in "fiu" or shots.shape[1:] != (modes,):
        raise InputError(
            f"{path.name} holds {shots.dtype} in the shape {shots.shape}. Give real numbers with "
            f"a row a shot and {modes} columns, in the order of the run's assets."
        )
    return shots


def _read_table(path: Path, assets: Sequence[str], settings: DataConfig) -> Floats:
    """The names are known, so no column's part has to be guessed, whatever it is called."""
    grid = _with_header(read_grid(path, settings), assets).without_empty_rows()
    names = read_header(grid).names if grid.head else []
    found = {asset: name for name, asset in matching(names, assets).items()}
    if missing := [asset for asset in assets if asset not in found]:
        raise InputError(
            f"{path.name} has no column for {listing(missing)}; it has "
            f"{listing(names) or 'no header'}. Name a column after each of the run's assets."
        )
    columns = [names.index(found[asset]) for asset in assets]
    for column in range(len(names)):
        if column not in columns and _holds_outcomes(grid, column):
            raise InputError(
                f"{path.name} has a further column of outcomes, {names[column]!r:.60}, and this "
                f"circuit has only {len(assets)} detectors. Remove it, or name the right run."
            )
    # A note under the table has no cell in any other column; a row that has slipped has several.
    filled = sum(grid.is_filled(column).astype(int) for column in range(len(names)))
    grid = grid.without((grid.misfit < 0) & (filled < 2), "note")
    for row in np.flatnonzero(grid.misfit)[:1]:
        raise InputError(
            f"{path.name}, row {grid.rows[row]}, has another number of cells than the header. "
            "Mend or remove that row."
        )
    try:
        return read_numbers(grid, columns, Checks(names, settings))
    except InputError as error:  # a detector's column cannot be left out
        raise InputError(
            re.sub(r", (empty the cell), or leave .*", r", or \1.", str(error))
        ) from None


def _with_header(grid: Grid, assets: Sequence[str]) -> Grid:
    """Assets with numbers for names, such as 600519, make a header that looks like a shot."""
    if grid.head or not len(grid.rows):
        return grid
    by_value = {float(asset): asset for asset in assets if asset.replace(".", "", 1).isdecimal()}
    cells = [cell.removesuffix(".0") for cell in grid.line(0)]
    names = [by_value.get(float(cell), cell) if cell.isdecimal() else cell for cell in cells]
    if not set(assets) <= set(names):
        return grid
    return replace(grid.without(np.arange(len(grid.rows)) == 0, "header"), head=[names])


def _holds_outcomes(grid: Grid, column: int) -> bool:
    """A count of the shots, or their time, is never negative."""
    return any(cell[0] in "-−" and cell[1:2].isdecimal() for cell in grid.sample(column))
