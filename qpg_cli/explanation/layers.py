"""The covariance of the positions after each layer."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from qpg_cli.optics import Floats
from qpg_cli.optics.circuit import Circuit, correlation_of
from qpg_cli.optics.gates import Column
from qpg_cli.optics.moments import layer_states, read_out
from qpg_cli.optics.settings import detector_outputs

# A layer takes the role of the first of these gates that it holds.
_ROLES = {
    "cross_kerr": "swell all sources at once: joint tails",
    "beamsplitter": "mix the modes",
    "squeeze2": "make each source wider or narrower than the vacuum",
    "squeeze": "make each mode wider or narrower",
    "kerr": "bend each mode away from a normal",
    "subtract": "take a photon from each mode",
    "displace_x": "move each mode off centre, which later gates turn into skew",
    "displace_p": "move each mode off centre, which later gates turn into skew",
    "loss": "mix in vacuum, which weakens correlations",
    "jitter": "blur the phases",
    "phase": "choose how much of the squeezing shows in x",
}
_NAMED_ROLES = {
    "stretch": "set the size of each principal direction",
    "second mesh": "turn those directions onto the assets",
}


@dataclass(frozen=True, eq=False)
class Stage:
    """What homodyne detectors would see if the circuit ended after this layer."""

    layer: str
    role: str
    mean: Floats
    covariance: Floats

    @cached_property
    def correlation(self) -> Floats:
        return correlation_of(self.covariance)

    @property
    def largest_correlation(self) -> float:
        return float(np.abs(np.triu(self.correlation, 1)).max())


def stages(circuit: Circuit) -> list[Stage]:
    """One for each layer of the gate list, and one for a readout. The moments are exact."""
    found = [
        Stage(columns[0].layer, _role(columns, circuit), 2 * state.mean.real, state.covariance())
        for columns, state in layer_states(circuit)
    ]
    if (readout := circuit.readout) is not None:
        role = "put the detectors in the assets' order"
        if detector_outputs(circuit) is None:
            role = "mix the detectors' values in a computer: the correlations"
        last = found[-1]
        found.append(
            Stage("readout", role, readout @ last.mean, read_out(last.covariance, readout))
        )
    return found


def _role(columns: list[Column], circuit: Circuit) -> str:
    layer, kinds = columns[0].layer, {column.kind for column in columns}
    if "drive" in kinds:
        if circuit.drives[layer].is_shared:
            return "turn all sources by one random level: joint tails"
        return "turn each source by a random level of its own: its own tail"
    role = _NAMED_ROLES.get(layer) or next(role for kind, role in _ROLES.items() if kind in kinds)
    flaws = [kind for kind in ("loss", "jitter") if kind in kinds]
    return f"{role}, with {' and '.join(flaws)}" if "beamsplitter" in kinds and flaws else role
