"""The covariance of the positions after each layer."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from qpg_cli.optics import Floats
from qpg_cli.optics.circuit import Circuit, correlation_of

_ROLES = {
    "squeezers": "make each source wider or narrower than the vacuum",
    "phases": "choose how much of that shows in x",
    "kerr": "bend each source away from a normal",
    "ancilla": "swell all sources at once: joint tails",
    "mesh": "mix the sources",
    "stretch": "set the size of each principal direction",
    "second mesh": "turn those directions onto the assets",
    "loss": "mix in vacuum, which weakens correlations",
}


@dataclass(frozen=True, eq=False)
class Stage:
    """What homodyne detectors would see if the circuit ended after this layer."""

    layer: str
    covariance: Floats

    @property
    def role(self) -> str:
        return _ROLES[self.layer.rstrip(" 0123456789")]

    @property
    def is_mixed(self) -> bool:
        """Before the mesh, only the two modes of a pair can be correlated."""
        return self.layer in ("mesh", "stretch", "second mesh", "loss")

    @property
    def correlation(self) -> Floats:
        return correlation_of(self.covariance)


def stages(circuit: Circuit) -> list[Stage]:
    """One for each layer of the gate list. The moments are exact at any κ and any loss."""
    found = [Stage(layer, part.source_covariance()) for layer, part in _source_layers(circuit)]
    sources = found[-1].covariance
    if circuit.stretch:
        mixed = replace(circuit, stretch=None).linear_map
        if circuit.modes > 1:
            found.append(Stage("mesh", mixed @ sources @ mixed.T))
        gain = np.exp(-circuit.stretch.squeezing)
        found.append(Stage("stretch", found[-1].covariance * np.outer(gain, gain)))
    if circuit.modes > 1:
        lossless = circuit.linear_map @ sources @ circuit.linear_map.T
        found.append(Stage("second mesh" if circuit.stretch else "mesh", lossless))
    if circuit.is_lossy:
        found.append(Stage("loss", circuit.covariance()))
    return found


def _source_layers(circuit: Circuit) -> Iterator[tuple[str, Circuit]]:
    zeros = np.zeros(circuit.modes)
    yield "squeezers", replace(circuit, phases=zeros, kappa=zeros, ancillas=())
    yield "phases", replace(circuit, kappa=zeros, ancillas=())
    if circuit.kappa.any():
        yield "kerr", replace(circuit, ancillas=())
    for count in range(1, len(circuit.ancillas) + 1):
        yield f"ancilla {count}", replace(circuit, ancillas=circuit.ancillas[:count])
