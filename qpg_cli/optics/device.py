"""What a real chip does to a circuit, and the platforms that the paper cites."""

from dataclasses import dataclass
from typing import NamedTuple


@dataclass(frozen=True)
class Device:
    """A chip's imperfections. The defaults are those of a perfect one.

    source_efficiency   transmission between each squeezer and the next gate
    splitter_loss_db    on both modes of each beam splitter, whatever its angle
    phase_jitter        rad; normal, after each mesh column, independent for each mode and shot
    depth               mesh columns; None is one a mode
    """

    source_efficiency: float = 1.0
    splitter_loss_db: float = 0.0
    phase_jitter: float = 0.0
    depth: int | None = None

    def __post_init__(self) -> None:
        is_valid = 0 < self.source_efficiency <= 1 and self.columns(1) >= 1
        if not (is_valid and self.splitter_loss_db >= 0 and self.phase_jitter >= 0):
            raise ValueError(f"there can be no {self}")

    @property
    def splitter_transmission(self) -> float:
        """The share of the light that passes one splitter.

        >>> round(Device(splitter_loss_db=3).splitter_transmission, 3)
        0.501
        """
        return float(10 ** (-self.splitter_loss_db / 10))

    def columns(self, modes: int) -> int:
        return modes if self.depth is None else self.depth


class Platform(NamedTuple):
    """Squeezing at the source, the share of it that survives, and the level that was measured."""

    squeezing_db: float
    source_efficiency: float
    measured_db: float


# From the paper's Discussion. With m measured and i inferred dB, the efficiency is
# (1 − 10^(−m/10)) / (1 − 10^(−i/10)). The paper gives no figure for splitters or jitter.
PLATFORMS = {
    "bulk": Platform(15.0, 1.0, 15.0),
    "lithium-niobate": Platform(11.0, 0.73, 4.9),
    "silicon-nitride": Platform(4.0, 0.34, 1.0),
}
