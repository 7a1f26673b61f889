"""The settings that a fit may change, as one vector: its bounds, its step sizes and its starts."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from qpg_cli.config.layers import MESHES
from qpg_cli.families.custom.arrays import Array
from qpg_cli.families.custom.circuit import CustomCircuit, has_joint_state
from qpg_cli.families.custom.layers import Layer, layer, setting_count
from qpg_cli.optics import Floats

# A change that alters a state of a few photons about equally. κ acts through n², so it is small.
_STEPS = {
    "squeeze": 0.3,
    "phase": 0.6,
    "displace": 1.5,
    "kerr": 0.08,
    "subtract": 0.0,
    "mesh": 0.6,
    "complex-mesh": 0.6,
}
_ANGLE_SPREAD = 2.0  # all but uniform round the circle


class Spreads(NamedTuple):
    """The deviations of a random start's settings."""

    squeeze: float
    displace: float
    kerr: float


class Found(NamedTuple):
    """A fit's circuit, and the rotation that its linear map must make after whitening."""

    circuit: CustomCircuit
    rotation: Floats | None


@dataclass(frozen=True, eq=False)
class SearchSpace:
    """`kappa`, if given, is fixed in every Kerr layer. `squeezing` bounds each squeezer's |r|."""

    kinds: tuple[str, ...]
    transmission: Floats
    squeezing: tuple[float, float]
    kappa: Floats | None = None
    splitter_transmission: float = 1.0

    @property
    def modes(self) -> int:
        return len(self.transmission)

    @property
    def has_joint_state(self) -> bool:
        return has_joint_state(self.modes, self.splitter_transmission)

    @property
    def needs_rotation(self) -> bool:
        """Whether the linear map must turn the outcomes, which a perfect last mesh can do."""
        is_even = np.ptp(self.transmission) == 0 and self.splitter_transmission == 1
        return self.modes > 1 and not (self.kinds[-1] in MESHES and is_even)

    @property
    def _counts(self) -> list[int]:
        return [setting_count(kind, self.modes) for kind in self.kinds]

    @cached_property
    def bounds(self) -> tuple[Floats, Floats]:
        lowest, highest = np.full((2, sum(self._counts)), [[-np.inf], [np.inf]])
        for low, high in zip(self.layers(lowest), self.layers(highest), strict=True):
            if low.kind == "squeeze":
                low.settings[:] = self.squeezing[0] or -self.squeezing[1]
                high.settings[:] = self.squeezing[1]
            elif low.kind == "kerr" and self.kappa is not None:
                low.settings[:] = high.settings[:] = self.kappa
            elif low.kind == "mesh":  # its angles make the signs on its inputs
                low.settings[: self.modes] = high.settings[: self.modes] = 0
        return lowest, highest

    @cached_property
    def steps(self) -> Floats:
        return np.repeat([_STEPS[kind] for kind in self.kinds], self._counts)

    def start(self, spreads: Spreads, rng: np.random.Generator) -> Floats:
        widths = [spreads._asdict().get(kind, _ANGLE_SPREAD) for kind in self.kinds]
        return np.clip(rng.normal(0, np.repeat(widths, self._counts)), *self.bounds)

    def layers(self, vector: Array) -> list[Layer]:
        """Views of the vector."""
        ends = np.cumsum(self._counts).tolist()
        return [
            Layer(kind, vector[end - count : end])
            for kind, count, end in zip(self.kinds, self._counts, ends, strict=True)
        ]

    def circuit(self, layers: list[Layer]) -> CustomCircuit:
        """With every angle in its usual range."""
        tidy = tuple(map(self._tidied, layers))
        return CustomCircuit(tidy, self.transmission, None, self.splitter_transmission)

    def _tidied(self, found: Layer) -> Layer:
        if found.kind in MESHES:
            return found.folded(self.modes)
        if found.kind == "phase" or (found.kind == "kerr" and self.kappa is None):
            return layer(found.kind, np.angle(np.exp(1j * found.settings)))
        return found
