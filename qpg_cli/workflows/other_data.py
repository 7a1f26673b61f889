"""The file that `qpg evaluate --on` scores."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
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
from qpg_cli.model import Model
from qpg_cli.store.inputs import remember_input
from qpg_cli.store.trained import TrainedRun

_SHOTS = (
    "If it holds homodyne shots, add --units raw to 'qpg evaluate'; if standardised samples, "
    "--units standard."
)
_MOST_NEGATIVE_PRICES, _NORMAL_MEDIAN_SIZE = 0.1, 0.67
# Daily rows against weekly ones are 7 times apart, and monthly against quarterly 3.
_MOST_PERIOD_RATIO = 2.5
# Per cent against fractions is 100 times, and a crisis against a calm year under 10.
_MOST_SIZE_RATIO, _FEWEST_ROWS_TO_JUDGE = 40, 20


def read_other(
    run: TrainedRun, path: Path, overrides: Sequence[str], units: str | None = None
) -> Dataset:
    """The run's assets from `path`, in the run's order, over all of the file's own dates.

    With `units`, the file holds samples or measured shots, as `qpg sample --units` writes them.
    """
    if not path.exists():
        raise InputError(f"--on is {path}, and there is no such file or folder.")
    settings, model = _settings(run, path, overrides), run.model
    if units:
        dataset = _in_data_units(_as_values(settings), model, units)
    elif model.kind == "values" and settings.kind in ("prices", "returns"):
        raise InputError(
            f"The run was trained on values, so it cannot score {settings.kind}. "
            "Leave out --set data.kind."
        )
    else:
        _check_restated(run.config.data, settings, path)
        dataset = _unless_samples(run, settings)
    _check_period(run.dataset, dataset)
    _check_size(run.dataset, dataset)
    remember_input(run.directory, path)
    return dataset


def _as_values(settings: DataConfig) -> Dataset:
    return load_dataset(settings.model_copy(update={"kind": "values"}))


def _in_data_units(samples: Dataset, model: Model, units: str) -> Dataset:
    unit = model.unit_map(units)
    if unit.is_simple and (samples.values <= -1).any():
        raise InputError(f"{samples.reading.source} has values of −1 or less. Correct --units.")
    linear = np.log1p(samples.values) if unit.is_simple else samples.values
    return replace(samples, values=(linear - unit.offset) / unit.gain * model.scale + model.shift)


def _unless_samples(run: TrainedRun, settings: DataConfig) -> Dataset:
    """For a run on returns, plain values are log returns, unless they have the size of shots."""
    model = run.model
    try:
        dataset = _by_field(settings, run.record["data"]["field"])
    except InputError as error:
        try:
            dataset = _as_values(settings)
        except InputError:
            raise error from None
        if not (model.is_of_returns and _are_shots(dataset, model)):
            raise
        raise InputError(
            f"{dataset.reading.source} holds no prices or returns. {_SHOTS} If they are in per "
            "cent, add --set data.kind=returns --set data.percent=true."
        ) from None
    are_log_returns = model.is_of_returns and dataset.kind == "values"
    if are_log_returns and (_are_shots(dataset, model) or np.nanmedian(dataset.values) > 1):
        raise InputError(
            f"The values in {dataset.reading.source} are too large for log returns. {_SHOTS} "
            "If it holds prices, leave out --set data.kind."
        )
    return dataset


def _are_shots(dataset: Dataset, model: Model) -> bool:
    """Whether the values are of both signs, and nearer in size to raw outcomes than to data."""
    sizes = np.nanmedian(np.abs(dataset.values), axis=0) / model.raw_deviation
    is_signed = (dataset.values < 0).mean() > _MOST_NEGATIVE_PRICES
    return bool(is_signed and np.median(sizes / np.sqrt(model.scale)) > _NORMAL_MEDIAN_SIZE)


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
    with suppress(InputError):
        if (dataset := load_dataset(settings)).reading.column in (None, field):
            return dataset
    try:
        return load_dataset(settings.model_copy(update={"column": field}))
    except InputError as error:
        dataset = load_dataset(settings)
        raise InputError(
            f"The run was trained on the field {field!r}. {error} To score "
            f"{dataset.reading.column!r} in its place, name it with --set data.column."
        ) from None


def _check_period(own: Dataset, other: Dataset) -> None:
    """A model of daily returns says nothing about monthly ones. Three steps outvote a weekend."""
    if own.kind == "values" or own.dates is None or other.dates is None:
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
    is_seen = ~np.isnan(theirs).all(axis=0)
    distances = [np.abs(rows - np.nanmean(ours, axis=0))[:, is_seen] for rows in (theirs, ours)]
    sizes = [np.nanquantile(distance, 0.9, axis=0) for distance in distances]
    ratio = np.median(sizes[0] / np.maximum(sizes[1], np.nanmean(distances[1], axis=0)))
    if ratio > _MOST_SIZE_RATIO:
        raise InputError(
            f"The observations of {other.reading.source} are typically {ratio:.3g} times as large "
            "as the run's, so their units must differ. Convert them, or describe the file with "
            "--set data.kind and data.percent, or --units for samples and shots."
        )


def _settings(run: TrainedRun, path: Path, overrides: Sequence[str]) -> DataConfig:
    data = {"path": path, "assets": run.model.assets, "kind": run.model.kind}
    chosen = with_overrides({"name": run.config.name, "data": data}, overrides)
    settings = validated(Config, chosen).data
    # A script may repeat the options that it trained with. Those dates are the run's own.
    repeated = [k for k in ("start", "end") if getattr(settings, k) == getattr(run.config.data, k)]
    return settings.model_copy(update=dict.fromkeys(repeated))
