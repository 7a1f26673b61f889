"""The circuit as a figure, in the style of the paper's Figure 1."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.patches import FancyBboxPatch, Wedge

from qpg_cli.optics import Floats
from qpg_cli.optics.circuit import Circuit
from qpg_cli.optics.gates import Gate
from qpg_cli.optics.settings import detector_names
from qpg_cli.reporting.canvas import label
from qpg_cli.reporting.diagram_layout import (
    SYMBOLS,
    Block,
    Diagram,
    arranged,
    flaw_note,
    short_value,
    symbol_key,
)

_MOST_WITH_VALUES = 8
_MOST_WHOLE = 24
_CORNER = 8
_LEAST_COLUMNS = 7  # a whole complex mesh on three modes
_INK, _MIRROR, _ANCILLA = "#1d232b", "#2166ac", "#7b4fa3"
_COLOURS = {
    **dict.fromkeys(("squeeze", "squeeze2"), "#f7d9c4"),
    **dict.fromkeys(("displace_x", "displace_p"), "#f7efc4"),
    **dict.fromkeys(("kerr", "subtract", "drive"), "#e4d7f0"),
    **dict.fromkeys(("loss", "jitter"), "#e1e4e8"),
    "phase": "#d7e8d0",
}
_READOUT_COLOUR = "#d5e3f2"
_GAP, _BOX_WIDTH, _SPLITTER_WIDTH = 0.3, 1.25, 0.95
_LETTER_INCHES = 0.0062  # of a layer's title, for each point of the font
_ALONG = np.linspace(0, 1, 17)
_CROSSING = (1 - np.cos(np.pi * _ALONG)) / 2


def circuit_figure(circuit: Circuit, assets: Sequence[str]) -> Figure:
    """Time runs to the right. Small circuits show their values, and wide ones only a corner."""
    shown = circuit.modes if circuit.modes <= _MOST_WHOLE else _CORNER
    drawing = _Drawing(arranged(circuit, shown, max(shown, _LEAST_COLUMNS)), circuit.modes)
    names = detector_names(circuit, assets)
    return drawing.finished(names or assets, is_digital=names is None)


def figure_key(circuit: Circuit) -> str:
    keys = symbol_key(circuit)
    if any(column.kind == "beamsplitter" for column in circuit.columns()):
        keys.append("crossings beam splitters")
    return f"Time runs to the right. Key: {', '.join(keys)}.{flaw_note(circuit)}"


class _Drawing:
    """A pen that moves from left to right. Wires are one unit apart."""

    def __init__(self, diagram: Diagram, modes: int) -> None:
        self._diagram, self._hidden = diagram, modes - diagram.measured
        self._has_values = modes <= _MOST_WITH_VALUES
        self._inches = 0.58 if diagram.measured <= _MOST_WITH_VALUES else 0.33
        self._font = 11 if diagram.measured <= _MOST_WITH_VALUES else 8
        below = 1.0 if self._hidden else 0.2
        self._y = {
            mode: row + below * (row >= diagram.measured) for row, mode in enumerate(diagram.wires)
        }
        self._bottom = max(*self._y.values(), diagram.measured - 1 + bool(self._hidden)) + 0.55
        self._figure = Figure()
        self._axes = self._figure.add_axes((0, 0, 1, 1))
        self._wires: list[Floats] = []
        self._x = 0.0

    def finished(self, assets: Sequence[str], is_digital: bool) -> Figure:
        for mode, y in self._y.items():
            self._text(-0.1, y, rf"$|0\rangle_{{{mode}}}$", ha="right")
        for block in self._diagram.blocks:
            self._advance(_GAP)
            self._block(block)
        self._advance(2 * _GAP)
        names = [label(asset) for asset in assets[: self._diagram.measured]]
        self._detectors(names, is_digital)
        if self._hidden:
            more = rf"$\vdots$   {self._hidden:,} more modes"
            self._text(-0.4, self._diagram.measured, more, ha="left")
        self._axes.add_collection(LineCollection(self._wires, colors=_INK, lw=1, zorder=1))
        letters = max(map(len, [*names, "not measured" if len(self._y) > len(names) else ""]))
        left, top = -1.2, -0.7 - 0.035 * self._font / self._inches
        right = self._x + 0.9 + letters * 0.011 * self._font / self._inches
        self._axes.set(xlim=(left, right), ylim=(self._bottom + 0.1, top))
        self._axes.set_axis_off()
        size = (right - left, self._bottom + 0.1 - top)
        self._figure.set_size_inches(size[0] * self._inches, size[1] * self._inches)
        return self._figure

    def _text(self, x: float, y: float, text: str, size: float = 1.0, **style: Any) -> None:
        style = {"ha": "center", "va": "center", "color": _INK} | style
        self._axes.text(x, y, text, size=self._font * size, **style)

    def _advance(self, width: float, crossed: Sequence[int] = ()) -> None:
        """Extend every wire but the crossed ones."""
        for mode, y in self._y.items():
            if mode not in crossed:
                self._wires.append(np.array([[self._x, y], [self._x + width, y]]))
        self._x += width

    def _block(self, block: Block) -> None:
        start = self._x
        has_boxes = any(column[0].kind in SYMBOLS for column in block.columns)
        for column in block.columns:
            draw = {"beamsplitter": self._splitters, "cross_kerr": self._couplings}
            draw.get(column[0].kind, self._boxes)(column)
            if column[0].kind == "beamsplitter" and has_boxes and self._has_values:
                self._advance(_GAP)  # for the angle's label
        if block.is_cut:
            for y in self._y.values():
                self._text(self._x + 0.45, y, r"$\cdots$")
            self._x += 0.9
        self._axes.axvspan(start, self._x, color="#f4f6f8", linewidth=0, zorder=0)
        title = block.layer.replace("kerr", "Kerr")
        if len(title) * _LETTER_INCHES * self._font > (self._x - start + _GAP) * self._inches:
            title = title.replace(" ", "\n", 1)
        self._text((start + self._x) / 2, -0.65, title, 0.8, va="bottom")

    def _boxes(self, gates: list[Gate]) -> None:
        middle = self._x + _BOX_WIDTH / 2
        for gate in gates:
            symbol, colour = SYMBOLS[gate.kind].letters, _COLOURS[gate.kind]
            value = short_value(gate) if self._has_values else ""
            top, bottom = self._y[gate.modes[0]], self._y[gate.modes[-1]]
            corner, height = (middle - 0.42, top - 0.3), bottom - top + 0.6
            box = FancyBboxPatch(corner, 0.84, height, "round,pad=0.08", fc=colour, ec=_INK, lw=0.8)
            self._axes.add_artist(box).set_zorder(2)
            centre = (top + bottom) / 2
            self._text(middle, centre - 0.13 * bool(value), symbol)
            if value:
                self._text(middle, centre + 0.21, value, 0.66)
        self._advance(_BOX_WIDTH)

    def _splitters(self, gates: list[Gate]) -> None:
        width = _SPLITTER_WIDTH if self._inches > 0.5 else 0.7
        along, middle = self._x + width * _ALONG, self._x + width / 2
        tops = np.array([self._y[gate.modes[0]] for gate in gates])
        for gate, top in zip(gates, tops, strict=True):
            self._wires += [np.c_[along, top + _CROSSING], np.c_[along, top + 1 - _CROSSING]]
            if self._has_values:
                self._text(middle + 0.24, top + 0.5, short_value(gate), 0.66, ha="left")
        self._axes.hlines(tops + 0.5, middle - 0.18, middle + 0.18, _MIRROR, lw=self._font / 4)
        self._advance(width, [mode for gate in gates for mode in gate.modes])

    def _couplings(self, gates: list[Gate]) -> None:
        line, ancilla = self._x + 0.3, self._y[gates[0].modes[1]]
        heights = [self._y[gate.modes[0]] for gate in gates]
        self._axes.plot([line] * (len(gates) + 1), [*heights, ancilla], "o-", color=_ANCILLA, ms=5)
        self._text(line + 0.3, ancilla - 0.25, r"$\chi$", color=_ANCILLA)
        for gate, y in zip(gates, heights, strict=True):
            if self._has_values:
                self._text(line + 0.12, y - 0.2, short_value(gate), 0.66, ha="left")
        self._advance(_BOX_WIDTH)

    def _detectors(self, names: Sequence[str], is_digital: bool) -> None:
        self._text(self._x - 0.4, -0.65, "homodyne", 0.8, ha="left", va="bottom")
        for mode, y in self._y.items():
            if mode < len(names):
                self._axes.add_artist(Wedge((self._x, y), 0.3, -90, 90, color=_INK))
            else:
                self._text(self._x + 0.2, y, "not measured", 0.8, ha="left", color="#59636e")
        if is_digital:
            rows = len(names)
            self._axes.hlines(range(rows), self._x, self._x + 1.9, _INK, ":", lw=1, zorder=1)
            box = FancyBboxPatch((self._x + 0.8, -0.3), 0.7, rows - 0.4, "round,pad=0.08", lw=0.8)
            self._axes.add_artist(box).set(zorder=2, fc=_READOUT_COLOUR, ec=_INK)
            title = "digital map" if rows > 2 else "map"
            self._text(self._x + 1.15, (rows - 1) / 2, title, 0.8, rotation=90)
            self._x += 1.5
        for mode, name in enumerate(names):
            self._text(self._x + 0.55, mode, name, ha="left")
