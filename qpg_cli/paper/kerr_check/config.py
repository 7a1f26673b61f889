"""The config of `qpg kerr-check`. Its defaults are the paper's Appendix B."""

from typing import Annotated, Any, Literal

from pydantic import Field, field_validator, model_validator

from qpg_cli.files.names import checked_name
from qpg_cli.optics.fock import MAX_KERR_SQUEEZING
from qpg_cli.paper.branches.settings import FourierSettings, LevinSettings
from qpg_cli.settings import AnyCase, Count, OneOrMany, Section

RuleName = Annotated[Literal["levin", "fourier"], AnyCase]
Strength = Annotated[float, Field(ge=-1e3, le=1e3)]


class _OneForAll(Section):
    @model_validator(mode="before")
    @classmethod
    def _spread(cls, value: Any) -> Any:
        """One number stands for every key of the section."""
        is_one = isinstance(value, str | float | int)
        return dict.fromkeys(cls.model_fields, value) if is_one else value


class LevinTolerance(_OneForAll):
    """`phase` admits the paper's own largest error, about 6e-2."""

    phase: float = Field(default=0.07, ge=0)
    moments: float = Field(default=5e-3, ge=0)
    state: float = Field(default=5e-3, ge=0)


class FourierTolerance(_OneForAll):
    """Rounding error only, with room for a thousand photons."""

    phase: float = Field(default=1e-10, ge=0)
    moments: float = Field(default=1e-10, ge=0)
    state: float = Field(default=1e-10, ge=0)


class Tolerances(_OneForAll):
    levin: LevinTolerance = Field(default_factory=LevinTolerance)
    fourier: FourierTolerance = Field(default_factory=FourierTolerance)


class Probe(Section):
    """The circuit whose moments are compared: by default the paper's five-mode start."""

    modes: int = Field(default=5, ge=1, le=500)
    squeezing: float = Field(default=0.35, ge=0, le=MAX_KERR_SQUEEZING)


class KerrCheckConfig(Section):
    name: str = "kerr-check"
    kappa: Annotated[tuple[Strength, ...], OneOrMany] = Field(
        default=(1e-5, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6), max_length=1000
    )
    max_photons: Count = Field(default=8, ge=0, le=1000)
    probe: Probe = Field(default_factory=Probe)
    rules: Annotated[tuple[RuleName, ...], OneOrMany] = ("levin", "fourier")
    levin: LevinSettings = Field(default_factory=LevinSettings)
    fourier: FourierSettings = Field(default_factory=FourierSettings)
    tolerance: Tolerances = Field(default_factory=Tolerances)

    _name_is_a_folder = field_validator("name")(checked_name)

    @field_validator("kappa", "rules")
    @classmethod
    def _has_entries(cls, values: tuple[Any, ...]) -> tuple[Any, ...]:
        if not values:
            raise ValueError("Neither kappa nor rules may be empty. List one, or remove the key.")
        return tuple(dict.fromkeys(values))
