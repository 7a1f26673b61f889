"""From settings and a dataset to a model, in memory."""

from dataclasses import dataclass, replace

from qpg_cli import progress
from qpg_cli.config.schema import Config
from qpg_cli.datasets.dataset import Dataset
from qpg_cli.families.protocol import FitTask
from qpg_cli.families.registry import family
from qpg_cli.model import Model
from qpg_cli.optics import Floats
from qpg_cli.training.problem import Fit


@dataclass(frozen=True, eq=False)
class Fitted:
    """A model, the correlations that it was to match, and how the fit went."""

    model: Model
    target: Floats
    fit: Fit


def fit_model(config: Config, dataset: Dataset, jobs: int = 1) -> Fitted:
    """Held-out rows play no part."""
    chosen = family(config.circuit.ansatz)
    config.circuit.check_modes(len(dataset.assets))
    config.evaluate.portfolio(dataset.assets)  # bad weights are refused before a long fit
    training, _ = dataset.split(config.data.holdout)
    target = dataset.target(config.data.holdout)
    with progress.task("Fitting the circuit"):
        fit = chosen.fit(FitTask(config, target, training, jobs))
    model = Model.matching(fit.circuit, dataset.assets, dataset.kind, training)
    return Fitted(model, target, _noting_unused(fit, config))


def _noting_unused(fit: Fit, config: Config) -> Fit:
    unused = [f"train.{key}" for key in config.train.changed_keys()]
    if not unused or fit.method == "lbfgs":
        return fit
    note = f"Unused by the {fit.method} method: {', '.join(unused)}."
    return replace(fit, notes=(*fit.notes, note), details=fit.details | {"unused": unused})
