"""Where each gate goes in a circuit diagram, drawn or typed."""

from dataclasses import dataclass
from itertools import groupby, islice
from operator import attrgetter

from qpg_cli.optics.circuit import Circuit
from qpg_cli.optics.gates import Gate, mode_count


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
    columns = list(circuit.columns())
    wires = [*range(measured), *range(circuit.modes, mode_count(columns))]
    is_shown = set(wires).issuperset
    blocks = []
    for layer, own in groupby(columns, attrgetter("layer")):
        found = ([gate for gate in column.gates() if is_shown(gate.modes)] for column in own)
        if shown := list(islice(filter(None, found), most_columns + 1)):
            blocks.append(Block(layer, shown[:most_columns], len(shown) > most_columns))
    return Diagram(wires, measured, blocks)


def short_value(gate: Gate) -> str:
    """
    >>> [short_value(Gate("", "kerr", (0,), value)) for value in (1.234, 0.0031, 1e-5, -1e-17)]
    ['1.23', '0.0031', '1e-05', '0.00']
    """
    is_small = gate.kind in ("kerr", "cross_kerr") and 1e-12 < abs(gate.value) < 0.1
    return f"{gate.value:.2g}" if is_small else f"{gate.value:z.2f}"
