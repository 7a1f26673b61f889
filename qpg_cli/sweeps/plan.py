"""A sweep's cells, and the data that they share."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from qpg_cli import __version__, progress
from qpg_cli.config.schema import Config
from qpg_cli.config.sweep import SweepConfig, Windows
from qpg_cli.datasets.dataset import Dataset
from qpg_cli.datasets.loading import load_dataset
from qpg_cli.datasets.settings import DataConfig
from qpg_cli.errors import InputError, QpgError
from qpg_cli.store.inputs import digest
from qpg_cli.sweeps.grid import GridPoint, check_count, check_grid, points


@dataclass(frozen=True)
class Work:
    """One training. `dataset` indexes the plan's, and `window` that dataset's observations."""

    config: Config
    dataset: int
    window: tuple[int, int] | None

    def rows(self, datasets: Sequence[Dataset]) -> Dataset:
        whole = datasets[self.dataset]
        return whole.window(*self.window) if self.window else whole


@dataclass(frozen=True)
class Cell:
    """`values` are the grid's and `span` is the window's. `work` is an error if it is refused."""

    values: dict[str, Any]
    span: dict[str, Any]
    work: Work | QpgError


@dataclass(frozen=True)
class Plan:
    config: Config
    sweep: SweepConfig
    cells: list[Cell]
    datasets: list[Dataset]

    def varies(self, key: str) -> bool:
        return any(f"{key}.".startswith(f"{varied}.") for varied in self.sweep.grid)

    @property
    def data_paths(self) -> set[Path]:
        works = (cell.work for cell in self.cells if isinstance(cell.work, Work))
        return {work.config.data.path for work in works if work.config.data.path}

    @cached_property
    def identity(self) -> str:
        """The same only for the same qpg, settings and data, wherever the data are kept."""
        hashes = [dataset.fingerprint() for dataset in self.datasets]
        described = []
        one_a_point = {repr(cell.values): cell for cell in self.cells}
        for cell in one_a_point.values():
            described.append([cell.values, None])
            if isinstance(work := cell.work, Work):
                data = work.config.data.for_stored_table(Path(), self.datasets[work.dataset])
                settings = work.config.model_copy(update={"data": data}).model_dump(mode="json")
                described[-1][1] = settings | {"sha256": hashes[work.dataset]}
        windows = self.sweep.windows and self.sweep.windows.model_dump()
        return digest([__version__, described, windows, self.sweep.compares_marginals])


def plan_sweep(config: Config, set_keys: Sequence[str] = ()) -> Plan:
    """A point that cannot be trained becomes one failed cell. If no point can be, it is refused."""
    sweep = config.sweep
    if sweep is None or not (sweep.grid or sweep.windows):
        raise InputError(
            "There is nothing to sweep. Give the config sweep.grid or sweep.windows, as in "
            "--set 'sweep.grid.circuit.kappa=[0,0.1]' or --set sweep.windows.length=250."
        )
    check_grid(sweep.grid, set_keys)
    shelf, cells = _Shelf(), []
    for point in points(config, sweep.grid):
        try:
            found = _cells_of(point, sweep.windows, shelf)
        except QpgError as error:
            found = [Cell(point.values, {}, error)]
        cells += found
        check_count(len(cells))
    faults = [cell.work for cell in cells if isinstance(cell.work, QpgError)]
    if len(faults) == len(cells):
        raise faults[0]
    return Plan(config, sweep, cells, shelf.datasets)


class _Shelf:
    """Reads each distinct data section once, whether or not that succeeds."""

    def __init__(self) -> None:
        self.datasets: list[Dataset] = []
        self._known: dict[str, int | QpgError] = {}

    def index(self, data: DataConfig) -> int:
        key = data.model_dump_json(exclude={"holdout"})
        if key not in self._known:
            try:
                with progress.task("Reading the data"):
                    self.datasets.append(load_dataset(data))
                self._known[key] = len(self.datasets) - 1
            except QpgError as error:
                self._known[key] = error
                if data.path and data.path.is_absolute():  # the message is stored
                    error.args = (str(error).replace(str(data.path), data.path.name),)
        if isinstance(known := self._known[key], QpgError):
            raise known
        return known


def _cells_of(point: GridPoint, windows: Windows | None, shelf: _Shelf) -> list[Cell]:
    if isinstance(config := point.config, InputError):
        raise config
    index = shelf.index(config.data)
    if windows is None:
        return [Cell(point.values, {}, Work(config, index, None))]
    dataset, size = shelf.datasets[index], windows.length + windows.horizon
    starts = _window_starts(dataset, windows)
    if windows.horizon:
        config = _holding_out(config, windows.horizon / size)
    dates = dataset.observation_dates
    names = range(1, starts[-1] + size + 1) if dates is None else dates.astype(str).tolist()
    offsets = {"window_start": 0, "window_end": windows.length - 1}
    if windows.horizon:
        offsets["scored_until"] = size - 1
    return [
        Cell(
            point.values,
            {key: names[start + offset] for key, offset in offsets.items()},
            Work(config, index, (start, start + size)),
        )
        for start in starts
    ]


def _window_starts(dataset: Dataset, windows: Windows) -> range:
    if dataset.observations is None:
        raise InputError(
            "A correlation matrix has no rows to take windows of. Remove sweep.windows."
        )
    # Windows run from the last listing to the first delisting.
    is_seen, size = ~np.isnan(dataset.observations), windows.length + windows.horizon
    first = int(is_seen.argmax(axis=0).max()) if len(is_seen) else 0
    count = int(is_seen[::-1].cumsum(axis=0).all(axis=1).sum()) - first
    if size > count:
        keys = "sweep.windows.length" + (" and horizon" if windows.horizon else "")
        raise InputError(
            f"A window needs {size:,} observations, and the data has {max(count, 0):,} while "
            f"all assets are listed. Lower {keys}."
        )
    starts = range(first, first + count - size + 1, windows.step)
    check_count(len(starts))
    return starts


def _holding_out(config: Config, fraction: float) -> Config:
    """The days after a window are its held-out rows, so that the cell is a run like any other."""
    if config.data.holdout:
        raise InputError(
            "data.holdout and sweep.windows.horizon both choose the rows to score. Keep one."
        )
    return config.model_copy(update={"data": config.data.model_copy(update={"holdout": fraction})})
