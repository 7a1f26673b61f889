"""The circuit in characters, for a terminal."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from qpg_cli.optics.circuit import Circuit
from qpg_cli.optics.gates import Gate
from qpg_cli.optics.settings import detector_names
from qpg_cli.reporting.content import Sketch, one_line
from qpg_cli.reporting.diagram_layout import SYMBOLS, Block, arranged, flaw_note, symbol_key

_MOST_WHOLE, _CORNER = 20, 8
_MOST_COLUMNS = 20
# A gate's mark on its first mode and on its second.
_MARKS: dict[str, tuple[str, ...]] = {
    **{kind: (f"[{symbol.letters}]",) for kind, symbol in SYMBOLS.items()},
    "squeeze2": ("┌S┐", "└₂┘"),
    "cross_kerr": ("●", "χ"),
    "beamsplitter": ("┬", "┴"),
}
_KEYS = {"cross_kerr": "● cross-Kerr gate to the ancilla χ", "beamsplitter": "┬┴ beam splitter"}


def circuit_sketch(circuit: Circuit, assets: Sequence[str]) -> Sketch:
    shown = circuit.modes if circuit.modes <= _MOST_WHOLE else _CORNER
    columns = list(circuit.columns())
    meshes = {column.layer for column in columns if column.kind == "beamsplitter"}
    has_phases = any(column.layer in meshes and column.kind == "phase" for column in columns)
    most = _MOST_COLUMNS // (max(len(meshes), 1) ** 2 * (1 + has_phases)) + 1
    diagram = arranged(circuit, shown, max(min(shown * (1 + 2 * has_phases), most), 2))
    digits = len(str(diagram.wires[-1]))
    header = " " * (digits + 5)
    rows = {mode: f"{mode:>{digits}} |0>─" for mode in diagram.wires}
    for block in _with_drives_joined(diagram.blocks):
        pieces = _pieces(block, diagram.wires)
        width = max(len(block.layer) + 1, *map(len, pieces.values()))
        header += block.layer.ljust(width)
        rows = {mode: row + pieces[mode].ljust(width, "─") for mode, row in rows.items()}
    names = detector_names(circuit, assets)
    ends = [f"D {'' if names else '═[A]═ '}{one_line(name, 24)}" for name in names or assets]
    lines = [row + (ends[mode] if mode < shown else "  not measured") for mode, row in rows.items()]
    if shown < circuit.modes:
        lines.insert(shown, f"{'⋮':>{digits}} {circuit.modes - shown:,} more modes")
    kinds = {column.kind for column in columns}
    keys = [*symbol_key(circuit), *(key for kind, key in _KEYS.items() if kind in kinds)]
    keys.append("D homodyne detector" + ("" if names else ", A one digital map of all detectors"))
    return Sketch("Circuit", [header.rstrip(), *lines], f"{', '.join(keys)}.{flaw_note(circuit)}")


def _with_drives_joined(blocks: Sequence[Block]) -> Iterator[Block]:
    """Under one heading, since each of their names is wider than its gates."""
    for is_drive, alike in groupby(blocks, lambda block: block.columns[0][0].kind == "drive"):
        if is_drive:
            yield Block("drives", [column for block in alike for column in block.columns], False)
        else:
            yield from alike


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
