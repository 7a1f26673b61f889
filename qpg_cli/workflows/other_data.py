"""The file that `qpg evaluate --on` scores."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from qpg_cli.config.loading import with_overrides
from qpg_cli.config.schema import Config
from qpg_cli.config.validation import validated
from qpg_cli.datasets.dataset import Dataset
from qpg_cli.datasets.loading import load_dataset
from qpg_cli.datasets.settings import DataConfig
from qpg_cli.datasets.spacing import DAY, seconds_between
from qpg_cli.errors import InputError
from qpg_cli.store.inputs import remember_input
from qpg_cli.store.trained import TrainedRun

_KIND_FAMILIES = {"prices": "returns", "returns": "returns", "values": "values"}
# Daily rows against weekly ones are 7 times apart, and monthly against quarterly 3.
_MOST_PERIOD_RATIO = 2.5
# Per cent against fractions is 100 times, and a crisis against a calm year under 10.
_MOST_SIZE_RATIO, _FEWEST_ROWS_TO_JUDGE = 40, 20


def read_other(run: TrainedRun, path: Path, overrides: Sequence[str]) -> Dataset:
    """The run's assets from `path`, in the run's order, over all of the file's own dates."""
    if not path.exists():
        raise InputError(f"--on is {path}, and there is no such file or folder.")
    settings = _settings(run, path, overrides)
    families = {_KIND_FAMILIES.get(kind) for kind in (settings.kind, run.model.kind)}
    if families == {"returns", "values"}:
        raise InputError(
            f"The run was trained on {run.model.kind}, so it cannot score {settings.kind}. "
            "Leave out --set data.kind."
        )
    _check_restated(run.config.data, settings, path)
    dataset = _by_field(settings, run.record["data"]["field"])
    _check_period(run.dataset, dataset)
    _check_size(run.dataset, dataset)
    remember_input(run.directory, path)
    return dataset


def _check_restated(own: DataConfig, other: DataConfig, path: Path) -> None:
    """The run does not keep these values, and a guess could be 100 times out."""
    unknown = {"decimal": "point or comma"}
    if other.kind in ("returns", "values"):
        unknown["percent"] = "true or false"
    for key, choices in unknown.items():
        if getattr(own, key) is not None and getattr(other, key) is None:
            raise InputError(
                f"The run's own file was read with data.{key}. Say how {path.name} is written "
                f"too, by --set data.{key} to {choices}."
            )


def _by_field(settings: DataConfig, field: str | None) -> Dataset:
    """By the run's `field`, unless another is asked for or the table has no fields."""
    if settings.column or not field:
        return load_dataset(settings)
    try:
        return load_dataset(settings.model_copy(update={"column": field}))
    except InputError as error:
        dataset = load_dataset(settings)
        if dataset.reading.column is None:
            return dataset
        raise InputError(
            f"The run was trained on the field {field!r}. {error} To score "
            f"{dataset.reading.column!r} in its place, name it with --set data.column."
        ) from None


def _check_period(own: Dataset, other: Dataset) -> None:
    """A model of daily returns says nothing about monthly ones. Three steps outvote a weekend."""
    if "values" in (own.kind, other.kind) or own.dates is None or other.dates is None:
        return
    if other.rows > 3:
        ours, theirs = (np.median(seconds_between(d)) / DAY for d in (own.dates, other.dates))
        if not 1 / _MOST_PERIOD_RATIO < theirs / ours < _MOST_PERIOD_RATIO:
            raise InputError(
                f"The days between rows are {theirs:.3g} in {other.reading.source} and {ours:.3g} "
                "in the run, so their returns cannot be compared. Score rows that are as far "
                "apart as the run's."
            )


def _check_size(own: Dataset, other: Dataset) -> None:
    """By a quantile, so that a few outliers, however far, are still scored."""
    ours, theirs = own.observations, other.observations
    if ours is None or theirs is None or len(theirs) < _FEWEST_ROWS_TO_JUDGE:
        return
    sizes = [np.quantile(np.abs(rows - ours.mean(axis=0)), 0.9, axis=0) for rows in (theirs, ours)]
    ratio = np.median(sizes[0] / np.maximum(sizes[1], ours.std(axis=0)))
    if ratio > _MOST_SIZE_RATIO:
        raise InputError(
            f"The observations of {other.reading.source} are typically {ratio:.3g} times as large "
            "as the run's, so their units must differ. Convert them, or describe the file with "
            "--set data.kind and data.percent."
        )


def _settings(run: TrainedRun, path: Path, overrides: Sequence[str]) -> DataConfig:
    data = {"path": path, "assets": run.model.assets, "kind": run.model.kind}
    chosen = with_overrides({"name": run.config.name, "data": data}, overrides)
    settings = validated(Config, chosen).data
    # A script may repeat the options that it trained with. Those dates are the run's own.
    repeated = [k for k in ("start", "end") if getattr(settings, k) == getattr(run.config.data, k)]
    return settings.model_copy(update=dict.fromkeys(repeated))
