"""The paper's two experiments. Each fit runs once, when the first exhibit asks for it."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

from qpg_cli.config.circuit import CircuitConfig
from qpg_cli.config.loading import load_config
from qpg_cli.config.schema import Config
from qpg_cli.config.train import TrainConfig
from qpg_cli.datasets.dataset import Dataset
from qpg_cli.families.fitting import Fitted
from qpg_cli.model import Model
from qpg_cli.optics import Floats
from qpg_cli.optics.squeezed import SqueezedCircuit
from qpg_cli.resources import builtin_configs
from qpg_cli.training.problem import Restart

FitModel = Callable[[Config, Dataset], Fitted]


def paper_config(name: str) -> Config:
    """The built-in protocol for "five" or "twenty", whatever files the working folder holds."""
    return load_config(builtin_configs()[f"paper-{name}"])


@dataclass(frozen=True, eq=False)
class Experiment:
    """`config` holds the paper's protocol. `dataset` is prices, or only their correlations."""

    config: Config
    dataset: Dataset
    fit_model: FitModel

    @property
    def has_prices(self) -> bool:
        return self.dataset.observations is not None

    @cached_property
    def target(self) -> Floats:
        return self.dataset.target()

    @cached_property
    def restarts(self) -> tuple[Restart, ...]:
        return self._fitted().fit.restarts

    @property
    def fixed(self) -> Restart:
        """The run from the fixed start, which the paper's figures show."""
        return self.restarts[0]

    @property
    def perturbed(self) -> tuple[Restart, ...]:
        return self.restarts[1:]

    @cached_property
    def solved(self) -> SqueezedCircuit:
        """The same ansatz and bounds, by the direct solver."""
        return self._fitted(train=TrainConfig()).fit.circuit

    def through_levin_sum(self) -> Restart:
        """The fixed start again, with the Kerr gates as the paper's sum of branches."""
        train = self.config.train.model_copy(update={"kerr": "levin", "seeds": ()})
        return self._fitted(train=train).fit.restarts[0]

    def tails_model(self, days: int) -> Model:
        """Ansatz `tails` with its defaults, fitted to the first `days` returns alone."""
        sections = {"circuit": CircuitConfig(ansatz="tails"), "train": TrainConfig()}
        return self.fit_model(
            self.config.model_copy(update=sections), self.dataset.window(0, days)
        ).model

    def _fitted(self, **sections: object) -> Fitted:
        return self.fit_model(self.config.model_copy(update=sections), self.dataset)
