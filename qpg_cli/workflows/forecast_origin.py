"""The run and the day from which `qpg forecast` looks ahead."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from qpg_cli import progress
from qpg_cli.config.loading import locate
from qpg_cli.datasets.dataset import Dataset
from qpg_cli.datasets.loading import load_dataset
from qpg_cli.datasets.spacing import longest_period, seconds_between
from qpg_cli.errors import InputError
from qpg_cli.families.history import check_time_order
from qpg_cli.files.names import RECORD_FILE
from qpg_cli.model import Model
from qpg_cli.optics import Floats
from qpg_cli.store.runs import VERSION, versions
from qpg_cli.store.trained import TrainedRun
from qpg_cli.workflows.references import ConfigLike, as_config

# Between two files' prices: a split of 3 for 2, less a bad day.
_LARGEST_JOIN = np.log(1.4)


@dataclass(frozen=True, eq=False)
class Origin:
    """`model` has followed `rows`, whose last is dated `as_of`. `on` describes the newer file."""

    model: Model
    rows: Floats
    dates: np.ndarray | None
    is_in_sample: bool
    on: dict[str, Any] | None

    @property
    def as_of(self) -> str | None:
        return None if self.dates is None else str(self.dates[-1])


def with_memory(config: ConfigLike, overrides: Sequence[str]) -> list[str]:
    """The overrides under which a config is forecast from: memory, unless it says otherwise."""
    circuit = as_config(config, overrides).circuit
    return [*overrides, *["circuit.memory=true"] * (circuit.memory is None)]


def names_a_run(source: str | Path, runs_dir: Path) -> bool:
    """Anything that could be either, such as a built-in name, is a config."""
    try:
        path = locate(source)
    except InputError:
        if str(source) and ((runs_dir / source).is_dir() or VERSION.fullmatch(Path(source).name)):
            return True
        raise
    return path.is_dir() and bool((path / RECORD_FILE).exists() or versions(path))


def trained_up_to(
    config: ConfigLike,
    overrides: Sequence[str],
    runs_dir: str | Path,
    day: np.datetime64 | None,
    is_followed: bool,
) -> tuple[TrainedRun, Sequence[str]]:
    """A new run on the rows up to `day`, and the training's notes.

    If it `is_followed` by newer rows, the day may lie among those.
    """
    from qpg_cli.workflows.train import train

    overrides, dataset = with_memory(config, overrides), None
    if day is not None:
        dataset = _if_readable(lambda: load_dataset(as_config(config, overrides).data))
    if dataset and day is not None:
        check_time_order(dataset)
        if is_followed and dataset.dates is not None and day > dataset.dates[-1]:
            day = None
        else:
            _rows_up_to(day, dataset.observation_dates)
    overrides += [f"data.end={day}"] * (day is not None)
    trained = train(config, overrides, runs_dir)
    return TrainedRun.open(Path(trained.summary["run"])), trained.notes


def _if_readable(read: Callable[[], Dataset]) -> Dataset | None:
    """A fault in the rows after the day does no harm. Any other shows when the rest is read."""
    with suppress(InputError), progress.task("Reading the data"):
        return read()
    return None


def _rows_up_to(day: np.datetime64, dates: np.ndarray | None) -> int:
    if dates is None:
        raise InputError(f"--as-of is {day}, but the data has no dates. Leave it out.")
    days = dates.astype("datetime64[D]")
    if not days[0] <= day <= days[-1]:
        raise InputError(
            f"--as-of is {day}, which is outside the data. Choose a day from {days[0]} to "
            f"{days[-1]}, or leave it out to forecast from the last row."
        )
    return int(np.searchsorted(days, day, "right"))


def forecast_origin(
    run: TrainedRun, day: np.datetime64 | None, on: Path | None, of_file: Sequence[str]
) -> Origin:
    """`of_file` are the overrides that say how `on` is written."""
    check_time_order(run.dataset)
    rows, dates, described = run.dataset.observations, run.dataset.observation_dates, None
    assert rows is not None
    count, trained = len(rows), run.span["rows"]
    if on is None:
        count = count if day is None else _rows_up_to(day, dates)
    else:
        newer = _newer(run, on, of_file, day)
        rows, dates = _joined(run, newer)
        count = len(rows) if day is None else int((dates.astype("datetime64[D]") <= day).sum())
        described = newer.summary() | {"sha256": newer.fingerprint()}
    rows, dates = rows[:count], None if dates is None else dates[:count]
    origin = Origin(run.model, rows, dates, count < trained, described)
    with progress.task("Following the rows"):
        return replace(origin, model=run.model.following(rows, origin.as_of))


def _newer(run: TrainedRun, on: Path, of_file: Sequence[str], day: np.datetime64 | None) -> Dataset:
    """Cut at `day` as it is read, so that later rows cannot change how flaws are judged."""
    from qpg_cli.workflows.other_data import read_other  # late: it imports pandas

    whole = None if day is None else _if_readable(lambda: read_other(run, on, of_file))
    if whole and day is not None:
        _rows_up_to(day, _joined(run, whole)[1])
        if whole.dates is not None and not whole.dates[0] < day < whole.dates[-1]:
            return whole
    with progress.task("Reading the data"):
        return read_other(run, on, [*of_file, *[f"data.end={day}"] * (day is not None)])


def _joined(run: TrainedRun, newer: Dataset) -> tuple[Floats, np.ndarray]:
    """The run's observations, and from the end of its training on, the file's where it has any."""
    own, source = run.dataset, newer.reading.source
    if own.dates is None or newer.dates is None:
        lacking = "the run's data" if own.dates is None else source
        raise InputError(f"--on joins rows by date, and {lacking} has none. Add a date column.")
    if newer.dates[0] > own.dates[-1]:
        newer = _bridged(own, newer)
    rows, dates, own_dates = newer.observations, newer.observation_dates, own.observation_dates
    assert not (rows is None or dates is None or own_dates is None or own.observations is None)
    trained = run.span["rows"]
    is_new = dates > own_dates[trained - 1]
    kept = np.searchsorted(own_dates, dates[is_new][0]) if is_new.any() else trained
    return np.r_[own.observations[:kept], rows[is_new]], np.r_[own_dates[:kept], dates[is_new]]


def _bridged(own: Dataset, newer: Dataset) -> Dataset:
    """A file that starts after the run's data must start right after it."""
    assert own.dates is not None and newer.dates is not None
    dates, source = np.r_[own.dates[-1:], newer.dates], newer.reading.source
    advice = f"Give a file that reaches back to {dates[0]}, the run's last row, or earlier."
    if seconds_between(dates[:2])[0] > longest_period(own.dates):
        raise InputError(f"{source} starts on {dates[1]}, so rows are missing. {advice}")
    if not own.kind == newer.kind == "prices":
        return newer
    steps = np.nan_to_num(np.abs(np.log(newer.values[0] / own.values[-1])))
    if steps.max() > _LARGEST_JOIN:
        raise InputError(
            f"The first price of {own.assets[steps.argmax()]!r} in {source} is far from the run's "
            f"last, as if it were adjusted otherwise. {advice}"
        )
    return replace(newer, dates=dates, values=np.r_[own.values[-1:], newer.values])
