"""A circuit as the plain data that exports hold and replays read."""

from collections.abc import Iterator

import numpy as np

from qpg_cli.interop.standalone.circuit_data import Drive, Setup
from qpg_cli.interop.standalone.simulators import Operation
from qpg_cli.model import Model
from qpg_cli.optics.circuit import Circuit
from qpg_cli.optics.settings import wrapped_columns


def _drive_name(layer: str) -> str:
    return layer.replace(" ", "_")


def operations(circuit: Circuit) -> Iterator[tuple[str, list[Operation]]]:
    """Each column's layer and gates. A drive's gates take its name as their kind."""
    for layer, kind, modes, values in wrapped_columns(circuit):
        name = _drive_name(layer) if kind == "drive" else kind
        settings = zip(map(tuple, modes.tolist()), values.tolist(), strict=True)
        yield layer, [(name, own, value) for own, value in settings]


def drives_of(circuit: Circuit) -> dict[str, Drive]:
    return {
        _drive_name(layer): Drive(bool(is_shared), levels.tolist(), probabilities.tolist())
        for layer, (levels, probabilities, is_shared) in circuit.drives.items()
    }


def setup_of(circuit: Circuit) -> Setup:
    gates = [gate for _, column in operations(circuit) for gate in column]
    return Setup(gates, circuit.modes, drives_of(circuit), circuit.readout)


def readout_entries(circuit: Circuit) -> Iterator[tuple[int, int, float]]:
    """The output, the detector and the weight, wherever that is not zero."""
    if (readout := circuit.readout) is not None:
        places = np.nonzero(readout)
        yield from zip(*(part.tolist() for part in (*places, readout[places])), strict=True)


def day_note(model: Model) -> list[str]:
    return [f"This is the circuit for {model.day}. Each day has its own."] if model.day else []
