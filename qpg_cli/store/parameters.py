"""A model as JSON, at full precision."""

import json
from pathlib import Path
from typing import Any, cast

import numpy as np

from qpg_cli.families.protocol import FamilyWithMemory, stored_numbers
from qpg_cli.families.registry import family
from qpg_cli.files.atomic import write_text
from qpg_cli.model import Model
from qpg_cli.optics.circuit import check_counts


def write_parameters(path: Path, content: dict[str, Any]) -> None:
    """One line a key. Indenting every angle would be several times slower."""
    lines = (
        f" {json.dumps(key)}: {json.dumps(value, default=np.ndarray.tolist, allow_nan=False)}"
        for key, value in content.items()
    )
    write_text(path, "{\n" + ",\n".join(lines) + "\n}\n")


def write_model(path: Path, model: Model) -> None:
    affine = {"scale": model.scale, "shift": model.shift}
    header = {"assets": model.assets, "kind": model.kind}
    memory = {"memory": model.memory.stored()} if model.memory else {}
    write_parameters(path, header | model.circuit.stored() | {"affine": affine} | memory)


def read_model(path: Path) -> Model:
    """Raises ValueError, KeyError or TypeError where the file is not a whole, valid model."""
    stored = json.loads(path.read_bytes())
    assets = tuple(stored["assets"])
    if not assets or not all(isinstance(asset, str) for asset in assets):
        raise ValueError("assets must be names")
    circuit = family(stored["ansatz"]).load(stored, len(assets))
    scale = stored_numbers(stored["affine"], "scale", np.finfo(float).tiny)
    shift = stored_numbers(stored["affine"], "shift")
    check_counts(
        scale=(scale, len(assets)),
        shift=(shift, len(assets)),
        transmission=(circuit.transmission, len(assets)),
    )
    memory = None
    if "memory" in stored:
        remembering = cast(FamilyWithMemory, family(stored["ansatz"]))
        memory = remembering.load_memory(stored["memory"], circuit, scale)
    return Model(assets, stored["kind"], circuit, scale, shift, memory)
