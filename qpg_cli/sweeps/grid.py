"""The points of a sweep's grid: one checked config for each combination of values."""

import itertools
import json
import math
import os
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from qpg_cli import progress
from qpg_cli.config.loading import with_values
from qpg_cli.config.schema import Config
from qpg_cli.config.validation import known_keys, unknown_key, validated
from qpg_cli.errors import InputError

MAX_CELLS = 100_000

Grid = dict[str, tuple[Any, ...]]


@dataclass(frozen=True)
class GridPoint:
    """`values` are the swept keys' values as they are shown. `config` is an error if one is bad."""

    values: dict[str, Any]
    config: Config | InputError


def check_count(cells: int) -> None:
    if cells > MAX_CELLS:
        raise InputError(
            f"The sweep has more than the limit of {MAX_CELLS:,} cells ({cells:,} or more). "
            "Use fewer values in sweep.grid, or a larger sweep.windows.step."
        )


def check_grid(grid: Grid, set_keys: Iterable[str] = ()) -> None:
    """`set_keys` were given with --set, which the grid would silently undo."""
    known = set(known_keys(Config))
    for key, values in grid.items():
        if key not in known:
            raise InputError(f"In sweep.grid: {unknown_key(Config, key)}")
        if key in ("name", "data") or key.partition(".")[0] == "sweep":
            raise InputError(f"sweep.grid cannot vary {key}. Vary a key such as circuit.kappa.")
        if not values:
            raise InputError(f"sweep.grid gives no values for {key}. List some, or remove the key.")
        if inner := next((other for other in grid if other.startswith(f"{key}.")), None):
            raise InputError(f"sweep.grid varies both {key} and {inner}, a part of it. Keep one.")
        if given := next((other for other in set_keys if f"{other}.".startswith(f"{key}.")), None):
            raise InputError(
                f"--set {given} would be undone, because sweep.grid varies {key}. "
                f"Give the values with --set 'sweep.grid.{key}=[…]'."
            )
    check_count(math.prod(map(len, grid.values())))


def points(config: Config, grid: Grid) -> list[GridPoint]:
    """In the order of nested loops, with the last key changing fastest."""
    base = config.model_dump(mode="json", exclude={"sweep"}, exclude_unset=True)
    base = with_values(base, [("circuit.ansatz", config.circuit.ansatz)])  # one default for all
    shown = shown_grid(grid)
    choices = [list(zip(grid[key], shown[key], strict=True)) for key in grid]
    found = []
    for choice in progress.track(list(itertools.product(*choices)), "Checking the grid"):
        written = [(key, value) for key, (value, _) in zip(grid, choice, strict=True)]
        values = {key: value for key, (_, value) in zip(grid, choice, strict=True)}
        try:
            found.append(GridPoint(values, validated(Config, with_values(base, written))))
        except InputError as error:
            found.append(GridPoint(values, error))
    return found


def shown_grid(grid: Grid) -> dict[str, list[Any]]:
    """The values for tables and stored files: numbers as numbers, and no absolute paths."""
    shown = {}
    for key, values in grid.items():
        if key == "data.path":
            shown[key] = _short_paths(values)
        else:
            shown[key] = list(values if key in ("data.assets", "data.column") else _typed(values))
        texts = [json.dumps(value, default=str) for value in shown[key]]
        if len(set(texts)) < len(texts):
            repeated = next(text for index, text in enumerate(texts) if text in texts[:index])
            raise InputError(f"sweep.grid repeats {repeated} for {key}. List each value once.")
    return shown


def _typed(value: Any) -> Any:
    """
    >>> _typed(["0", "1e-5", ["0", ".5"], {"kind": "fixed"}, "nan"])
    [0, 1e-05, [0, 0.5], {'kind': 'fixed'}, 'nan']
    """
    if isinstance(value, dict):
        return {key: _typed(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_typed(item) for item in value]
    text = str(value)
    for kind in (int, float):
        with suppress(ValueError, OverflowError):
            if math.isfinite(number := kind(text)):
                return number
    return None if value is None else text


def _short_paths(values: tuple[Any, ...]) -> list[Any]:
    paths = [Path(os.path.normpath(Path(str(value)).absolute())) for value in values]
    common = os.path.commonpath([path.parent for path in paths])
    return [path.relative_to(common).as_posix() for path in paths]
