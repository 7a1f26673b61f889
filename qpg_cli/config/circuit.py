"""The `circuit` section."""

import math
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    TypeAdapter,
    field_validator,
    model_validator,
)

from qpg_cli.config.layers import checked_layers
from qpg_cli.errors import InputError
from qpg_cli.optics import DB_PER_UNIT_SQUEEZING, Floats
from qpg_cli.optics.device import PLATFORMS, Device
from qpg_cli.settings import AnyCase, OneOrMany, Section

MAX_MODES = 2000
MAX_SQUEEZING = 5.0
_WIDEST_ANGLE = 100.0  # an angle much further from 0 has too few digits for an exact mesh
DEVICE_KEYS = ("device", "source_efficiency", "splitter_loss_db", "phase_jitter", "depth")


_STRENGTHS: TypeAdapter[tuple[float, ...] | None] = TypeAdapter(
    Annotated[tuple[Annotated[float, Field(ge=-1e3, le=1e3)], ...], OneOrMany] | None
)


def _kappa(value: object) -> object:
    """Numbers are checked apart from the word, so that a fault gets one message."""
    return "learn" if str(value).lower() == "learn" else _STRENGTHS.validate_python(value)


class Bounds(Section):
    squeezing: tuple[float, float] | None = None
    beamsplitter: tuple[float, float] = (0, math.pi)

    @field_validator("beamsplitter")
    @classmethod
    def _near_zero(cls, bounds: tuple[float, float]) -> tuple[float, float]:
        if max(bounds[0], -bounds[1]) > _WIDEST_ANGLE / 2:
            raise ValueError(
                f"circuit.bounds.beamsplitter is {list(bounds)}, but angles are in radians and "
                "repeat every 2π. Give a range near 0."
            )
        return max(bounds[0], -_WIDEST_ANGLE), min(bounds[1], _WIDEST_ANGLE)

    @model_validator(mode="after")
    def _is_ordered(self) -> Self:
        for key, bounds in self:
            if bounds and bounds[0] > bounds[1]:
                raise ValueError(
                    f"circuit.bounds.{key} must be [lowest, highest]; got {list(bounds)}."
                )
        if self.squeezing and (self.squeezing[0] < 0 or self.squeezing[1] > MAX_SQUEEZING):
            raise ValueError(
                f"circuit.bounds.squeezing must lie within [0, {MAX_SQUEEZING:g}]; got "
                f"{list(self.squeezing)}. It is the amplitude r, and r = 1 is 8.7 dB."
            )
        return self


class CircuitConfig(Section):
    # Left out, `Config` chooses it from the other settings.
    ansatz: Annotated[str, AnyCase] = "tails"
    # Left out, it is true under forecast and backtest, and otherwise false.
    memory: bool | None = None
    layers: (
        Annotated[tuple[Annotated[str, AnyCase], ...], AfterValidator(checked_layers), OneOrMany]
        | None
    ) = None
    modes: int | None = Field(default=None, ge=1, le=MAX_MODES)
    # Left out, there are no Kerr gates.
    kappa: Annotated[tuple[float, ...] | Literal["learn"] | None, BeforeValidator(_kappa)] = None
    transmission: Annotated[tuple[Annotated[float, Field(ge=1e-6, le=1)], ...], OneOrMany] = (1.0,)
    bounds: Bounds = Field(default_factory=Bounds)
    # A preset fills in the efficiency and the squeezing bound, where those are left out.
    device: Annotated[Literal["bulk", "lithium-niobate", "silicon-nitride"], AnyCase] | None = None
    source_efficiency: float | None = Field(default=None, ge=1e-6, le=1)
    splitter_loss_db: float | None = Field(default=None, ge=0, le=10)
    phase_jitter: float | None = Field(default=None, ge=0, le=math.pi)
    depth: int | None = Field(default=None, ge=1, le=MAX_MODES)

    def squeezing_bounds(self, most: float = MAX_SQUEEZING) -> tuple[float, float]:
        """`most` is the family's own limit, which holds where no bound or device is given."""
        if self.device:
            most = min(most, PLATFORMS[self.device].squeezing_db / DB_PER_UNIT_SQUEEZING)
        return self.bounds.squeezing or (0.0, most)

    def hardware(self) -> Device | None:
        """The device that the keys describe, or None if none of them is set."""
        if all(getattr(self, key) is None for key in DEVICE_KEYS):
            return None
        efficiency = PLATFORMS[self.device].source_efficiency if self.device else 1.0
        return Device(
            self.source_efficiency or efficiency,
            self.splitter_loss_db or 0.0,
            self.phase_jitter or 0.0,
            self.depth,
        )

    def check_modes(self, assets: int) -> None:
        if assets > MAX_MODES:
            raise InputError(
                f"The data has {assets} assets, and the limit is {MAX_MODES} modes. "
                "Choose fewer with data.assets."
            )
        if self.modes not in (None, assets):
            raise InputError(
                f"circuit.modes is {self.modes}, but the data has {assets} assets and each takes "
                "one mode. Remove circuit.modes, or change data.assets."
            )

    def per_mode(self, key: Literal["kappa", "transmission"], modes: int) -> Floats:
        values = getattr(self, key) or (0.0,)
        if values == "learn":
            raise InputError(
                f"circuit.kappa: learn is for circuit.ansatz: tails, and this is {self.ansatz}. "
                "Give a number, or set circuit.ansatz: tails."
            )
        if len(values) not in (1, modes):
            raise InputError(
                f"circuit.{key} has {len(values)} values, but the circuit has {modes} modes. "
                "Give one value, or one a mode."
            )
        return np.full(modes, values, float)
