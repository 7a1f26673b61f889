"""What every training method receives and returns."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Generic, TypeVar

import numpy as np

from qpg_cli.optics import Floats
from qpg_cli.optics.circuit import Circuit
from qpg_cli.optics.sources import Layout
from qpg_cli.optics.squeezed import SqueezedCircuit

EXACT_RESIDUAL = 1e-9
SINGULAR_EIGENVALUE = 1e-10

Trained = TypeVar("Trained", bound=Circuit, covariant=True)


def layout_for(ansatz: str, modes: int) -> Layout:
    return Layout(modes, modes // 2 if ansatz == "pairs" else 0)


@dataclass(frozen=True, eq=False)
class Problem:
    """A target correlation matrix, and what is fixed about the circuit that must produce it."""

    target: Floats
    ansatz: str
    kappa: Floats
    transmission: Floats
    squeezing_bounds: tuple[float, float]
    angle_bounds: tuple[float, float] = (0.0, np.pi)

    @property
    def modes(self) -> int:
        return len(self.target)

    @cached_property
    def layout(self) -> Layout:
        return layout_for(self.ansatz, self.modes)

    @property
    def allows_every_mesh(self) -> bool:
        """Angles within any range of π can make every mesh."""
        lowest, highest = self.angle_bounds
        return self.modes == 1 or highest - lowest >= np.pi

    @property
    def lowest_angle(self) -> float:
        """Where a range of π within the bounds starts: near 0, so that no digits are lost."""
        lowest, highest = self.angle_bounds
        return max(lowest, min(0.0, highest - np.pi))

    def circuit(self, squeezing: Floats, phases: Floats, angles: Floats) -> SqueezedCircuit:
        return SqueezedCircuit(
            self.ansatz, squeezing, phases, self.kappa, angles, self.transmission
        )


@dataclass(frozen=True, eq=False)
class Restart(Generic[Trained]):
    """One run of an optimiser. `trace` has a row per function evaluation: the loss and MSE_full."""

    name: str
    circuit: Trained
    trace: Floats
    mse_full: float
    status: str
    stopped_by: str


@dataclass(frozen=True, eq=False)
class Fit(Generic[Trained]):
    """The trained circuit. `details` are stored with the run, and `notes` are told to the user."""

    circuit: Trained
    method: str
    status: str
    details: dict[str, Any] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    restarts: tuple[Restart, ...] = ()
    used_keys: tuple[str, ...] = ()  # of `train`, where the method reads only some
