"""The paper's circuit on a real chip."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from qpg_cli.errors import InputError
from qpg_cli.optics import Floats
from qpg_cli.optics.circuit import NoExactForm, NoSampler, after_loss, check_counts
from qpg_cli.optics.device import Device
from qpg_cli.optics.device_mesh import DeviceMesh
from qpg_cli.optics.gates import Column, on_each_mode
from qpg_cli.optics.jitter import JitteredShots
from qpg_cli.optics.kerr_tables import SourceTables
from qpg_cli.optics.lossy_kerr import lossy_positions
from qpg_cli.optics.mesh import splitter_count
from qpg_cli.optics.mixture import SourceMixture
from qpg_cli.optics.non_gaussianity import fourth_cumulants
from qpg_cli.optics.sampler import Sampler
from qpg_cli.optics.sources import ResponseOfSqueezing, Sources
from qpg_cli.optics.squeezed import SqueezedCircuit


@dataclass(frozen=True, eq=False)
class DeviceCircuit(SqueezedCircuit):
    """Settings are by mode, and the outputs by asset: mode k carries asset `order[k]`."""

    device: Device
    order: np.ndarray

    def __post_init__(self) -> None:
        modes = self.layout.modes
        check_counts(
            angles=(self.angles, splitter_count(modes, self.device.depth)),
            transmission=(self.transmission, modes),
        )
        if sorted(self.order) != list(range(modes)):
            raise ValueError("order must give each asset one mode")

    @cached_property
    def sources(self) -> Sources:
        return Sources(self.squeezing, self.phases, self.kappa, self.device.source_efficiency)

    @cached_property
    def mesh(self) -> Floats:
        """With its loss, so not orthogonal."""
        return self.chip.transfer(self.angles)

    @cached_property
    def chip(self) -> DeviceMesh:
        return DeviceMesh(self.device, self.modes)

    @cached_property
    def asset_modes(self) -> np.ndarray:
        """The mode of each asset."""
        return np.argsort(self.order)

    @property
    def readout(self) -> Floats | None:
        is_in_order = (self.order == np.arange(self.modes)).all()
        return None if is_in_order else np.eye(self.modes)[self.asset_modes]

    @property
    def is_lossy(self) -> bool:
        return super().is_lossy or self._loses_on_chip

    @property
    def _loses_on_chip(self) -> bool:
        return self.device.source_efficiency < 1 or self.device.splitter_loss_db > 0

    def columns(self) -> Iterator[Column]:
        yield from self.sources.columns()
        yield from self.chip.columns(self.angles)
        yield from on_each_mode("loss", "loss", self.transmission, idle=1)

    def covariance(self, response: ResponseOfSqueezing | None = None) -> Floats:
        excess = self.chip.excess(self.sources.variances(), self.sources.covariance(response))
        if self.device.phase_jitter:
            by_mode = after_loss(self.chip.propagate(excess, self.angles), self.transmission)
            return by_mode[np.ix_(self.asset_modes, self.asset_modes)]
        carried = self._linear_map @ excess[0] @ self._linear_map.T
        return (carried + carried.T) / 2 + np.eye(self.modes)

    @cached_property
    def _linear_map(self) -> Floats:
        """From the sources' positions to the outputs, if there is no jitter."""
        return (np.sqrt(self.transmission)[:, None] * self.mesh)[self.asset_modes]

    def sampler(self) -> Sampler:
        if self.is_gaussian:
            return Sampler.normal(self.covariance())
        if self.device.phase_jitter:
            return self._jittered_sampler()
        tables, matrix = SourceTables(self.sources), self._linear_map
        draw = (
            partial(lossy_positions, self.sources) if self.sources.efficiency < 1 else tables.draw
        )
        vacuum, directions = np.linalg.eigh(np.eye(self.modes) - matrix @ matrix.T)

        def with_vacuum(shots: int, rng: np.random.Generator) -> Floats:
            return np.hstack([draw(shots, rng), rng.standard_normal((shots, self.modes))])

        mixing = np.hstack([matrix, directions * np.sqrt(vacuum.clip(0))]).T
        return Sampler(with_vacuum, mixing, block_values=tables.block_values)

    def _jittered_sampler(self) -> Sampler:
        if self.kappa.any():
            raise NoSampler(
                "Phase jitter after Kerr gates mixes each source's position with its momentum, and "
                "we know no efficient exact sampler for that. Its covariance is still exact. To "
                "sample, train with circuit.kappa: 0 or circuit.phase_jitter: 0."
            )
        shots = JitteredShots(self.sources, self.chip, self.angles)
        mixing = np.diag(np.sqrt(self.transmission))[:, self.asset_modes]
        return Sampler(shots.draw, mixing, np.sqrt(1 - self.transmission)[self.asset_modes])

    def source_mixture(self) -> SourceMixture:
        if self.device.phase_jitter:
            raise NoExactForm(
                "Under phase jitter the density is an integral over a phase for each mode and "
                "mesh column, with no exact form."
            )
        if self._loses_on_chip:
            raise NoExactForm(
                "Loss on a chip with Kerr gates mixes each source's state or couples the sources, "
                "so the density has no exact form here. Its samples are still exact."
            )
        noise = np.sqrt(1 - self.transmission)[self.asset_modes]
        return replace(super().source_mixture(), linear_map=self._linear_map, noise=noise)

    def excess_kurtosis(self) -> Floats:
        if self.is_gaussian:
            return np.zeros(self.modes)
        if self.device.phase_jitter or self.device.source_efficiency < 1:
            raise NoExactForm("Jitter, or loss before Kerr gates, leaves no exact fourth moments.")
        return fourth_cumulants(self.sources, self._linear_map) / self.covariance().diagonal() ** 2

    def as_set(self) -> "DeviceCircuit":
        return self

    def on_device(self, device: Device, most_squeezing: float = np.inf) -> "DeviceCircuit":
        """A deeper chip leaves its further splitters at zero, where they still lose light."""
        splitters = splitter_count(self.modes, device.depth)
        if self.angles[splitters:].any():
            raise InputError(
                f"This circuit uses {len(self.chip.layers)} mesh columns, so its settings do not "
                f"fit on a chip with {device.columns(self.modes)}. Train a new run with "
                f"--set circuit.depth={device.columns(self.modes)}."
            )
        angles = np.concatenate([self.angles, np.zeros(splitters)])[:splitters]
        squeezing = np.minimum(self.squeezing, most_squeezing)
        return replace(self, squeezing=squeezing, angles=angles, device=device)
