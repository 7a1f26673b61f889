"""The circuit in characters, for a terminal."""

from collections.abc import Sequence

from qpg_cli.optics.circuit import Circuit
from qpg_cli.optics.gates import Gate
from qpg_cli.reporting.content import Sketch, one_line
from qpg_cli.reporting.diagram_layout import Block, arranged

_MOST_WHOLE, _CORNER = 20, 8
_MOST_COLUMNS = 20
# A gate's mark on its first mode and on its second.
_MARKS = {
    "squeeze": ("[S]",),
    "squeeze2": ("┌S┐", "└₂┘"),
    "phase": ("[R]",),
    "kerr": ("[K]",),
    "cross_kerr": ("●", "χ"),
    "beamsplitter": ("┬", "┴"),
    "loss": ("[η]",),
}
_KEYS = {
    "squeeze": "S squeezer",
    "squeeze2": "S₂ two-mode squeezer",
    "phase": "R phase",
    "kerr": "K Kerr gate",
    "cross_kerr": "● cross-Kerr gate to the ancilla χ",
    "beamsplitter": "┬┴ beam splitter",
    "loss": "η loss",
}


def circuit_sketch(circuit: Circuit, assets: Sequence[str]) -> Sketch:
    shown = circuit.modes if circuit.modes <= _MOST_WHOLE else _CORNER
    meshes = max(1, len({c.layer for c in circuit.columns() if c.kind == "beamsplitter"}))
    diagram = arranged(circuit, shown, min(max(shown, 2), _MOST_COLUMNS // meshes**2 + 1))
    digits = len(str(diagram.wires[-1]))
    header = " " * (digits + 5)
    rows = {mode: f"{mode:>{digits}} |0>─" for mode in diagram.wires}
    for block in diagram.blocks:
        pieces = _pieces(block, diagram.wires)
        width = max(len(block.layer) + 1, *map(len, pieces.values()))
        header += block.layer.ljust(width)
        rows = {mode: row + pieces[mode].ljust(width, "─") for mode, row in rows.items()}
    lines = [
        row + (f"D {one_line(assets[mode], 24)}" if mode < shown else "  not measured")
        for mode, row in rows.items()
    ]
    if shown < circuit.modes:
        lines.insert(shown, f"{'⋮':>{digits}} {circuit.modes - shown:,} more modes")
    kinds = {gate.kind for block in diagram.blocks for gates in block.columns for gate in gates}
    keys = [key for kind, key in _KEYS.items() if kind in kinds]
    return Sketch("Circuit", [header.rstrip(), *lines], ", ".join([*keys, "D homodyne detector."]))


def _pieces(block: Block, wires: Sequence[int]) -> dict[int, str]:
    pieces = dict.fromkeys(wires, "")
    for column in block.columns:
        marks = _marks(column)
        width = 1 + max(map(len, marks.values()))
        for mode in wires:
            pieces[mode] += marks.get(mode, "").ljust(width, "─")
    return {mode: piece + "…─" * block.is_cut for mode, piece in pieces.items()}


def _marks(gates: Sequence[Gate]) -> dict[int, str]:
    return {
        mode: mark
        for gate in gates
        for mode, mark in zip(gate.modes, _MARKS[gate.kind], strict=True)
    }
