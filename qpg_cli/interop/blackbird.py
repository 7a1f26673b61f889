"""A circuit in Blackbird, kept to what both Piquasso and Strawberry Fields load."""

import json

from qpg_cli.model import Model
from qpg_cli.optics.gates import Gate, gate_list

# Arguments are positional, because Piquasso ignores named ones without a word.
_CALLS = {
    "squeeze": "Sgate({!r}, 0.0)",
    "squeeze2": "S2gate({!r}, 0.0)",
    "phase": "Rgate({!r})",
    "kerr": "Kgate({!r})",
    "cross_kerr": "CKgate({!r})",
    "beamsplitter": "BSgate({!r}, 0.0)",
    "loss": "# LossChannel({!r})",
}


def blackbird_text(model: Model) -> str:
    """All in ASCII, which is how the parser reads a file."""
    lines = ["name qpg_circuit", "version 1.0", "", *(f"# {note}" for note in caveats(model))]
    layer = None
    for gate in gate_list(model.circuit):
        if gate.layer != layer:
            layer = gate.layer
            lines += ["", f"# {layer}"]
        lines.append(_statement(gate))
    lines += ["", "# Measure x on these modes. A sample in data units is scale * x + shift."]
    outputs = zip(model.assets, model.scale.tolist(), model.shift.tolist(), strict=True)
    for mode, (asset, scale, shift) in enumerate(outputs):
        lines.append(f"# mode {mode}: scale {scale!r}, shift {shift!r}, asset {json.dumps(asset)}")
    return "\n".join(lines) + "\n"


def _statement(gate: Gate) -> str:
    return f"{_CALLS[gate.kind].format(gate.value)} | {list(gate.modes)}"


def caveats(model: Model) -> list[str]:
    """What a file that loads in both simulators cannot carry."""
    notes = [
        "Blackbird that loads in both simulators holds gates only: the homodyne measurement, the "
        "affine map and the asset names are comments."
    ]
    if model.circuit.is_lossy:
        notes.append(
            "The loss is in comments too, as Piquasso cannot load it, so the gates alone do NOT "
            "give this run's correlations. Uncomment it for Strawberry Fields, or export a .py."
        )
    if not model.circuit.is_gaussian:
        notes.append(
            "Kerr gates need a Fock simulator, and the file cannot set its cutoff: too low a one "
            "gives wrong results with no warning. A .py export chooses its own."
        )
    return notes
