"""A circuit as a list of gates, for export, replay, diagrams and explanations.

| Kind         | Value | Effect                                                      |
|--------------|-------|-------------------------------------------------------------|
| squeeze      | r     | x → exp(−r)·x                                               |
| squeeze2     | r     | on vacuum, Var x = cosh 2r and Cov(x₁, x₂) = +sinh 2r       |
| phase        | φ     | a → exp(iφ)·a                                               |
| displace_x   | d     | x → x + d                                                   |
| displace_p   | d     | p → p + d                                                   |
| kerr         | κ     | exp(iκn²)                                                   |
| cross_kerr   | χ     | exp(iχ·n₁n₂)                                                |
| subtract     | 1     | a, and then the state is normalised                         |
| beamsplitter | θ     | (x₁, x₂) → (x₁ cos θ − x₂ sin θ, x₁ sin θ + x₂ cos θ)       |
| loss         | η     | x → √η·x + √(1−η)·(vacuum)                                  |
| jitter       | σ     | a normal phase of deviation σ, drawn for each gate and shot |
| drive        | χ     | a phase of χ times the level of the layer's `Drive`         |

Modes 0 … N−1 are measured. Ancilla k is mode N + 2k and its twin is mode N + 2k + 1.
"""

from collections.abc import Iterable, Iterator
from typing import NamedTuple, Protocol

import numpy as np

from qpg_cli.optics import Floats
from qpg_cli.optics.mesh import layers

SQUEEZERS = ("squeeze", "squeeze2")
NON_GAUSSIAN = ("kerr", "cross_kerr", "subtract", "jitter", "drive")


class Gate(NamedTuple):
    layer: str
    kind: str
    modes: tuple[int, ...]
    value: float


class Column(NamedTuple):
    """One or more gates of one kind that act at once. `modes` has a row a gate."""

    layer: str
    kind: str
    modes: np.ndarray
    values: Floats

    def gates(self) -> Iterator[Gate]:
        settings = zip(self.modes.tolist(), self.values.tolist(), strict=True)
        return (Gate(self.layer, self.kind, tuple(modes), value) for modes, value in settings)


class _HasColumns(Protocol):
    def columns(self) -> Iterator[Column]: ...


def gate_list(circuit: _HasColumns) -> Iterator[Gate]:
    """The gates one by one, in time order."""
    return (gate for column in circuit.columns() for gate in column.gates())


def on_each_mode(
    layer: str, kind: str, values: Floats, idle: float | None = None
) -> Iterator[Column]:
    """A gate on every mode, but for those whose value is `idle`, which do nothing."""
    if len(modes := np.flatnonzero(values != idle)):
        yield Column(layer, kind, modes[:, None], values[modes])


def mesh_columns(layer: str, angles: Floats, modes: int) -> Iterator[Column]:
    for first, span in layers(modes):
        if len(upper := np.arange(first, modes - 1, 2)):
            yield Column(layer, "beamsplitter", np.column_stack([upper, upper + 1]), angles[span])


def mode_count(columns: Iterable[Column]) -> int:
    """Ancillas included."""
    return 1 + max(int(column.modes.max()) for column in columns)
