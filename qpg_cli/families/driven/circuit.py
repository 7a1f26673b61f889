"""The `tails` circuit: driven sources, and a real linear map that makes the correlations.

    p(x) = |det A|⁻¹ Σ_k P(k) Π_j p_j((A⁻¹x)_j | k)

k runs over the levels of the shared drive, and j over the sources.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from qpg_cli import progress
from qpg_cli.errors import InputError
from qpg_cli.families.driven.modulated_sources import ModulatedSources
from qpg_cli.families.driven.propagation import propagated_log_density
from qpg_cli.families.driven.sources import DrivenSources
from qpg_cli.families.driven.storage import stored_settings
from qpg_cli.optics import Floats
from qpg_cli.optics.circuit import Circuit, Drive, after_loss, check_counts, correlation_of
from qpg_cli.optics.device import Device
from qpg_cli.optics.gates import Column, on_each_mode
from qpg_cli.optics.linear_map import LinearMap
from qpg_cli.optics.mixture import SourceMixture
from qpg_cli.optics.normal import inverse_root
from qpg_cli.optics.normal_mixture import FARTHEST
from qpg_cli.optics.sampler import BLOCK_VALUES, LARGE_BLOCK_VALUES, Sampler

_HOLED_VALUES = 2**18


@dataclass(frozen=True, eq=False)
class DrivenCircuit(Circuit):
    """The map is two meshes with squeezers between, or `is_digital`: applied after detection.

    Loss stands before the detectors either way, so a digital map has it on each source alone.
    """

    sources: DrivenSources
    linear_map: LinearMap
    transmission: Floats
    is_digital: bool = False
    ansatz: str = "tails"

    def __post_init__(self) -> None:
        check_counts(
            squeezing=(self.sources.squeezing, self.modes),
            displacement=(self.sources.displacement, self.modes),
            phases=(self.sources.phases, self.modes),
            drives=(self.sources.shared.mean_rotation(0).real, self.modes),
        )

    @property
    def is_gaussian(self) -> bool:
        return False

    @property
    def readout(self) -> Floats | None:
        return self.linear_map.matrix if self.is_digital else None

    @property
    def drives(self) -> Mapping[str, Drive]:
        return self.sources.drives

    @property
    def detected(self) -> DrivenSources:
        """The sources as the linear map receives them."""
        has_loss = self.is_digital and self.is_lossy
        return self.sources.attenuated(self.transmission) if has_loss else self.sources

    def with_linear_map(self, matrix: Floats) -> "DrivenCircuit":
        return replace(self, linear_map=LinearMap(matrix))

    def with_sources(self, sources: DrivenSources) -> "DrivenCircuit":
        """Other sources, under a map that is scaled to keep the outputs' covariance."""
        # A digital map receives the vacuum that loss lets in, as well as the source.
        before = self.transmission if self.is_digital else np.ones(self.modes)
        old, new = (
            whitening(after_loss(each.covariance, before)) for each in (self.sources, sources)
        )
        restored = self.linear_map.matrix @ np.linalg.solve(old, new)
        return replace(self, sources=sources).with_linear_map(restored)

    def on_device(self, device: Device, most_squeezing: float = np.inf) -> "DrivenCircuit":
        """The same gates, but that the map is applied after detection and so needs no mesh."""
        if not isinstance(self.sources, ModulatedSources):
            raise InputError(
                "This tails circuit has Kerr gates, which no device has. Train it again with the "
                "device's keys, and without circuit.kappa."
            )
        sources = replace(self.sources, efficiency=np.full(self.modes, device.source_efficiency))
        return replace(self, is_digital=True).with_sources(sources.cut(most_squeezing))

    def _signed_sources(self) -> DrivenSources:
        """A mesh leaves a sign on each input, which is a phase of π."""
        if self.is_digital:
            return self.sources
        flips = np.pi * (self.linear_map.settings.signs < 0)
        return replace(self.sources, phases=self.sources.phases + flips)

    def columns(self) -> Iterator[Column]:
        yield from self._signed_sources().columns()
        if not self.is_digital:
            yield from self.linear_map.settings.columns()
        yield from on_each_mode("loss", "loss", self.transmission, idle=1)

    def stored(self) -> dict[str, Any]:
        linear = self.linear_map.matrix if self.is_digital else self.linear_map.settings
        settings = stored_settings(self._signed_sources(), linear, self.transmission)
        return {"ansatz": self.ansatz} | settings

    @property
    def _signal(self) -> Floats:
        """The outputs are this matrix times the sources, plus the vacuum that loss lets in."""
        amplitudes = np.sqrt(self.transmission)
        return self.linear_map.matrix * (amplitudes if self.is_digital else amplitudes[:, None])

    @property
    def _vacuum(self) -> Floats:
        """The vacuum's part of the outputs is this matrix times unit normals."""
        mixing = self.linear_map.matrix if self.is_digital else np.eye(self.modes)
        return mixing * np.sqrt(1 - self.transmission)

    def mean(self) -> Floats:
        return self._signal @ self.sources.means

    def covariance(self) -> Floats:
        scaled = self._signal @ np.linalg.cholesky(self.sources.covariance)
        return scaled @ scaled.T + (self._vacuum @ self._vacuum.T if self.is_lossy else 0)

    def excess_kurtosis(self) -> Floats:
        return self.sources.cumulants(self._signal)[1] / self.covariance().diagonal() ** 2

    def skewness(self) -> Floats:
        return self.sources.cumulants(self._signal)[0] / self.covariance().diagonal() ** 1.5

    def sampler(self) -> Sampler:
        block = BLOCK_VALUES if isinstance(self.sources, ModulatedSources) else LARGE_BLOCK_VALUES
        if not (self.is_digital and self.is_lossy):
            return Sampler(self.sources.draw, self._signal.T, self._vacuum.diagonal(), 0.0, block)
        detectors = replace(self.with_linear_map(np.eye(self.modes)), is_digital=False).sampler()
        return Sampler(detectors.draw, self.linear_map.matrix.T, block_values=block)

    def source_mixture(self) -> SourceMixture:
        if self.is_digital:
            return self.detected.mixture(self.linear_map.matrix, np.zeros(self.modes))
        return self.sources.mixture(self._signal, np.sqrt(1 - self.transmission))

    def log_density(self, outcomes: Floats) -> Floats:
        sources = self.detected
        if not isinstance(sources, ModulatedSources) or (self.is_lossy and not self.is_digital):
            return super().log_density(outcomes)
        unmixing, is_missing = np.linalg.inv(self.linear_map.matrix), np.isnan(outcomes)
        positions = np.nan_to_num(outcomes).clip(-FARTHEST, FARTHEST) @ unmixing.T
        holes, logs = is_missing.sum(axis=1), np.zeros(len(outcomes))
        logs[holes == 0] = sources.log_density(positions[holes == 0])
        for rows in progress.track(_alike_rows(holes, self.modes), "Integrating over holes"):
            missing = np.nonzero(is_missing[rows])[1].reshape(len(rows), -1)
            logs[rows] = propagated_log_density(sources, positions[rows], unmixing.T[missing].mT)
        return np.where(holes < self.modes, logs + np.linalg.slogdet(unmixing)[1], 0)


def whitening(covariance: Floats) -> Floats:
    """The map that makes sources uncorrelated and of variance 1, and mixes them least."""
    return inverse_root(correlation_of(covariance)) / np.sqrt(covariance.diagonal())


def _alike_rows(holes: np.ndarray, modes: int) -> list[np.ndarray]:
    """Blocks of rows that have equally many holes, and something left to score."""
    blocks = []
    for count in np.unique(holes[(holes > 0) & (holes < modes)]):
        rows, size = np.flatnonzero(holes == count), -(-_HOLED_VALUES // (modes * (count + 8)))
        blocks += np.split(rows, range(size, len(rows), size))
    return blocks
