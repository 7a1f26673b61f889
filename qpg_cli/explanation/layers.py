"""The covariance of the positions after each layer."""

from dataclasses import dataclass

from qpg_cli.optics import Floats
from qpg_cli.optics.circuit import Circuit, correlation_of
from qpg_cli.optics.moments import layer_covariances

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
    return [Stage(*found) for found in layer_covariances(circuit)]
