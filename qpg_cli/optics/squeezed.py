"""The paper's circuit: squeezers, phases, Kerr gates, a real mesh, loss and homodyne detection."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from qpg_cli.optics import Floats
from qpg_cli.optics.circuit import Circuit, after_loss, check_counts
from qpg_cli.optics.device import Device
from qpg_cli.optics.gates import Column, mesh_columns, on_each_mode
from qpg_cli.optics.kerr_tables import SourceTables
from qpg_cli.optics.mesh import mesh_matrix, splitter_count
from qpg_cli.optics.mixture import Levels, SourceMixture
from qpg_cli.optics.non_gaussianity import fourth_cumulants
from qpg_cli.optics.sampler import Sampler
from qpg_cli.optics.sources import Layout, ResponseOfSqueezing, Sources

if TYPE_CHECKING:
    from qpg_cli.optics.device_circuit import DeviceCircuit


@dataclass(frozen=True, eq=False)
class SqueezedCircuit(Circuit):
    """`squeezing` has one entry a source, `angles` one a beam splitter, and the rest one a mode."""

    ansatz: str
    squeezing: Floats
    phases: Floats
    kappa: Floats
    angles: Floats
    transmission: Floats

    def __post_init__(self) -> None:
        modes = self.sources.layout.modes
        check_counts(
            angles=(self.angles, splitter_count(modes)), transmission=(self.transmission, modes)
        )

    @cached_property
    def sources(self) -> Sources:
        return Sources(self.squeezing, self.phases, self.kappa)

    @property
    def layout(self) -> Layout:
        return self.sources.layout

    @cached_property
    def mesh(self) -> Floats:
        return mesh_matrix(self.angles, self.modes)

    def columns(self) -> Iterator[Column]:
        yield from self.sources.columns()
        yield from mesh_columns("mesh", self.angles, self.modes)
        yield from on_each_mode("loss", "loss", self.transmission, idle=1)

    def covariance(self, response: ResponseOfSqueezing | None = None) -> Floats:
        """`response` stands in for the Kerr gates' closed form."""
        lossless = self.mesh @ self.sources.covariance(response) @ self.mesh.T
        return after_loss((lossless + lossless.T) / 2, self.transmission)

    def sampler(self) -> Sampler:
        if self.is_gaussian:
            return Sampler.normal(self.covariance())
        tables, mixture = SourceTables(self.sources), self.source_mixture()
        return Sampler(tables.draw, mixture.linear_map.T, mixture.noise, 0.0, tables.block_values)

    def source_mixture(self) -> SourceMixture:
        phases = self.layout.summed(self.phases)[:, None]
        return SourceMixture(
            np.sqrt(self.transmission)[:, None] * self.mesh,
            np.sqrt(1 - self.transmission),
            self.sources.densities(),
            self.layout.source_modes(),
            lambda shallow, _: Levels(phases[:, : not shallow], np.zeros(int(not shallow))),
        )

    def excess_kurtosis(self) -> Floats:
        if self.is_gaussian:
            return np.zeros(self.modes)
        cumulants = fourth_cumulants(self.sources, self.source_mixture().linear_map)
        return cumulants / self.covariance().diagonal() ** 2

    def on_device(self, device: Device, most_squeezing: float = np.inf) -> "DeviceCircuit":
        from qpg_cli.optics.device_circuit import DeviceCircuit  # late: it extends this class

        perfect = DeviceCircuit(**self.stored(), device=Device(), order=np.arange(self.modes))
        return perfect.on_device(device, most_squeezing)

    def stored(self) -> dict[str, Any]:
        return asdict(self)
