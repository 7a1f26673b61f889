"""A circuit as plain data."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from qpg_cli.interop.standalone.simulators import Operation


class CannotReplay(Exception):
    """The simulator cannot hold this circuit."""


class Drive(NamedTuple):
    """Each shot draws a level: one for all the drive's gates if it `is_shared`, or else one each.

    A gate then turns its mode's phase by its value times the level.
    """

    is_shared: bool
    levels: Sequence[float]
    probabilities: Sequence[float]


@dataclass(frozen=True)
class Setup:
    """The first `modes` modes are measured, and `readout`, if any, makes the outputs of them.

    A gate whose kind is a key of `drives` belongs to that drive.
    """

    gates: Sequence[Operation]
    modes: int
    drives: Mapping[str, Drive] = field(default_factory=dict)
    readout: np.ndarray | None = None

    def one_shot(self, rng: np.random.Generator) -> list[Operation]:
        """The gates with every drive and all jitter drawn, as phase gates."""

        def level(kind: str) -> float:
            if kind == "jitter":
                return rng.normal()
            return float(rng.choice(self.drives[kind].levels, p=self.drives[kind].probabilities))

        shared = {name: level(name) for name, drive in self.drives.items() if drive.is_shared}
        return [
            ("phase", modes, value * (shared[kind] if kind in shared else level(kind)))
            if kind == "jitter" or kind in self.drives
            else (kind, modes, value)
            for kind, modes, value in self.gates
        ]


def in_columns(gates: Sequence[Operation]) -> Iterator[list[Operation]]:
    """Runs of gates of one kind on rising modes, which can act at once."""
    column: list[Operation] = []
    for gate in gates:
        if column and (gate[0] != column[-1][0] or min(gate[1]) <= max(column[-1][1])):
            yield column
            column = []
        column.append(gate)
    if column:
        yield column
