"""A whole experiment's settings."""

from typing import Self

from pydantic import Field, field_validator, model_validator

from qpg_cli.config.backtest import BacktestConfig
from qpg_cli.config.circuit import CircuitConfig
from qpg_cli.config.evaluate import EvaluateConfig
from qpg_cli.config.sample import SampleConfig
from qpg_cli.config.sweep import SweepConfig
from qpg_cli.config.train import TrainConfig
from qpg_cli.datasets.settings import DataConfig
from qpg_cli.files.names import checked_name
from qpg_cli.settings import Section

_OF_THE_PAPERS_CIRCUIT = tuple(
    f"{key}."
    for key in (
        "train",
        *("circuit.kappa", "circuit.bounds", "circuit.transmission"),
        *("circuit.splitter_loss_db", "circuit.phase_jitter", "circuit.depth"),
    )
)


class Config(Section):
    name: str
    data: DataConfig = Field(default_factory=DataConfig)
    circuit: CircuitConfig = Field(default_factory=CircuitConfig)
    train: TrainConfig = Field(default_factory=TrainConfig)
    sample: SampleConfig = Field(default_factory=SampleConfig)
    evaluate: EvaluateConfig = Field(default_factory=EvaluateConfig)
    backtest: BacktestConfig | None = None
    sweep: SweepConfig | None = None

    _name_is_a_folder = field_validator("name")(checked_name)

    @model_validator(mode="after")
    def _has_an_ansatz(self) -> Self:
        """The choice does not count as set, so later overrides can still change it."""
        if "ansatz" not in self.circuit.model_fields_set:
            circuit = self.circuit.model_copy()
            vars(circuit)["ansatz"], vars(self)["circuit"] = self.default_ansatz()[0], circuit
        if self.circuit.layers and self.circuit.ansatz != "custom":
            raise ValueError(
                f"circuit.layers is for circuit.ansatz: custom, and this is {self.circuit.ansatz}. "
                "Change the ansatz, or remove the layers."
            )
        return self

    def default_ansatz(self) -> tuple[str, str]:
        """The ansatz where none is named, and the reason for it."""
        stated = {f"circuit.{key}" for key in self.circuit.model_fields_set}
        stated |= {f"train.{key}" for key in self.train.model_fields_set}
        stated |= set(self.sweep.grid if self.sweep else ())
        if "circuit.layers" in stated:
            return "custom", "circuit.layers is set"
        if self.circuit.memory:
            return "tails", "it is the one that takes circuit.memory"
        if self.data.kind == "correlation":
            return "pairs", "a correlation matrix has no rows to fit tails to"
        if self.circuit.kappa == "learn":
            return "tails", "circuit.kappa: learn is a setting of tails"
        for key in sorted(stated):
            if f"{key}.".startswith(_OF_THE_PAPERS_CIRCUIT):
                return "pairs", f"{key} describes the paper's circuit"
        return "tails", "it suits rows of data"
