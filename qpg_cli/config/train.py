"""The `train` section."""

from typing import Annotated, Literal

from pydantic import Field, field_validator

from qpg_cli.paper.branches.settings import LevinSettings
from qpg_cli.settings import AnyCase, Count, OneOrMany, Section, Seed


class Start(Section):
    kind: Annotated[Literal["fixed", "informed"], AnyCase] = "fixed"
    squeezing: float = Field(default=0.35, ge=0)


class TrainConfig(Section):
    method: Annotated[Literal["direct", "lbfgs"], AnyCase] = "direct"
    gradient: Annotated[Literal["analytic", "finite-difference"], AnyCase] = "analytic"
    loss: Annotated[Literal["mmd", "mse"], AnyCase] = "mmd"
    gamma: float = Field(default=1, gt=0)
    kerr: Annotated[Literal["exact", "levin", "fourier"], AnyCase] = "exact"
    levin: LevinSettings = Field(default_factory=LevinSettings)
    init: Start = Field(default_factory=Start)
    seeds: Annotated[tuple[Seed, ...], OneOrMany] = ()
    max_evaluations: Count = Field(default=15_000, ge=1)
    effort: float = Field(default=1, ge=1e-3, le=100)

    @field_validator("seeds")
    @classmethod
    def _are_distinct(cls, seeds: tuple[int, ...]) -> tuple[int, ...]:
        if len(set(seeds)) < len(seeds):
            raise ValueError(f"train.seeds repeats a seed: {list(seeds)}. List each once.")
        return seeds

    def changed_keys(self) -> list[str]:
        """The keys that differ from their defaults."""
        defaults = TrainConfig()
        return [key for key, value in self if value != getattr(defaults, key)]
