"""A trained model: a circuit, the affine map of Eq. 8, and the names of its outputs."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from qpg_cli import progress
from qpg_cli.errors import InputError
from qpg_cli.optics import Floats
from qpg_cli.optics.circuit import Circuit
from qpg_cli.optics.density import log_density
from qpg_cli.optics.homodyne import Sampler

UNITS = ("data", "simple", "standard", "raw")


@dataclass(frozen=True, eq=False)
class Model:
    """Samples in data units are `scale`·x + `shift`, for homodyne outcomes x.

    `kind` is the `data.kind` that it was fitted to. Prices and returns are modelled as log returns.
    """

    assets: tuple[str, ...]
    kind: str
    circuit: Circuit
    scale: Floats
    shift: Floats

    @classmethod
    def matching(
        cls, circuit: Circuit, assets: tuple[str, ...], kind: str, observations: Floats | None
    ) -> "Model":
        """Eq. 8 from the circuit's exact moments. With no observations, outputs are standard."""
        raw_deviation = np.sqrt(circuit.covariance().diagonal())
        if observations is None:
            return cls(assets, kind, circuit, 1 / raw_deviation, np.zeros(circuit.modes))
        scale = observations.std(axis=0, ddof=1) / raw_deviation
        return cls(assets, kind, circuit, scale, observations.mean(axis=0))

    @property
    def is_of_returns(self) -> bool:
        return self.kind in ("prices", "returns")

    @cached_property
    def raw_deviation(self) -> Floats:
        """Each output's standard deviation before the affine map."""
        return np.sqrt(self.circuit.covariance().diagonal())

    def log_density(self, rows: Floats) -> Floats:
        """The exact log density of each row, in data units. Raises NoExactForm if there is none."""
        outcomes = (rows - self.shift) / self.scale
        return log_density(self.circuit, outcomes, progress.track) - np.log(self.scale).sum()

    def sample(self, shots: int, rng: np.random.Generator, units: str = "data") -> Floats:
        """Samples of shape (shots, N)."""
        return self._finished(self._sampler(units).draw(shots, rng), units)

    def sample_blocks(
        self, shots: int, rng: np.random.Generator, units: str = "data"
    ) -> Iterator[Floats]:
        """The same rows as `sample`, a block at a time."""
        blocks = self._sampler(units).blocks(shots, rng)
        return (self._finished(block, units) for block in blocks)

    def _sampler(self, units: str) -> Sampler:
        if units not in UNITS:
            raise InputError(f"Units must be one of {', '.join(UNITS)}; got {units!r}.")
        if units == "simple" and not self.is_of_returns:
            raise InputError(
                f"Units 'simple' need prices or returns, but this run has data.kind: {self.kind}. "
                "Use data, standard or raw."
            )
        if units == "raw":
            return Sampler(self.circuit)
        return Sampler(self.circuit, 1 / self.raw_deviation if units == "standard" else self.scale)

    def _finished(self, scaled: Floats, units: str) -> Floats:
        if units in ("data", "simple"):
            scaled += self.shift
        return np.expm1(scaled, out=scaled) if units == "simple" else scaled
