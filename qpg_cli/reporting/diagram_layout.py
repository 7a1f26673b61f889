"""Where each gate goes in a circuit diagram, drawn or typed."""

from dataclasses import dataclass
from itertools import groupby
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from qpg_cli.optics.circuit import Circuit
from qpg_cli.optics.gates import Column, Gate, mode_count
from qpg_cli.optics.settings import wrapped_columns


class Symbol(NamedTuple):
    letters: str
    meaning: str


SYMBOLS = {
    "squeeze": Symbol("S", "squeezer"),
    "squeeze2": Symbol("S₂", "two-mode squeezer"),
    "phase": Symbol("R", "phase"),
    "displace_x": Symbol("X", "displacement of x"),
    "displace_p": Symbol("P", "displacement of p"),
    "kerr": Symbol("K", "Kerr gate"),
    "subtract": Symbol("a", "photon subtraction"),
    "drive": Symbol("~", "randomly driven phase"),
    "jitter": Symbol("σ", "phase jitter"),
    "loss": Symbol("η", "loss"),
}
_FLAWS = ("loss", "jitter")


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
    """The circuit's first modes, and the first columns of each of its meshes.

    A mesh's own loss and jitter would hide its splitters, so `flaw_note` tells of them instead.
    """
    measured = min(circuit.modes, most_modes)
    columns = list(wrapped_columns(circuit))
    wires = [*range(measured), *range(circuit.modes, mode_count(columns))]
    meshes, blocks = _mesh_layers(columns), []
    for layer, own in groupby(columns, attrgetter("layer")):
        shown: list[list[Gate]] = []
        most = most_columns if layer in meshes else len(columns)
        for column in own:
            if len(shown) > most:
                break
            is_shown = np.isin(column.modes, wires).all(axis=1)
            if is_shown.any() and not (layer in meshes and column.kind in _FLAWS):
                part = column._replace(modes=column.modes[is_shown], values=column.values[is_shown])
                shown.append(list(part.gates()))
        if shown:
            blocks.append(Block(layer, shown[:most], len(shown) > most))
    return Diagram(wires, measured, blocks)


def _mesh_layers(columns: list[Column]) -> set[str]:
    return {column.layer for column in columns if column.kind == "beamsplitter"}


def symbol_key(circuit: Circuit) -> list[str]:
    """What the letters in this circuit's diagram stand for."""
    columns = list(circuit.columns())
    meshes = _mesh_layers(columns)
    kinds = {c.kind for c in columns if c.layer not in meshes or c.kind not in _FLAWS}
    return [" ".join(symbol) for kind, symbol in SYMBOLS.items() if kind in kinds]


def flaw_note(circuit: Circuit) -> str:
    columns = list(circuit.columns())
    meshes = _mesh_layers(columns)
    flaws = {column.kind: column.values[0] for column in columns if column.layer in meshes}
    notes = []
    if "loss" in flaws:
        notes.append(f" Each beam splitter loses {-10 * np.log10(flaws['loss']):.2g} dB.")
    if "jitter" in flaws:
        notes.append(f" After each column every phase jitters by {flaws['jitter']:.2g} rad.")
    return "".join(notes)


def short_value(gate: Gate) -> str:
    """
    >>> [short_value(Gate("", "kerr", (0,), value)) for value in (1.234, 0.0031, 1e-5, -1e-17)]
    ['1.23', '0.0031', '1e-05', '0.00']
    """
    if gate.kind in ("subtract", "drive"):
        return ""
    is_small = gate.kind in ("kerr", "cross_kerr") and 1e-12 < abs(gate.value) < 0.1
    return f"{gate.value:.2g}" if is_small else f"{gate.value:z.2f}"
