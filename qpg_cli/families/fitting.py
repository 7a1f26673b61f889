"""From settings and a dataset to a model, in memory."""

from dataclasses import dataclass, replace
from typing import cast

import numpy as np

from qpg_cli import progress
from qpg_cli.config.schema import Config
from qpg_cli.datasets.dataset import Dataset
from qpg_cli.families.history import check_memory
from qpg_cli.families.protocol import Family, FamilyWithMemory, FitTask
from qpg_cli.families.registry import family
from qpg_cli.model import Model
from qpg_cli.optics import Floats
from qpg_cli.training.problem import Fit

# With fewer, much of a sample correlation matrix is noise.
_ROWS_AN_ASSET = 10


@dataclass(frozen=True, eq=False)
class Fitted:
    """A model, the correlations that it was to match, and how the fit went.

    `config` names every choice that was left to the data.
    """

    config: Config
    model: Model
    target: Floats
    fit: Fit


def fit_model(config: Config, dataset: Dataset, jobs: int = 1) -> Fitted:
    """Held-out rows play no part."""
    chosen = family(config.circuit.ansatz)
    config.circuit.check_modes(len(dataset.assets))
    config.evaluate.portfolio(dataset.assets)  # bad weights are refused before a long fit
    if config.circuit.memory:
        check_memory(config, dataset)
    training, _ = dataset.split(config.data.holdout)
    config = _naming_the_correlation(config, chosen, training)
    moments = dataset.moments(config.data.holdout, config.data.correlation == "shrunk")
    task = FitTask(config, moments, training, jobs)
    with progress.task("Fitting the circuit"):
        if config.circuit.memory:
            model, target, fit = _with_memory(cast(FamilyWithMemory, chosen), task, dataset)
        else:
            target, fit = moments.correlation, chosen.fit(task)
            model = Model.matching(fit.circuit, dataset.assets, dataset.kind, moments)
    return Fitted(config, model, target, _noting_unused(fit, config))


def _with_memory(
    chosen: FamilyWithMemory, task: FitTask, dataset: Dataset
) -> tuple[Model, Floats, Fit]:
    """The circuit and its target are those of the day after the training rows."""
    dates = dataset.observation_dates
    as_of = None if dates is None or task.rows is None else str(dates[len(task.rows) - 1])
    memory, target, fit = chosen.fit_with_memory(task, as_of)
    model = Model.remembering(memory, dataset.assets, dataset.kind)
    details = fit.details | {"day": model.day}
    return model, target, replace(fit, circuit=model.circuit, details=details)


def _naming_the_correlation(config: Config, chosen: Family, rows: Floats | None) -> Config:
    if rows is None or config.data.correlation:
        return config
    is_short = np.count_nonzero(~np.isnan(rows), axis=0).min() < _ROWS_AN_ASSET * rows.shape[1]
    estimate = "shrunk" if is_short and chosen.SHRINKS_BY_DEFAULT else "sample"
    return config.model_copy(
        update={"data": config.data.model_copy(update={"correlation": estimate})}
    )


def _noting_unused(fit: Fit, config: Config) -> Fit:
    unused = [f"train.{key}" for key in config.train.changed_keys() if key not in fit.used_keys]
    if not unused or fit.method == "lbfgs":
        return fit
    note = f"Unused by the {fit.method} method: {', '.join(unused)}."
    return replace(fit, notes=(*fit.notes, note), details=fit.details | {"unused": unused})
