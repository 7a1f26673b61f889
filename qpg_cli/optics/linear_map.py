"""Any real linear map of the positions, as a mesh, a squeezer on each mode and a second mesh."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from qpg_cli.optics import Floats
from qpg_cli.optics.gates import Column, mesh_columns, on_each_mode
from qpg_cli.optics.mesh import decompose, mesh_matrix


@dataclass(frozen=True, eq=False)
class MapSettings:
    """The gates in time order. An input whose sign is −1 needs a phase of π before them."""

    signs: Floats
    first_angles: Floats
    squeezing: Floats
    second_angles: Floats

    def columns(self) -> Iterator[Column]:
        yield from mesh_columns("mesh", self.first_angles, len(self.signs))
        yield from on_each_mode("stretch", "squeeze", self.squeezing)
        yield from mesh_columns("second mesh", self.second_angles, len(self.signs))


class LinearMap:
    """The decomposition costs far more than the matrix, so it waits until it is asked for."""

    def __init__(self, matrix: Floats, lowest_angle: float = 0.0) -> None:
        self.matrix, self._lowest_angle = matrix, lowest_angle

    @classmethod
    def of_settings(cls, settings: MapSettings) -> "LinearMap":
        modes = len(settings.signs)
        stretched = np.exp(-settings.squeezing)[:, None] * mesh_matrix(settings.first_angles, modes)
        made = cls(mesh_matrix(settings.second_angles, modes) @ stretched * settings.signs)
        made.settings = settings
        return made

    @cached_property
    def settings(self) -> MapSettings:
        left, widths, right = np.linalg.svd(self.matrix)
        second, signs = decompose(left, self._lowest_angle)
        first, signs = decompose(signs[:, None] * right, self._lowest_angle)
        return MapSettings(signs, first, -np.log(widths), second)
