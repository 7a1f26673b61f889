"""Where each gate goes in a circuit diagram, drawn or typed."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import groupby
from operator import attrgetter

from qpg_cli.optics.circuit import Circuit
from qpg_cli.optics.gates import Gate, gate_list


@dataclass(frozen=True)
class Block:
    """One layer, as columns of gates that act at once. `is_cut` if later columns are left out."""

    layer: str
    columns: list[list[Gate]]
    is_cut: bool


@dataclass(frozen=True)
class Diagram:
    """`wires` are the modes that are shown: the first `measured` ones, then the ancillas."""

    wires: list[int]
    measured: int
    blocks: list[Block]


def arranged(circuit: Circuit, most_modes: int, most_columns: int) -> Diagram:
    """The circuit's first modes, and the first columns of each of its layers."""
    measured = min(circuit.modes, most_modes)
    wires = [*range(measured), *range(circuit.modes, circuit.modes + 2 * len(circuit.ancillas))]
    is_shown = set(wires).issuperset
    blocks = []
    for layer, gates in groupby(gate_list(circuit), attrgetter("layer")):
        if columns := in_columns(gate for gate in gates if is_shown(gate.modes)):
            blocks.append(Block(layer, columns[:most_columns], len(columns) > most_columns))
    return Diagram(wires, measured, blocks)


def in_columns(gates: Iterable[Gate]) -> list[list[Gate]]:
    """Each gate as early as it can be. One ancilla's cross-Kerr gates commute, so they share."""
    columns: list[list[Gate]] = []
    free: dict[int, int] = {}
    for gate in gates:
        column = max(free.get(mode, 0) for mode in gate.modes)
        if column == len(columns):
            columns.append([])
        columns[column].append(gate)
        busy = gate.modes[:1] if gate.kind == "cross_kerr" else gate.modes
        free.update(dict.fromkeys(busy, column + 1))
    return columns


def short_value(gate: Gate) -> str:
    """
    >>> [short_value(Gate("", "kerr", (0,), value)) for value in (1.234, 0.0031, 1e-5, -1e-17)]
    ['1.23', '0.0031', '1e-05', '0.00']
    """
    is_small = gate.kind in ("kerr", "cross_kerr") and 1e-12 < abs(gate.value) < 0.1
    return f"{gate.value:.2g}" if is_small else f"{gate.value:z.2f}"
