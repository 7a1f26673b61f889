"""A circuit as a list of gates, for export, replay and diagrams.

| Kind         | Value | Effect                                                      |
|--------------|-------|-------------------------------------------------------------|
| squeeze      | r     | x → exp(−r)·x                                               |
| squeeze2     | r     | on vacuum, Var x = cosh 2r and Cov(x₁, x₂) = +sinh 2r       |
| phase        | φ     | a → exp(iφ)·a                                               |
| kerr         | κ     | exp(iκn²)                                                   |
| cross_kerr   | χ     | exp(iχ·n₁n₂)                                                |
| beamsplitter | θ     | (x₁, x₂) → (x₁ cos θ − x₂ sin θ, x₁ sin θ + x₂ cos θ)       |
| loss         | η     | x → √η·x + √(1−η)·(vacuum)                                  |

Modes 0 … N−1 are measured. Ancilla k is mode N + 2k and its twin is mode N + 2k + 1.
"""

from collections.abc import Iterator
from typing import NamedTuple

from qpg_cli.optics import Floats
from qpg_cli.optics.circuit import Circuit
from qpg_cli.optics.mesh import layers


class Gate(NamedTuple):
    layer: str
    kind: str
    modes: tuple[int, ...]
    value: float


def gate_list(circuit: Circuit) -> Iterator[Gate]:
    """The gates in time order. Kerr and loss gates that do nothing are left out."""
    for modes, r in zip(circuit.layout.source_modes(), circuit.squeezing.tolist(), strict=True):
        yield Gate("squeezers", "squeeze2" if len(modes) == 2 else "squeeze", modes, r)
    yield from _on_each_mode("phases", "phase", circuit.phases)
    yield from (gate for gate in _on_each_mode("kerr", "kerr", circuit.kappa) if gate.value)
    for index, ancilla in enumerate(circuit.ancillas):
        layer, own_mode = f"ancilla {index + 1}", circuit.modes + 2 * index
        yield Gate(layer, "squeeze2", (own_mode, own_mode + 1), ancilla.squeezing)
        for mode, chi in enumerate(ancilla.cross_kerr.tolist()):
            if chi:
                yield Gate(layer, "cross_kerr", (mode, own_mode), chi)
    yield from _mesh("mesh", circuit.angles, circuit.modes)
    if circuit.stretch:
        yield from _on_each_mode("stretch", "squeeze", circuit.stretch.squeezing)
        yield from _mesh("second mesh", circuit.stretch.angles, circuit.modes)
    losses = _on_each_mode("loss", "loss", circuit.transmission)
    yield from (gate for gate in losses if gate.value < 1)


def _on_each_mode(layer: str, kind: str, values: Floats) -> Iterator[Gate]:
    return (Gate(layer, kind, (mode,), value) for mode, value in enumerate(values.tolist()))


def _mesh(layer: str, angles: Floats, modes: int) -> Iterator[Gate]:
    for first, span in layers(modes):
        for mode, angle in zip(range(first, modes - 1, 2), angles[span].tolist(), strict=True):
            yield Gate(layer, "beamsplitter", (mode, mode + 1), angle)
