"""A circuit as a table of settings, for whoever builds it."""

import math
from collections.abc import Iterator
from itertools import groupby
from operator import attrgetter

from qpg_cli.interop.plain_data import day_note, readout_entries
from qpg_cli.model import Model
from qpg_cli.optics import DB_PER_UNIT_SQUEEZING
from qpg_cli.optics.circuit import Drive
from qpg_cli.optics.gates import Gate
from qpg_cli.optics.settings import wrapped_columns

HEADER = ("layer", "gate", "modes", "value", "db", "splitting_ratio", "column", "asset")
Row = list[str | float | None]


def settings_rows(model: Model) -> Iterator[Row]:
    """The gates in time order, then the readout, and then each output's affine map."""
    circuit = model.circuit
    for note in day_note(model):
        yield ["day", note, *[None] * (len(HEADER) - 2)]
    for layer, alike in groupby(wrapped_columns(circuit), attrgetter("layer")):
        number, is_counted = 0, False
        for column in alike:
            # A complex mesh's phases open the column of the splitters that follow them.
            opens = column.kind in ("phase", "beamsplitter", "cross_kerr")
            number += (opens and not is_counted) or not number
            is_counted = column.kind == "phase"
            for gate in column.gates():
                modes = " ".join(map(str, gate.modes))
                yield [layer, gate.kind, modes, gate.value, _db(gate), _ratio(gate), number, None]
        if drive := circuit.drives.get(layer):
            yield from _level_rows(layer, drive)
    for output, mode, weight in readout_entries(circuit):
        yield ["readout", "weight", str(mode), weight, None, None, 1, model.assets[output]]
    outputs = zip(model.assets, model.scale.tolist(), model.shift.tolist(), strict=True)
    for index, (asset, scale, shift) in enumerate(outputs):
        own = str(index) if circuit.readout is None else None
        yield ["homodyne", "scale", own, scale, None, None, 1, asset]
        yield ["homodyne", "shift", own, shift, None, None, 2, asset]


def _level_rows(layer: str, drive: Drive) -> Iterator[Row]:
    name = "shared_level" if drive.is_shared else "own_level"
    law = zip(drive.levels.tolist(), drive.probabilities.tolist(), strict=True)
    for number, (level, probability) in enumerate(law, 1):
        yield [layer, name, None, level, None, None, number, None]
        yield [layer, "probability", None, probability, None, None, number, None]


def _db(gate: Gate) -> float | None:
    if gate.kind == "loss":
        return -10 * math.log10(gate.value) if gate.value else math.inf
    return gate.value * DB_PER_UNIT_SQUEEZING if gate.kind in ("squeeze", "squeeze2") else None


def _ratio(gate: Gate) -> float | None:
    """The share of the power that crosses. A spreadsheet would read 50:50 as a time."""
    return math.sin(gate.value) ** 2 if gate.kind == "beamsplitter" else None
