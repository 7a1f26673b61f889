"""The `tails` circuit: sources, a drive that turns them all, a linear map and loss."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from qpg_cli.families.driven.ancillas import Ancillas
from qpg_cli.families.driven.sampling import DrivenSources
from qpg_cli.optics import Floats
from qpg_cli.optics.circuit import Circuit, after_loss, check_counts
from qpg_cli.optics.gates import Column, on_each_mode
from qpg_cli.optics.linear_map import LinearMap
from qpg_cli.optics.mixture import Levels, SourceMixture
from qpg_cli.optics.non_gaussianity import fourth_cumulants
from qpg_cli.optics.sampler import LARGE_BLOCK_VALUES, Sampler
from qpg_cli.optics.sources import Sources


@dataclass(frozen=True, eq=False)
class DrivenCircuit(Circuit):
    """`drive` is the law of the random phases, and `sources` the outputs given those."""

    sources: Sources
    drive: Ancillas
    linear_map: LinearMap
    transmission: Floats
    ansatz: str = "tails"

    def __post_init__(self) -> None:
        check_counts(
            squeezing=(self.sources.squeezing, self.modes),
            phases=(self.sources.phases, self.modes),
            cross_kerr=(self.drive.cross_kerr.sum(axis=0), self.modes),
        )

    @property
    def is_gaussian(self) -> bool:
        return False

    def with_linear_map(self, matrix: Floats) -> "DrivenCircuit":
        return replace(self, linear_map=LinearMap(matrix))

    def _signed_sources(self) -> Sources:
        flips = np.pi * (self.linear_map.settings.signs < 0)
        return replace(self.sources, phases=self.sources.phases + flips)

    def columns(self) -> Iterator[Column]:
        yield from self._signed_sources().columns()
        yield from self.drive.columns()
        yield from self.linear_map.settings.columns()
        yield from on_each_mode("loss", "loss", self.transmission, idle=1)

    def source_variances(self) -> Floats:
        rotation = self.drive.mean_rotation(2 * self.drive.cross_kerr)
        return self.sources.covariance(rotation=rotation).diagonal()

    def covariance(self) -> Floats:
        scaled = self.linear_map.matrix * np.sqrt(self.source_variances())
        return after_loss(scaled @ scaled.T, self.transmission)

    def sampler(self) -> Sampler:
        draw, mixture = DrivenSources(self.sources, self.drive).draw, self.source_mixture()
        return Sampler(draw, mixture.linear_map.T, mixture.noise, 0.0, LARGE_BLOCK_VALUES)

    def source_mixture(self) -> SourceMixture:
        return SourceMixture(
            np.sqrt(self.transmission)[:, None] * self.linear_map.matrix,
            np.sqrt(1 - self.transmission),
            self.sources.densities(),
            self.sources.layout.source_modes(),
            self._levels,
        )

    def _levels(self, shallow: float, deep: float) -> Levels:
        photons = self.drive.levels(shallow, deep)
        phases = 2 * (self.sources.phases + photons @ self.drive.cross_kerr).T
        return Levels(phases, self.drive.log_probabilities(photons))

    def excess_kurtosis(self) -> Floats:
        rotation = partial(self.drive.mean_rotation_of, 2 * self.drive.cross_kerr)
        cumulants = fourth_cumulants(self.sources, self.source_mixture().linear_map, rotation)
        return cumulants / self.covariance().diagonal() ** 2

    def stored(self) -> dict[str, Any]:
        settings = self.linear_map.settings
        ancillas = zip(self.drive.squeezing, self.drive.cross_kerr, strict=True)
        return {
            "ansatz": self.ansatz,
            **asdict(self._signed_sources()),
            "angles": settings.first_angles,
            "transmission": self.transmission,
            "ancillas": [{"squeezing": float(r), "cross_kerr": chi} for r, chi in ancillas],
            "stretch": {"squeezing": settings.squeezing, "angles": settings.second_angles},
        }
