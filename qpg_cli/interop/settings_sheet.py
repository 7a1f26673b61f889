"""A circuit as a table of settings, for whoever builds it."""

import math
from collections.abc import Iterator
from itertools import groupby
from operator import attrgetter

from qpg_cli.model import Model
from qpg_cli.optics import DB_PER_UNIT_SQUEEZING
from qpg_cli.optics.gates import Gate

HEADER = ("layer", "gate", "modes", "value", "db", "splitting_ratio", "column", "asset")


def settings_rows(model: Model) -> Iterator[list[str | float | None]]:
    """The gates in time order, then each detector's affine map."""
    for layer, columns in groupby(model.circuit.columns(), attrgetter("layer")):
        number = 0
        for column in columns:
            number += column.kind in ("beamsplitter", "cross_kerr") or not number
            for gate in column.gates():
                modes = " ".join(map(str, gate.modes))
                yield [layer, gate.kind, modes, gate.value, _db(gate), _ratio(gate), number, None]
    outputs = zip(model.assets, model.scale.tolist(), model.shift.tolist(), strict=True)
    for mode, (asset, scale, shift) in enumerate(outputs):
        yield ["homodyne", "scale", str(mode), scale, None, None, 1, asset]
        yield ["homodyne", "shift", str(mode), shift, None, None, 2, asset]


def _db(gate: Gate) -> float | None:
    if gate.kind == "loss":
        return -10 * math.log10(gate.value) if gate.value else math.inf
    return gate.value * DB_PER_UNIT_SQUEEZING if gate.kind in ("squeeze", "squeeze2") else None


def _ratio(gate: Gate) -> float | None:
    """The share of the power that crosses. A spreadsheet would read 50:50 as a time."""
    return math.sin(gate.value) ** 2 if gate.kind == "beamsplitter" else None
