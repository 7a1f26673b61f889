"""A chip whose gates are each off by a fixed error.

Settings and errors are vectors: each source's squeezing, then its phase Φ, then the angles.
"""

from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np

from qpg_cli.errors import InputError
from qpg_cli.optics import Floats
from qpg_cli.optics.circuit import Circuit, check_counts
from qpg_cli.optics.device import Device
from qpg_cli.optics.device_circuit import DeviceCircuit
from qpg_cli.optics.squeezed import SqueezedCircuit


@dataclass(frozen=True, eq=False)
class CircuitWithErrors(DeviceCircuit):
    """What the chip does when it is set to `dialled`."""

    dialled: DeviceCircuit
    errors: Floats

    def as_set(self) -> DeviceCircuit:
        return self.dialled

    def stored(self) -> dict[str, Any]:
        return self.dialled.stored() | {"errors": self.errors}


def on_a_chip(circuit: Circuit) -> DeviceCircuit:
    """Itself, or its settings on a perfect device."""
    if not isinstance(circuit, SqueezedCircuit):
        raise InputError(
            f"A chip's errors are modelled for the real mesh of pairs and single, and this run is "
            f"{circuit.ansatz}. Train with --set circuit.ansatz=single."
        )
    return circuit if isinstance(circuit, DeviceCircuit) else circuit.on_device(Device())


def settings_of(circuit: DeviceCircuit) -> Floats:
    return np.concatenate(
        [circuit.squeezing, circuit.layout.summed(circuit.phases), circuit.angles]
    )


def with_settings(circuit: DeviceCircuit, settings: Floats) -> DeviceCircuit:
    """A source's first mode takes the change in its phase."""
    layout, phases = circuit.layout, circuit.phases.copy()
    squeezing, summed, angles = np.split(settings, [layout.sources, 2 * layout.sources])
    phases[layout.first] += (summed - layout.summed(phases)) * np.where(layout.is_pair, 1, 0.5)
    return replace(circuit, squeezing=squeezing.clip(0), phases=phases, angles=angles)


def with_errors(dialled: DeviceCircuit, errors: Floats) -> CircuitWithErrors:
    settings = settings_of(dialled)
    check_counts(errors=(errors, len(settings)))
    realised = with_settings(dialled, settings + errors)
    own = {field.name: getattr(realised, field.name) for field in fields(realised)}
    return CircuitWithErrors(**own, dialled=dialled, errors=errors)
