"""What a family of circuits provides. Its circuits answer the rest themselves."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

import numpy as np

from qpg_cli.config.schema import Config
from qpg_cli.datasets.moments import Moments
from qpg_cli.optics import Floats
from qpg_cli.optics.memory import Memory
from qpg_cli.training.problem import Fit, Problem


@dataclass(frozen=True, eq=False)
class FitTask:
    """`rows` are the training observations behind the `moments`, if there are any."""

    config: Config
    moments: Moments
    rows: Floats | None
    jobs: int = 1

    @property
    def target(self) -> Floats:
        return self.moments.correlation

    def problem(self, most_squeezing: float) -> Problem:
        """`most_squeezing` is the bound where the config gives none."""
        circuit, modes = self.config.circuit, len(self.target)
        return Problem(
            self.target,
            circuit.ansatz,
            circuit.per_mode("kappa", modes),
            circuit.per_mode("transmission", modes),
            circuit.squeezing_bounds(most_squeezing),
            circuit.bounds.beamsplitter,
        )


class SqueezingBudget(NamedTuple):
    """MSE_full by the limit on squeezing in dB. Each is a real circuit's, so an upper bound.

    `exact_db` is the least squeezing that fits exactly, where that is known. A family that fits
    the shape gives the outputs' mean excess kurtosis and the mean log-likelihood too, by the same
    limits and under `math.inf` for the circuit as it was trained.
    """

    mse_full: dict[float, float]
    exact_db: float | None
    method: str
    excess_kurtosis: dict[float, float] | None = None
    log_likelihood: dict[float, float] | None = None


class Family(Protocol):
    """A module with these names."""

    # Whether a few rows an asset get shrunk correlations, unless `data.correlation` says.
    SHRINKS_BY_DEFAULT: bool
    # Whether the fit looks at the rows' distribution, and not only at their correlations.
    FITS_SHAPE: bool

    def fit(self, task: FitTask) -> Fit: ...

    def load(self, stored: dict[str, Any], modes: int) -> Any:
        """The circuit whose `stored()` this is. Raises ValueError, KeyError or TypeError."""

    def squeezing_budget(
        self, circuit: Any, target: Floats, limits_db: Sequence[float], outcomes: Floats | None
    ) -> SqueezingBudget:
        """`outcomes` are the training rows before the affine map, if they can be scored."""


class MemoryFit(NamedTuple):
    """`target` holds the correlations that the memory asks of the next day's circuit."""

    memory: Memory
    target: Floats
    fit: Fit


class FamilyWithMemory(Family, Protocol):
    """A family that takes `circuit.memory`."""

    def fit_with_memory(self, task: FitTask, as_of: str | None) -> MemoryFit: ...

    def load_memory(self, stored: dict[str, Any], circuit: Any, scale: Floats) -> Memory:
        """The memory whose `stored()` this is, and whose day has this circuit and scale."""


def stored_numbers(
    stored: dict[str, Any], key: str, lowest: float = -np.inf, highest: float = np.inf
) -> Floats:
    values = np.array(stored[key], float)
    if not (np.isfinite(values) & (values >= lowest) & (values <= highest)).all():
        raise ValueError(f"{key} holds a value that is out of range")
    return values
