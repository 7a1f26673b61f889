"""A circuit in Blackbird, kept to what both Piquasso and Strawberry Fields load."""

import json
import math
from collections.abc import Iterator
from itertools import groupby
from operator import attrgetter

from qpg_cli.interop.plain_data import day_note, readout_entries
from qpg_cli.model import Model
from qpg_cli.optics.circuit import Circuit
from qpg_cli.optics.gates import Gate
from qpg_cli.optics.settings import wrapped_columns

# Arguments are positional, because Piquasso ignores named ones without a word.
_CALLS = {
    "squeeze": "Sgate({!r}, 0.0)",
    "squeeze2": "S2gate({!r}, 0.0)",
    "phase": "Rgate({!r})",
    "displace_x": "Dgate({!r}, 0.0)",
    "displace_p": f"Dgate({{!r}}, {math.pi / 2!r})",
    "kerr": "Kgate({!r})",
    "cross_kerr": "CKgate({!r})",
    "beamsplitter": "BSgate({!r}, 0.0)",
    "loss": "# LossChannel({!r})",
    "jitter": "# Rgate({!r} * normal)",
    "drive": "# Rgate({!r} * level)",
    "subtract": "# subtract one photon",
}
_COMMENTED = {
    "drive": "The drives are comments, as Blackbird has no random gate, so the gates alone do NOT "
    "give this run's distribution. Draw their levels for each shot, or export a .py.",
    "jitter": "The phase jitter is in comments, as Blackbird has no random gate, so the gates "
    "alone do NOT give this run's correlations. A .py export averages over it.",
    "subtract": "The photon subtractions are comments, as neither simulator loads such a gate, so "
    "the gates alone do NOT give this run's state. A .py export carries them out.",
}


def blackbird_text(model: Model) -> str:
    """All in ASCII, which is how the parser reads a file."""
    circuit = model.circuit
    lines = ["name qpg_circuit", "version 1.0", "", *(f"# {note}" for note in caveats(model))]
    for layer, columns in groupby(wrapped_columns(circuit), attrgetter("layer")):
        lines += ["", f"# {layer}", *_levels(circuit, layer)]
        lines += (_statement(gate) for column in columns for gate in column.gates())
    noun = "mode"
    if circuit.readout is None:
        lines += ["", "# Measure x on these modes. A sample in data units is scale * x + shift."]
    else:
        noun = "output"
        lines += ["", "# Measure x on every mode. Each output is a sum of weight * x."]
        lines += (f"# output {i}, mode {j}: weight {w!r}" for i, j, w in readout_entries(circuit))
        lines += ["", "# A sample in data units is scale * output + shift."]
    outputs = zip(model.assets, model.scale.tolist(), model.shift.tolist(), strict=True)
    for index, (asset, scale, shift) in enumerate(outputs):
        lines.append(
            f"# {noun} {index}: scale {scale!r}, shift {shift!r}, asset {json.dumps(asset)}"
        )
    return "\n".join(lines) + "\n"


def _levels(circuit: Circuit, layer: str) -> Iterator[str]:
    if drive := circuit.drives.get(layer):
        scope = "all these gates" if drive.is_shared else "each gate"
        yield f"# Each shot draws one level for {scope}:"
        for level, chance in zip(drive.levels.tolist(), drive.probabilities.tolist(), strict=True):
            yield f"# level {level!r}, probability {chance!r}"


def _statement(gate: Gate) -> str:
    # Dgate takes the change of a, which is half that of a quadrature.
    value = gate.value / 2 if gate.kind.startswith("displace") else gate.value
    return f"{_CALLS[gate.kind].format(value)} | {list(gate.modes)}"


def caveats(model: Model) -> list[str]:
    """What a file that loads in both simulators cannot carry."""
    kinds = {column.kind for column in model.circuit.columns()}
    notes = [
        *day_note(model),
        "Blackbird that loads in both simulators holds gates only: the homodyne measurement, the "
        "affine map and the asset names are comments.",
    ]
    if "loss" in kinds:
        notes.append(
            "The loss is in comments too, as Piquasso cannot load it, so the gates alone do NOT "
            "give this run's correlations. Uncomment it for Strawberry Fields, or export a .py."
        )
    if kinds & {"kerr", "cross_kerr"}:
        notes.append(
            "Kerr gates need a Fock simulator, and the file cannot set its cutoff: too low a one "
            "gives wrong results with no warning. A .py export chooses its own."
        )
    if model.circuit.readout is not None:
        notes.append(
            "The modes are NOT the assets: apply the readout, which is in the last comments, to "
            "the measured values."
        )
    return notes + [note for kind, note in _COMMENTED.items() if kind in kinds]
