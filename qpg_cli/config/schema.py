"""A whole experiment's settings."""

from pydantic import Field, field_validator

from qpg_cli.config.circuit import CircuitConfig
from qpg_cli.config.evaluate import EvaluateConfig
from qpg_cli.config.sample import SampleConfig
from qpg_cli.config.sweep import SweepConfig
from qpg_cli.config.train import TrainConfig
from qpg_cli.datasets.settings import DataConfig
from qpg_cli.files.names import checked_name
from qpg_cli.settings import Section


class Config(Section):
    name: str
    data: DataConfig = Field(default_factory=DataConfig)
    circuit: CircuitConfig = Field(default_factory=CircuitConfig)
    train: TrainConfig = Field(default_factory=TrainConfig)
    sample: SampleConfig = Field(default_factory=SampleConfig)
    evaluate: EvaluateConfig = Field(default_factory=EvaluateConfig)
    sweep: SweepConfig | None = None

    _name_is_a_folder = field_validator("name")(checked_name)
