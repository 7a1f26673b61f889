"""A gate list as a laboratory would set it."""

from collections.abc import Iterator, Sequence

import numpy as np

from qpg_cli.optics import Floats
from qpg_cli.optics.circuit import Circuit, Drive
from qpg_cli.optics.gates import Column

# Photon numbers are whole, so a full turn in any of these changes nothing.
_ANGLES = ("phase", "kerr", "cross_kerr", "beamsplitter")


def wrapped(angles: Floats) -> Floats:
    """The same angles within ±π. Those already there keep every digit.

    >>> wrapped(np.array([3.0, 102.0])).round(3)
    array([3.   , 1.469])
    """
    return np.where(np.abs(angles) <= np.pi, angles, (angles + np.pi) % (2 * np.pi) - np.pi)


def wrapped_columns(circuit: Circuit) -> Iterator[Column]:
    for column in circuit.columns():
        yield column._replace(values=wrapped(column.values)) if column.kind in _ANGLES else column


def drive_phases(column: Column, drive: Drive) -> Floats:
    """The phase of each gate at each level, shape (levels, gates)."""
    return wrapped(np.outer(drive.levels, column.values))


def detector_outputs(circuit: Circuit) -> Sequence[int] | None:
    """The output that each detector gives, unless the readout mixes them."""
    if (readout := circuit.readout) is None:
        return range(circuit.modes)
    outputs = readout.argmax(axis=0)
    return outputs.tolist() if (readout == np.eye(circuit.modes)[:, outputs]).all() else None


def detector_names(circuit: Circuit, assets: Sequence[str]) -> list[str] | None:
    outputs = detector_outputs(circuit)
    return None if outputs is None else [assets[output] for output in outputs]
